#include "cause_map.h"

#if CAUSE_COMPACT

#define STAMP_CHANNELS 4
#define LINE_VOLTAGES 6
#define RESIDUAL_CURRENT 9

static int32_t least(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static int32_t most_of_three(const int32_t *values) {
    return cause_max(cause_max(values[0], values[1]), values[2]);
}

static int32_t least_of_three(const int32_t *values) {
    return least(least(values[0], values[1]), values[2]);
}

static int32_t sum_of_three(const int32_t *values) {
    return values[0] + values[1] + values[2];
}

static void raise_to(int32_t *peak, int32_t value) {
    *peak = cause_max(*peak, value);
}

static void append_sums(int32_t *values) {
    for (int phase = 0; phase < 3; phase++) {
        values[LINE_VOLTAGES + phase] = values[phase] - values[(phase + 1) % 3];
    }
    values[RESIDUAL_CURRENT] = sum_of_three(values + 3);
}

/* `earlier` holds what was added at the last point and at the one before. */
static void take_point(ef_point *grid, int point, ef_point *earlier, cause_cell *cell) {
    const int32_t *now = grid[point],
                  *last_cycle = grid[point - (point < CAUSE_CYCLE_POINTS ? 0 : CAUSE_CYCLE_POINTS)];
    const int32_t *first = grid[point % CAUSE_CYCLE_POINTS],
                  *second = grid[point % CAUSE_CYCLE_POINTS + CAUSE_CYCLE_POINTS];
    int32_t added[10], changes[10];
    ef_point spikes;
    for (int channel = 0; channel < EF_CHANNELS; channel++) {
        added[channel] = now[channel] - ((first[channel] + second[channel]) >> 1);
        changes[channel] = now[channel] - last_cycle[channel];
        if (!point) {
            earlier[0][channel] = earlier[1][channel] = added[channel];
        }
        spikes[channel] = ef_abs(added[channel] - 2 * earlier[0][channel] + earlier[1][channel]);
        earlier[1][channel] = earlier[0][channel];
        earlier[0][channel] = added[channel];
        cell->sums[channel] += ef_abs(now[channel]);
    }
    cell->sums[6] += ef_abs(sum_of_three(now));
    cell->sums[7] += ef_abs(sum_of_three(added));
    cell->sums[8] += ef_abs(sum_of_three(added + 3));
    cell->sums[9] += cause_active_power(now);
    cell->sums[10] += cause_reactive_power(now);

    append_sums(added);
    append_sums(changes);
    for (int at = 0; at < 10; at++) {
        changes[at] = least(ef_abs(added[at]), ef_abs(changes[at]));
    }
    int32_t most = most_of_three(changes + 3);
    raise_to(&cell->voltage_change, most_of_three(changes));
    raise_to(&cell->line_change, most_of_three(changes + LINE_VOLTAGES));
    raise_to(&cell->current_change, most);
    raise_to(&cell->second_change, sum_of_three(changes + 3) - most - least_of_three(changes + 3));
    raise_to(&cell->residual_change, changes[RESIDUAL_CURRENT]);
    raise_to(&cell->voltage_spikes, most_of_three(spikes));
    raise_to(&cell->current_spikes, most_of_three(spikes + 3));
}

static int32_t half_cycle_mean(const cause_cell *cells, int index, int which) {
    const cause_cell *from = cells + cause_max(index - 3, 0);
    int32_t sum = from[0].sums[which] + from[1].sums[which] + from[2].sums[which] + from[3].sums[which];
    return sum / (CAUSE_CYCLE_POINTS / 2);
}

static void write_signals(cause_scratch *scratch, int8_t *map) {
    cause_cell *cells = scratch->cells;
    ef_point earlier[2];
    int32_t most_added = 0, most_change = 0, most_spikes = 0;
    for (int index = 0, point = 0; index < CAUSE_CELLS; index++) {
        cells[index] = (cause_cell){.voltage_change = 0};
        for (; point < (index + 1) * CAUSE_CYCLE_POINTS / CAUSE_CYCLE_CELLS; point++) {
            take_point(scratch->window.grid, point, earlier, &cells[index]);
        }
        raise_to(&most_added, index < 3 ? 0 : half_cycle_mean(cells, index, 7));
        raise_to(&most_change, cells[index].current_change);
        raise_to(&most_spikes, cells[index].current_spikes);
    }
    for (int index = 0; index < CAUSE_CELLS; index++, map += CAUSE_MAP_CHANNELS) {
        const cause_cell *cell = &cells[index];
        int32_t levels[11];
        for (int which = 0; which < 11; which++) {
            levels[which] = half_cycle_mean(cells, index, which);
        }
        map[0] = ef_int8((most_of_three(levels) - CAUSE_HEALTHY_LEVEL) >> 3);
        map[1] = ef_int8((least_of_three(levels) - CAUSE_HEALTHY_LEVEL) >> 3);
        map[2] = (int8_t)(ef_compand(most_of_three(levels + 3) >> 2) - 40);
        map[3] = ef_compand(levels[6] >> 1);
        map[4] = ef_compand(levels[7]);
        map[5] = (int8_t)(levels[7] * 127 / (most_added + 64));
        map[6] = ef_compand(levels[8] >> 1);
        map[7] = ef_compand(cell->voltage_change);
        map[8] = ef_compand(cell->line_change);
        map[9] = ef_compand(cell->current_change >> 2);
        map[10] = ef_compand(cell->second_change * 1024 / (most_change + 32));
        map[11] = ef_compand(cell->residual_change * 1024 / (most_change + 32));
        map[12] = ef_compand(cell->voltage_spikes);
        map[13] = ef_compand(cell->current_spikes * 1024 / (most_spikes + 32));
        map[14] = (int8_t)(ef_compand(ef_abs(levels[9]) >> 3) - 40);
        map[15] = (int8_t)(ef_compand(ef_abs(levels[10]) >> 3) - 40);
    }
}

static void write_stamp(int32_t month, int32_t hour, int8_t *stamp) {
    for (int at = 0; at < STAMP_CHANNELS; at++) {
        int32_t angle = at < 2 ? month * EF_CYCLE_FRAMES / 12 : hour * EF_CYCLE_FRAMES / 24;
        stamp[at] = (int8_t)(cause_cosine[(angle + at % 2 * EF_CYCLE_FRAMES / 4) % EF_CYCLE_FRAMES] >> 8);
    }
}

#else

#define STAMP_CHANNELS 2

static int32_t signal_at(const int32_t *point, int channel) {
    return channel < EF_CHANNELS ? point[channel]
           : channel == 6        ? point[3] + point[4] + point[5]
           : channel == 7        ? cause_active_power(point)
                                 : cause_reactive_power(point);
}

static void write_signals(cause_scratch *scratch, int8_t *map) {
    ef_point *grid = scratch->window.grid;
    for (int channel = 0; channel < CAUSE_MAP_CHANNELS - STAMP_CHANNELS; channel++) {
        int64_t sum = 0, squares = 0;
        for (int point = 0; point < CAUSE_POINTS; point++) {
            sum += signal_at(grid[point], channel);
        }
        int32_t mean = (int32_t)(sum / CAUSE_POINTS);
        for (int point = 0; point < CAUSE_POINTS; point++) {
            int64_t value = signal_at(grid[point], channel) - mean;
            squares += value * value;
        }
        int64_t variance = squares / CAUSE_POINTS;
        int32_t shift = cause_max(ef_bit_length(variance) - 30, 0) / 2;
        int32_t deviation = (int32_t)(ef_sqrt((uint32_t)(variance >> 2 * shift)) << shift) + 1;
        for (int place = 0; place < CAUSE_MAP_PLACES; place++) {
            int32_t value = signal_at(grid[place * CAUSE_POINTS / CAUSE_MAP_PLACES], channel) - mean;
            map[place * CAUSE_MAP_CHANNELS + channel] = ef_int8(32 * value / deviation);
        }
    }
}

static void write_stamp(int32_t month, int32_t hour, int8_t *stamp) {
    stamp[0] = (int8_t)(10 * month);
    stamp[1] = (int8_t)(5 * (hour + 1));
}

#endif

void cause_map_of(cause_scratch *scratch, int32_t month, int32_t hour, int8_t *map) {
    static const int8_t used[CAUSE_MAP_CHANNELS] = CAUSE_USED;
    const int signals = CAUSE_MAP_CHANNELS - STAMP_CHANNELS;
    int8_t stamp[STAMP_CHANNELS] = {0};
    if (month >= 1 && month <= 12 && hour >= 0 && hour <= 23) {
        write_stamp(month, hour, stamp);
    }
    write_signals(scratch, map);
    for (int place = 0; place < CAUSE_MAP_PLACES; place++, map += CAUSE_MAP_CHANNELS) {
        for (int channel = 0; channel < CAUSE_MAP_CHANNELS; channel++) {
            map[channel] =
                (int8_t)(used[channel] * (channel < signals ? map[channel] : stamp[channel - signals]));
        }
    }
}
