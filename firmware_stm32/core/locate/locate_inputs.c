#include "locate_inputs.h"

static const int32_t loads[LOCATE_METERS] = LOCATE_LOADS;

typedef struct {
    locate_modes volts, amps, volts_change, amps_change;
} referred;

static int8_t rooted(int32_t value, int64_t full) {
    const int32_t most = 127 * 127;
    int64_t square = (int64_t)ef_abs(value) * most / (full > 1 ? full : 1);
    int32_t root = (int32_t)ef_sqrt((uint32_t)(square < most ? square : most));
    return (int8_t)(value < 0 ? -root : root);
}

static int8_t *put(int8_t *at, ef_complex value, int64_t full) {
    at[0] = rooted(value.re, full);
    at[1] = rooted(value.im, full);
    return at + 2;
}

static ef_complex direction(ef_complex a) {
    return ef_direction((ef_wide){a.re, a.im});
}

static int32_t length(ef_complex a) {
    return ef_turned_back(a, direction(a)).re;
}

static ef_complex plus(ef_complex a, ef_complex b) {
    return (ef_complex){a.re + b.re, a.im + b.im};
}

static ef_complex positive(const locate_modes *parts) {
    ef_complex sum = plus(parts->mode[0], parts->mode[1]);
    return (ef_complex){sum.re >> 1, sum.im >> 1};
}

static int32_t negative_length(const locate_modes *parts) {
    ef_complex alpha = parts->mode[0], beta = parts->mode[1];
    return length((ef_complex){(alpha.re - beta.re) >> 1, (alpha.im - beta.im) >> 1});
}

static bool is_unbalanced(const locate_meter *meter) {
    locate_modes parts = locate_modes_of(meter->before, 0);
    return negative_length(&parts) > LOCATE_NOMINAL_PHASOR / 8 ||
           length(parts.mode[2]) > LOCATE_NOMINAL_PHASOR / 8;
}

static void make_waves(const locate_meter *lead, uint32_t first, int8_t *at) {
    const int32_t nominal = 8 * EF_NOMINAL_COUNTS;
    uint32_t start = lead->onset - LOCATE_LEAD_IN_POINTS, end = start + 2 * LOCATE_WAVE_STEPS;
    int32_t peak = 0;
    for (uint32_t point = start; point < end; point += 2) {
        for (int channel = 3; channel < EF_CHANNELS; channel++) {
            int32_t size = ef_abs(lead->change[point][channel] + lead->change[point + 1][channel]);
            peak = size > peak ? size : peak;
        }
    }
    for (uint32_t point = start; point < end; point += 2, at += LOCATE_WAVE_CHANNELS) {
        ef_point change, healthy, parts;
        for (int channel = 0; channel < EF_CHANNELS; channel++) {
            change[channel] = lead->change[point][channel] + lead->change[point + 1][channel];
            healthy[channel] = lead->healthy[point % LOCATE_CYCLE_POINTS][channel] +
                               lead->healthy[(point + 1) % LOCATE_CYCLE_POINTS][channel];
        }
        locate_clarke(change + 3, first, parts);
        locate_clarke(change, first, parts + 3);
        for (int part = 0; part < EF_CHANNELS; part++) {
            at[part] = rooted(parts[part], part < 3 ? peak : nominal);
        }
        at[6] = rooted(healthy[3 + first], 4 * peak);
        at[7] = rooted(healthy[first], 2 * nominal);
    }
}

static referred refer(const locate_meter *meter, const locate_seen *seen) {
    ef_complex changed[EF_CHANNELS];
    locate_changed(meter, seen->cleared, changed);
    const ef_complex *sides[4] = {meter->before, meter->before + 3, changed, changed + 3};
    locate_modes parts[4];
    for (int side = 0; side < 4; side++) {
        parts[side] = locate_modes_of(sides[side], seen->first_phase);
    }
    ef_complex reference = direction(positive(&parts[meter->dead ? 2 : 0]));
    for (int side = 0; side < 4; side++) {
        for (int mode = 0; mode < 3; mode++) {
            parts[side].mode[mode] = ef_turned_back(parts[side].mode[mode], reference);
        }
    }
    return (referred){parts[0], parts[1], parts[2], parts[3]};
}

static int8_t octaves(int32_t value, int32_t load) {
    return ef_int8(ef_log2((uint32_t)value + 1) - ef_log2((uint32_t)load));
}

static int64_t ohms(int32_t size, int32_t impedance) {
    return (int64_t)size * impedance >> LOCATE_RATIO_BITS;
}

