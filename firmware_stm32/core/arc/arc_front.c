#include "arc_front.h"

#define RING_MASK (ARC_RING - 1)

void arc_front_start(arc_front *front) {
    front->needed = ARC_FIRST_DECISION * ARC_RATE_HZ / (2 * ARC_MAINS_HZ);
    front->clock_remainder = ARC_FIRST_DECISION * ARC_RATE_HZ % (2 * ARC_MAINS_HZ);
    front->period = ARC_NOMINAL_PERIOD;
}

static int32_t end_block(arc_decimator *filter) {
    int32_t value = (filter->rising + filter->falling) / (ARC_DECIMATION * ARC_DECIMATION);
    *filter = (arc_decimator){.rising = ARC_DECIMATION * filter->sum - filter->falling};
    return value;
}

static void watch_pulses(arc_front *front, int32_t level) {
    if (ef_abs(level) < ARC_QUIET_COUNTS) {
        front->quiet += front->quiet < ARC_SHOULDER_BLOCKS;
    } else if (ef_abs(level) >= ARC_HEAVY_COUNTS) {
        int32_t polarity = level < 0 ? -1 : 1;
        int reversed = polarity != front->polarity;
        front->pulses.heavy += reversed || front->quiet;
        front->pulses.shouldered += reversed && front->quiet == ARC_SHOULDER_BLOCKS;
        front->polarity = polarity;
        front->quiet = 0;
    }
}

static void store_block(arc_front *front) {
    int32_t level = end_block(&front->level_filter);
    int32_t roughness = end_block(&front->roughness_filter);
    front->level[front->head & RING_MASK] = (int16_t)level;
    front->roughness[front->head & RING_MASK] = (int16_t)ef_clamp(roughness, 0, INT16_MAX);
    front->head++;
    front->held += front->held < ARC_RING;
    front->in_block = 0;
    watch_pulses(front, level);
}

static void filter_samples(arc_front *front, const int16_t *samples, uint32_t count) {
    arc_decimator level = front->level_filter, roughness = front->roughness_filter;
    int16_t *recent = front->recent;
    int32_t band = front->band;
    uint32_t at = front->recent_head;
#pragma GCC unroll 1
    for (; count; count--, at++) {
        int32_t sample = *samples++;
        band += sample - recent[(at - 3 * ARC_ROUGHNESS_LAG) % ARC_RECENT] +
                3 * (recent[(at - 2 * ARC_ROUGHNESS_LAG) % ARC_RECENT] -
                     recent[(at - ARC_ROUGHNESS_LAG) % ARC_RECENT]);
        recent[at % ARC_RECENT] = (int16_t)sample;
        level.falling += level.sum += sample;
        roughness.falling += roughness.sum += ef_abs(band);
    }
    front->level_filter = level;
    front->roughness_filter = roughness;
    front->band = band;
    front->recent_head = at;
}

void arc_front_feed(arc_front *front, const int16_t *samples, uint32_t count) {
    if (count && !front->held && !front->in_block) {
        /* As if the first sample had always been there: a step up from zero would look like a strike. */
        for (int at = 0; at < ARC_RECENT; at++) {
            front->recent[at] = samples[0];
        }
        front->level_filter.rising = samples[0] * (ARC_DECIMATION * (ARC_DECIMATION - 1) / 2);
    }
    front->needed -= count;
    while (count) {
        uint32_t room = ARC_DECIMATION - front->in_block, taken = count < room ? count : room;
        filter_samples(front, samples, taken);
        samples += taken;
        count -= taken;
        front->in_block += taken;
        if (front->in_block == ARC_DECIMATION) {
            store_block(front);
        }
    }
}

