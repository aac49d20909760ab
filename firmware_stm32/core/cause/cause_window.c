#include "cause_window.h"

const int16_t cause_cosine[EF_CYCLE_FRAMES] = CAUSE_COSINE;

/* In CAUSE_ONSET_POINTS a cycle. The grid is free until the onset is known. */
static uint32_t find_onset(const int16_t *waves, uint32_t step, ef_point *scratch) {
    const uint32_t points = 6 * CAUSE_ONSET_POINTS;
    ef_resample(waves, EF_CHANNELS, step, CAUSE_ONSET_POINTS, points, scratch);
    ef_superimpose(scratch, CAUSE_ONSET_POINTS, points, scratch + points);
    return ef_find_onset(scratch, CAUSE_ONSET_POINTS);
}

static void align(const int16_t *waves, uint32_t position, uint32_t spacing, ef_point *grid) {
    for (uint32_t point = 0; point < CAUSE_POINTS; point++, position += spacing) {
        const int16_t *b = waves + (position >> EF_POSITION_BITS) * EF_CHANNELS;
        const int16_t *a = b == waves ? b : b - EF_CHANNELS, *c = b + EF_CHANNELS, *d = c + EF_CHANNELS;
        int32_t fraction = (int32_t)(position >> (EF_POSITION_BITS - 8) & 255);
        for (int channel = 0; channel < EF_CHANNELS; channel++) {
            grid[point][channel] = ef_cubic(a[channel], b[channel], c[channel], d[channel], fraction);
        }
    }
}

/* Takes off the channel's offset, and sums its magnitude over a healthy cycle and over its highest. */
static void measure(ef_point *grid, int channel, int32_t *healthy, int32_t *highest) {
    int32_t offset = 0;
    for (int point = 0; point < 2 * CAUSE_CYCLE_POINTS; point++) {
        offset += grid[point][channel];
    }
    offset /= 2 * CAUSE_CYCLE_POINTS;
    *healthy = *highest = 0;
    for (int cycle = 0; cycle < CAUSE_CYCLES; cycle++) {
        int32_t sum = 0;
        for (int point = 0; point < CAUSE_CYCLE_POINTS; point++, grid++) {
            sum += ef_abs((*grid)[channel] -= offset);
        }
        *healthy += cycle < 2 ? sum : 0;
        *highest = cause_max(*highest, sum);
    }
    *healthy /= 2;
}

static void normalise(ef_point *grid) {
    ef_point healthy, highest;
    for (int channel = 0; channel < EF_CHANNELS; channel++) {
        measure(grid, channel, &healthy[channel], &highest[channel]);
    }
    int32_t load = cause_max((healthy[3] + healthy[4] + healthy[5]) / 3,
                             cause_max(cause_max(highest[3], highest[4]), highest[5]) / 64);
    for (int channel = 0; channel < EF_CHANNELS; channel++) {
        int32_t own = 4 * healthy[channel] > highest[channel] ? healthy[channel] : highest[channel];
        int32_t level = cause_max(channel < 3 ? own : load, CAUSE_CYCLE_POINTS);
        int32_t gain = (CAUSE_HEALTHY_LEVEL * CAUSE_CYCLE_POINTS << 15) / level;
        int32_t most = channel < 3 ? CAUSE_MOST_VOLTAGE : CAUSE_MOST_CURRENT;
        for (int point = 0; point < CAUSE_POINTS; point++) {
            grid[point][channel] =
                ef_clamp((int32_t)((int64_t)grid[point][channel] * gain >> 15), -most, most);
        }
    }
}

void cause_window_of(const int16_t *waves, cause_window *window) {
    window->step = ef_tracked_step(waves, EF_CHANNELS, cause_cosine);
    uint32_t period = window->step * EF_CYCLE_FRAMES, coarse = period / CAUSE_ONSET_POINTS;
    uint32_t onset = find_onset(waves, window->step, window->grid) * coarse;
    window->onset_frame = onset >> EF_POSITION_BITS;
    align(waves, onset - CAUSE_CYCLES_BEFORE * period, period / CAUSE_CYCLE_POINTS, window->grid);
    normalise(window->grid);
}