static void make_phasors(const locate_meter *meters, const locate_seen *seen, int mode, int8_t *at) {
    referred lead = refer(&meters[seen->lead], seen);
    ef_complex along = direction(lead.amps_change.mode[mode]);
    int32_t size = length(lead.amps_change.mode[mode]);
    *at++ = octaves(size, loads[seen->lead]);
    *at++ = octaves(length(positive(&lead.amps)), loads[seen->lead]);
    *at++ = (int8_t)(along.re >> 8);
    *at++ = (int8_t)(along.im >> 8);
    *at++ = (int8_t)(LOCATE_FLAG_VALUE * mode);
    *at++ = (int8_t)(LOCATE_FLAG_VALUE * seen->cleared);
    *at++ = (int8_t)(LOCATE_FLAG_VALUE * meters[seen->lead].dead);
    *at++ = rooted(negative_length(&lead.volts), LOCATE_NOMINAL_PHASOR);

    for (int index = 0; index < LOCATE_METERS; index++) {
        const locate_meter *meter = &meters[index];
        referred own = refer(meter, seen);
        const ef_complex *volts_change = own.volts_change.mode, *amps_change = own.amps_change.mode;
        ef_complex before = positive(&own.amps), loop = plus(own.volts.mode[mode], volts_change[mode]);
        loop = ef_turned_back(mode ? loop : plus(loop, plus(own.volts.mode[2], volts_change[2])), along);
        at = put(at, ef_turned_back(amps_change[mode], along), size * 3 / 2);
        at = put(at, ef_turned_back(amps_change[1 - mode], along), size * 3 / 2);
        at = put(at, ef_turned_back(amps_change[2], along), size * 3 / 2);
        at = put(at, ef_turned_back(volts_change[mode], along), ohms(size, LOCATE_REACH));
        at = put(at, ef_turned_back(volts_change[2], along), ohms(size, LOCATE_ZERO_REACH));
        *at++ = rooted(loop.re, ohms(size, LOCATE_LOOP_RESISTANCE));
        *at++ = rooted(loop.im, ohms(size, 2 * LOCATE_REACH));
        at = put(at, before, 2 * loads[index]);
        at = put(at, ef_turned_back(amps_change[mode], direction(before)), length(before) * 3 / 2);
        at = put(at, volts_change[mode], LOCATE_NOMINAL_PHASOR);
        at = put(at, volts_change[2], LOCATE_NOMINAL_PHASOR);
        *at++ = rooted(meter->present * (positive(&own.volts).re - LOCATE_NOMINAL_PHASOR),
                       LOCATE_NOMINAL_PHASOR / 2);
        *at++ = rooted(negative_length(&own.amps), loads[index]);
        *at++ = (int8_t)(LOCATE_FLAG_VALUE * meter->clipped);
        *at++ = meter->present ? rooted(meter->voltage_noise, 4 * LOCATE_NOMINAL_PHASOR * LOCATE_CYCLE_POINTS)
                               : -LOCATE_FLAG_VALUE;
    }
}

static int8_t companded(int64_t current, int32_t load) {
    int64_t share = current * 512 / load, most = 1 << 20;
    return ef_compand((int32_t)(share > most ? most : share < -most ? -most : share));
}

static void make_paper_channels(const locate_meter *meter, int32_t load, int8_t *at) {
    const int32_t nominal = 4 * EF_NOMINAL_COUNTS;
    uint32_t crest = 0;
    for (uint32_t point = 1; point < LOCATE_CYCLE_POINTS; point++) {
        crest = meter->healthy[point][0] > meter->healthy[crest][0] ? point : crest;
    }
    uint32_t start = meter->onset - (meter->onset - crest) % LOCATE_CYCLE_POINTS;
    for (uint32_t point = start; point < start + LOCATE_PAPER_STEPS; point++) {
        ef_point whole;
        for (int channel = 0; channel < EF_CHANNELS; channel++) {
            whole[channel] =
                meter->change[point][channel] + meter->healthy[point % LOCATE_CYCLE_POINTS][channel];
        }
        int64_t active = 0, reactive = 0;
        for (uint32_t phase = 0; phase < 3; phase++) {
            int32_t parts[3];
            locate_clarke(whole, phase, parts);
            active += (int64_t)whole[phase] * whole[3 + phase];
            reactive += (int64_t)parts[1] * whole[3 + phase];
            at[phase] = ef_int8(whole[phase] * 64 / nominal);
            at[3 + phase] = companded(whole[3 + phase], load);
        }
        at[6] = companded(whole[3] + whole[4] + whole[5], load);
        at[7] = companded(active / nominal, load);
        at[8] = companded(reactive / nominal, load);
        at += LOCATE_PAPER_CHANNELS * LOCATE_METERS;
    }
}

static void survey(const int16_t *record, locate_meter *meters, locate_seen *seen) {
    int64_t most = INT64_MIN;
    *seen = (locate_seen){.complete = true, .healthy_before = true};
    locate_pool_steps(record, meters);
    for (uint8_t index = 0; index < LOCATE_METERS; index++) {
        locate_meter *meter = &meters[index];
        locate_measure(record + index * EF_CHANNELS, meter);
        seen->complete &= meter->present;
        seen->clipped |= meter->clipped;
        if (meter->present) {
            ef_complex changed[EF_CHANNELS];
            locate_changed(meter, true, changed);
            int64_t change =
                locate_power_of_three(changed + 3) - (locate_power_of_three(meter->before + 3) >> 17);
            if (change > most) {
                most = change;
                seen->lead = index;
            }
            seen->healthy_before &= !meter->dead && !is_unbalanced(meter);
        }
    }
    seen->cleared = locate_has_cleared(&meters[seen->lead]);
}

/* Twice the first phase, plus the mode. */
static uint32_t main_axis(const locate_meter *lead, bool cleared) {
    ef_complex changed[EF_CHANNELS];
    locate_changed(lead, cleared, changed);
    uint32_t best = 0;
    int64_t most = -1;
    for (uint32_t axis = 0; axis < 6; axis++) {
        int64_t power = ef_power(locate_modes_of(changed + 3, axis / 2).mode[axis % 2]);
        if (power > most) {
            most = power;
            best = axis;
        }
    }
    return best;
}

void locate_make_inputs(const int16_t *record, locate_scratch *scratch, int8_t *waves, int8_t *phasors,
                        locate_seen *seen) {
    survey(record, scratch->meters, seen);
    if (LOCATE_PAPER) {
        for (int index = 0; index < LOCATE_METERS; index++) {
            make_paper_channels(&scratch->meters[index], loads[index], waves + index * LOCATE_PAPER_CHANNELS);
        }
        return;
    }
    uint32_t axis = main_axis(&scratch->meters[seen->lead], seen->cleared);
    seen->first_phase = (uint8_t)(axis / 2);
    make_waves(&scratch->meters[seen->lead], seen->first_phase, waves);
    make_phasors(scratch->meters, seen, (int)(axis % 2), phasors);
}