void arc_front_resample(const arc_front *front, const int16_t *ring, uint32_t period, int32_t *grid,
                        int32_t points) {
    int32_t step = (int32_t)((uint64_t)ARC_GRID_STEP * period / ARC_NOMINAL_PERIOD);
    uint32_t oldest = front->head - front->held;
    int32_t position = (int32_t)((front->held - 2) << EF_POSITION_BITS);
    while (points--) {
        /* Before the first sample, the signal is taken to repeat. */
        if (position < 1 << EF_POSITION_BITS) {
            position += ARC_CYCLE_POINTS * step;
        }
        uint32_t at = oldest + (uint32_t)(position >> EF_POSITION_BITS);
        grid[points] = ef_cubic(ring[(at - 1) & RING_MASK], ring[at & RING_MASK], ring[(at + 1) & RING_MASK],
                                ring[(at + 2) & RING_MASK], position >> (EF_POSITION_BITS - 8) & 255);
        position -= step;
    }
}

ef_complex arc_fundamental(const int32_t *cycle) {
    int64_t re = 0, im = 0;
    for (uint32_t point = 0; point < ARC_CYCLE_POINTS; point++) {
        ef_complex turn = arc_turn(point);
        re += (int64_t)cycle[point] * turn.re;
        im += (int64_t)cycle[point] * turn.im;
    }
    return (ef_complex){(int32_t)(re >> ARC_PHASOR_SHIFT), (int32_t)(im >> ARC_PHASOR_SHIFT)};
}

static int64_t dot(ef_complex a, ef_complex b) {
    return (int64_t)a.re * b.re + (int64_t)a.im * b.im;
}

/* The upper median, so that a phase jump at a switching event does not move the period. */
static uint32_t median(const uint16_t *values, uint32_t count) {
    uint16_t sorted[ARC_PERIODS_KEPT];
    for (uint32_t filled = 0; filled < count; filled++) {
        uint32_t at = filled;
        for (; at && sorted[at - 1] > values[filled]; at--) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = values[filled];
    }
    return sorted[count / 2];
}

static void keep_period(arc_front *front, int64_t across, int64_t along) {
    /* Both are cut to 15 bits, so that a 32-bit division gives the angle. */
    while (along >> 15) {
        across >>= 1;
        along >>= 1;
    }
    int32_t error = (int32_t)across * ARC_PERIOD_PER_RADIAN / (int32_t)along;
    error = ef_clamp(error, -ARC_PERIOD_RANGE, ARC_PERIOD_RANGE);
    front->periods[front->next_period] = (uint16_t)(ARC_NOMINAL_PERIOD - error);
    front->next_period = (front->next_period + 1) % ARC_PERIODS_KEPT;
    front->periods_held += front->periods_held < ARC_PERIODS_KEPT;
    front->period = median(front->periods, front->periods_held);
}

/* The fundamental turns from one nominal cycle to the next by as much as the mains is off. */
static void track_period(arc_front *front, int32_t *grid) {
    arc_front_resample(front, front->level, ARC_NOMINAL_PERIOD, grid, 2 * ARC_CYCLE_POINTS);
    ef_complex older = arc_fundamental(grid), newer = arc_fundamental(grid + ARC_CYCLE_POINTS);
    int64_t along = dot(older, newer), across = dot((ef_complex){-older.im, older.re}, newer);
    int64_t older_power = dot(older, older), newer_power = dot(newer, newer);
    int64_t weaker = older_power < newer_power ? older_power : newer_power;
    int64_t stronger = older_power + newer_power - weaker;
    if ((across < 0 ? -across : across) * ARC_OFF_MAINS_COTANGENT <= along) {
        if (weaker >= ARC_TRACKED_POWER && 4 * stronger <= 5 * weaker) {
            keep_period(front, across, along);
            front->off_mains = 0;
        }
    } else if (weaker >= ARC_OFF_MAINS_POWER && stronger <= 4 * weaker) {
        int32_t direction = across < 0 ? -1 : 1;
        int32_t run = front->off_mains * direction;
        front->off_mains = direction * ef_clamp(run + 1, 1, UINT8_MAX);
    }
}

void arc_front_advance(arc_front *front, int32_t *grid) {
    track_period(front, grid);
    front->clock_remainder += ARC_RATE_HZ;
    front->needed = front->clock_remainder / (2 * ARC_MAINS_HZ);
    front->clock_remainder %= 2 * ARC_MAINS_HZ;
}
