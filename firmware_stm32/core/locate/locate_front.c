#include "locate_front.h"

const int16_t locate_cosine[EF_CYCLE_FRAMES] = LOCATE_COSINE;

static void transform(const ef_point *grid, uint32_t start, uint32_t cycles, ef_complex *phasors) {
    for (int channel = 0; channel < EF_CHANNELS; channel++) {
        int64_t re = 0, im = 0;
        for (uint32_t point = start; point < start + cycles * LOCATE_CYCLE_POINTS; point++) {
            uint32_t angle = point * (EF_CYCLE_FRAMES / LOCATE_CYCLE_POINTS);
            re += (int64_t)grid[point][channel] * locate_cosine[angle % EF_CYCLE_FRAMES];
            im += (int64_t)grid[point][channel] *
                  locate_cosine[(angle + EF_CYCLE_FRAMES / 4) % EF_CYCLE_FRAMES];
        }
        phasors[channel] = (ef_complex){(int32_t)(re >> (15 + cycles)), (int32_t)(im >> (15 + cycles))};
    }
}

/* Of three channels, from `first`. */
static int32_t size_of(const ef_point *grid, uint32_t points, int first) {
    int32_t size = 0;
    for (uint32_t point = 0; point < points; point++) {
        size += ef_abs(grid[point][first]) + ef_abs(grid[point][first + 1]) + ef_abs(grid[point][first + 2]);
    }
    return size;
}

static int32_t roughness_of(const int16_t *record) {
    int32_t sum = 0;
    for (uint32_t frame = 2; frame < EF_HEALTHY_CYCLES * EF_CYCLE_FRAMES; frame++) {
        const int16_t *volts = record + frame * LOCATE_CHANNELS;
        for (int phase = 0; phase < 3; phase++) {
            sum += ef_abs(volts[phase] - 2 * volts[phase - LOCATE_CHANNELS] +
                          volts[phase - 2 * LOCATE_CHANNELS]);
        }
    }
    return sum;
}

void locate_pool_steps(const int16_t *record, locate_meter *meters) {
    int32_t leeways[LOCATE_METERS], sum = 0, count = 0;
    for (int index = 0; index < LOCATE_METERS; index++) {
        const int16_t *own = record + index * EF_CHANNELS;
        int32_t roughness = roughness_of(own);
        meters[index].step = ef_tracked_step(own, LOCATE_CHANNELS, locate_cosine);
        leeways[index] = roughness >> LOCATE_LEEWAY_BITS;
        if (roughness) {
            sum += (int32_t)meters[index].step;
            count++;
        }
    }
    for (int index = 0; count && index < LOCATE_METERS; index++) {
        int32_t step = (int32_t)meters[index].step;
        meters[index].step = (uint32_t)(step + ef_clamp(sum / count - step, -leeways[index], leeways[index]));
    }
}

void locate_measure(const int16_t *record, locate_meter *meter) {
    int32_t peak = 0;
    for (uint32_t frame = 0; frame < EF_RECORD_FRAMES; frame++) {
        for (uint32_t channel = 0; channel < EF_CHANNELS; channel++) {
            int32_t size = ef_abs(record[frame * LOCATE_CHANNELS + channel]);
            peak = size > peak ? size : peak;
        }
    }
    meter->present = peak > 0;
    meter->clipped = peak >= LOCATE_CLIPPED_COUNTS;
    ef_resample(record, LOCATE_CHANNELS, meter->step, LOCATE_CYCLE_POINTS, LOCATE_GRID_POINTS, meter->change);
    for (uint32_t point = 0; point < LOCATE_GRID_POINTS; point++) {
        for (int channel = 3; channel < EF_CHANNELS; channel++) {
            meter->change[point][channel] =
                meter->change[point][channel] * LOCATE_CURRENT_GAIN >> LOCATE_RATIO_BITS;
        }
    }
    ef_superimpose(meter->change, LOCATE_CYCLE_POINTS, LOCATE_GRID_POINTS, meter->healthy);
    meter->onset = ef_find_onset(meter->change, LOCATE_CYCLE_POINTS);
    meter->voltage_noise =
        4 * size_of((const ef_point *)meter->change, EF_HEALTHY_CYCLES * LOCATE_CYCLE_POINTS, 0);
    transform((const ef_point *)meter->healthy, 0, 1, meter->before);
    meter->dead =
        locate_power_of_three(meter->before) < (int64_t)LOCATE_NOMINAL_PHASOR * LOCATE_NOMINAL_PHASOR / 4;
}

void locate_changed(const locate_meter *meter, bool cleared, ef_complex *phasors) {
    uint32_t start = cleared ? meter->onset - LOCATE_LEAD_IN_POINTS : meter->onset + LOCATE_SETTLING_POINTS;
    transform(meter->change, start, 2, phasors);
}

bool locate_has_cleared(const locate_meter *meter) {
    const ef_point *start = meter->change + meter->onset;
    return 4 * size_of(start + 2 * LOCATE_CYCLE_POINTS, LOCATE_SETTLING_POINTS, 3) <
           size_of(start, LOCATE_CYCLE_POINTS, 3);
}

void locate_clarke(const int32_t *phases, uint32_t first, int32_t *parts) {
    int32_t a = phases[first], b = phases[(first + 1) % 3], c = phases[(first + 2) % 3];
    parts[2] = (a + b + c) / 3;
    parts[0] = a - parts[2];
    parts[1] = (int32_t)((int64_t)(b - c) * LOCATE_ROOT_THIRD >> EF_COSINE_BITS);
}

locate_modes locate_modes_of(const ef_complex *phases, uint32_t first) {
    int32_t re[3], im[3];
    locate_clarke((const int32_t[]){phases[0].re, phases[1].re, phases[2].re}, first, re);
    locate_clarke((const int32_t[]){phases[0].im, phases[1].im, phases[2].im}, first, im);
    return (locate_modes){{{re[0], im[0]}, {-im[1], re[1]}, {re[2], im[2]}}};
}
