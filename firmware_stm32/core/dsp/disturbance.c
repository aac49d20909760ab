#include "disturbance.h"

#define HOLD_OFF_BLOCKS 12
#define VOLTAGE_FLOOR (128 << EF_PHASOR_BITS)
#define TWO_TURNS 205887 /* 4 pi, with EF_COSINE_BITS of fraction */

static int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

ef_complex ef_direction(ef_wide a) {
    int32_t shift = (int32_t)larger(larger(ef_bit_length(a.re), ef_bit_length(a.im)) - 15, 0);
    ef_complex small = {(int32_t)(a.re >> shift), (int32_t)(a.im >> shift)};
    int32_t length = (int32_t)ef_sqrt((uint32_t)ef_power(small)), one = 1 << EF_COSINE_BITS;
    return length ? (ef_complex){small.re * one / length, small.im * one / length} : (ef_complex){one, 0};
}

/* Four in a row add up to a cycle's peak phasor, in 16ths of a count. */
static ef_complex block_phasor(const int16_t *samples, uint32_t stride, const int16_t *cosine,
                               uint32_t quarter) {
    const int16_t *turn_re = cosine + quarter % 4 * EF_BLOCK_FRAMES;
    const int16_t *turn_im = cosine + (quarter + 1) % 4 * EF_BLOCK_FRAMES;
    int64_t re = 0, im = 0;
    for (uint32_t at = 0; at < EF_BLOCK_FRAMES; at++, samples += stride) {
        re += *samples * turn_re[at];
        im += *samples * turn_im[at];
    }
    return (ef_complex){(int32_t)(re >> 16), (int32_t)(im >> 16)};
}

static void add(ef_complex *sum, ef_complex part) {
    sum->re += part.re;
    sum->im += part.im;
}

static ef_complex slip(const ef_complex *later, const ef_complex *earlier) {
    ef_wide sum = {0, 0};
    for (int phase = 0; phase < 3; phase++) {
        ef_wide product = ef_times_conjugate(later[phase], earlier[phase]);
        sum.re += product.re;
        sum.im += product.im;
    }
    return ef_direction(sum);
}

void ef_trigger_start(ef_trigger *trigger, const int16_t *cosine, int32_t floor) {
    *trigger = (ef_trigger){
        .cosine = cosine, .floor = floor, .blocks_until_armed = EF_PRE_TRIGGER_FRAMES / EF_BLOCK_FRAMES};
}

/* Side 0 is the voltages and side 1 the currents. */
static bool has_changed(ef_trigger *trigger, int side, const ef_complex *now, const ef_complex *before) {
    ef_complex turn = slip(now, before);
    int64_t change = 0, level = 0, background = 0, floor = side ? trigger->floor : VOLTAGE_FLOOR;
    for (int channel = 3 * side; channel < 3 * side + 3; channel++) {
        ef_complex turned = ef_turned_back(now[channel], turn);
        change += ef_power((ef_complex){turned.re - before[channel].re, turned.im - before[channel].im});
        level += ef_power(before[channel]);
    }
    for (int age = 12; age > 0; age--) {
        trigger->changes[age][side] = trigger->changes[age - 1][side];
        background += age >= 5 ? trigger->changes[age][side] : 0;
    }
    trigger->changes[0][side] = trigger->blocks_seen < 8 ? 0 : change;
    return change > larger(larger(level >> (side ? 15 : 12), background * 3 >> 2), floor * floor);
}

bool ef_trigger_block(ef_trigger *trigger, const int16_t *frames, uint32_t stride) {
    ef_complex now[EF_CHANNELS], before[EF_CHANNELS];
    for (int channel = 0; channel < EF_CHANNELS; channel++) {
        trigger->blocks[0][channel] =
            block_phasor(frames + channel, stride, trigger->cosine, trigger->quarter);
        now[channel] = before[channel] = (ef_complex){0, 0};
        for (int age = 7; age >= 0; age--) {
            add(age < 4 ? &now[channel] : &before[channel], trigger->blocks[age][channel]);
            if (age < 7) {
                trigger->blocks[age + 1][channel] = trigger->blocks[age][channel];
            }
        }
    }
    trigger->quarter++;
    trigger->blocks_seen += trigger->blocks_seen < 8;
    trigger->blocks_until_armed -= trigger->blocks_until_armed > 0;
    bool voltages = has_changed(trigger, 0, now, before), currents = has_changed(trigger, 1, now, before);
    if (trigger->blocks_until_armed || !(voltages || currents)) {
        return false;
    }
    trigger->blocks_until_armed = HOLD_OFF_BLOCKS;
    return true;
}

uint32_t ef_tracked_step(const int16_t *record, uint32_t stride, const int16_t *cosine) {
    ef_complex first[3] = {{0, 0}}, third[3] = {{0, 0}};
    int64_t level = 0, nominal = EF_NOMINAL_COUNTS << EF_PHASOR_BITS;
    for (int phase = 0; phase < 3; phase++) {
        for (uint32_t quarter = 0; quarter < 4; quarter++) {
            const int16_t *samples = record + quarter * EF_BLOCK_FRAMES * stride + phase;
            add(&first[phase], block_phasor(samples, stride, cosine, quarter));
            add(&third[phase], block_phasor(samples + 2 * EF_CYCLE_FRAMES * stride, stride, cosine, quarter));
        }
        level += ef_power(first[phase]);
    }
    if (level < nominal * nominal / 4) {
        return EF_NOMINAL_STEP;
    }
    int32_t sine = ef_clamp(slip(third, first).im, -6000, 6000);
    int32_t angle = sine + (int32_t)((int64_t)sine * sine * sine / ((int64_t)6 << 28));
    return (uint32_t)((int64_t)EF_NOMINAL_STEP * TWO_TURNS / (TWO_TURNS + angle));
}

void ef_resample(const int16_t *record, uint32_t stride, uint32_t step, uint32_t cycle_points,
                 uint32_t points, ef_point *grid) {
    uint32_t taps = EF_CYCLE_FRAMES / cycle_points, position = 0;
    for (uint32_t point = 0; point < points; point++) {
        ef_point sums = {0};
        for (uint32_t tap = 0; tap < taps; tap++, position += step) {
            int32_t index = (int32_t)(position >> EF_POSITION_BITS);
            int32_t fraction = (int32_t)(position >> (EF_POSITION_BITS - 8) & 255);
            const int16_t *near[4];
            for (int32_t at = 0; at < 4; at++) {
                near[at] = record + (uint32_t)ef_clamp(index + at - 1, 0, EF_RECORD_FRAMES - 1) * stride;
            }
            for (int c = 0; c < EF_CHANNELS; c++) {
                sums[c] += ef_cubic(near[0][c], near[1][c], near[2][c], near[3][c], fraction);
            }
        }
        for (int channel = 0; channel < EF_CHANNELS; channel++) {
            grid[point][channel] = sums[channel] >> __builtin_ctz(taps);
        }
    }
}

void ef_superimpose(ef_point *grid, uint32_t cycle_points, uint32_t points, ef_point *healthy) {
    for (uint32_t point = 0; point < cycle_points; point++) {
        for (int channel = 0; channel < EF_CHANNELS; channel++) {
            int32_t sum = 0;
            for (uint32_t cycle = 0; cycle < EF_HEALTHY_CYCLES; cycle++) {
                sum += grid[cycle * cycle_points + point][channel];
            }
            healthy[point][channel] = sum / EF_HEALTHY_CYCLES;
            for (uint32_t at = point; at < points; at += cycle_points) {
                grid[at][channel] -= healthy[point][channel];
            }
        }
    }
}

static int32_t deviation(const int32_t *point, int side) {
    return ef_abs(point[3 * side]) + ef_abs(point[3 * side + 1]) + ef_abs(point[3 * side + 2]);
}

uint32_t ef_find_onset(ef_point *superimposed, uint32_t cycle_points) {
    int32_t first = EF_HEALTHY_CYCLES * (int32_t)cycle_points;
    int32_t last = EF_PRE_TRIGGER_FRAMES / EF_CYCLE_FRAMES * (int32_t)cycle_points;
    int32_t noise[2] = {first, first}, after[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
        for (int32_t point = 0; point < first; point++) {
            noise[side] += deviation(superimposed[point], side);
            after[side] += deviation(superimposed[first + point], side);
        }
    }
    int side = (int64_t)after[1] * noise[0] >= (int64_t)after[0] * noise[1];
    if (after[side] < 2 * noise[side]) {
        return (uint32_t)last;
    }
    int32_t threshold = (2 * noise[side] + after[side] / 8) / first, sum = 0, lowest = 0, onset = first;
    for (int32_t point = first; point < last; point++) {
        sum += deviation(superimposed[point], side) - threshold;
        if (sum < lowest) {
            lowest = sum;
            onset = point + 1;
        }
    }
    return (uint32_t)onset;
}
