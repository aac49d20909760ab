#include "arc_inputs.h"

/* The window is the grid's end; what lies before it is only compared with. */
#define HISTORY (ARC_GRID_POINTS - ARC_WINDOW_POINTS)

static int32_t mean_of(const int32_t *values, int32_t count) {
    int32_t sum = 0;
    for (int32_t at = 0; at < count; at++) {
        sum += values[at];
    }
    return sum / count;
}

static uint32_t rms_counts(const int32_t *two_cycles) {
    int32_t mean = mean_of(two_cycles, 2 * ARC_CYCLE_POINTS);
    uint64_t sum = 0;
    for (int32_t at = ARC_CYCLE_POINTS; at < 2 * ARC_CYCLE_POINTS; at++) {
        int32_t value = two_cycles[at] - mean;
        sum += (uint64_t)((int64_t)value * value);
    }
    uint64_t mean_square = sum / ARC_CYCLE_POINTS >> 2 * EF_INTERPOLATED_BITS;
    return ef_sqrt(mean_square > UINT32_MAX ? UINT32_MAX : (uint32_t)mean_square);
}

typedef struct {
    int32_t mean, peak;
} window_span;

static window_span span_of(const int32_t *grid) {
    int32_t mean = mean_of(grid + HISTORY, ARC_WINDOW_POINTS), peak = 0;
    for (int32_t at = HISTORY; at < ARC_GRID_POINTS; at++) {
        int32_t size = ef_abs(grid[at] - mean);
        peak = size > peak ? size : peak;
    }
    return (window_span){mean, peak + ARC_PEAK_FLOOR};
}

/* Removes the window's mean and scales its peak to 2^ARC_PEAK_BITS. */
static void normalise(int32_t *values, int32_t count, window_span span) {
    int32_t gain = (1 << 30) / span.peak;
    for (int32_t at = 0; at < count; at++) {
        values[at] = (int32_t)((int64_t)(values[at] - span.mean) * gain >> (30 - ARC_PEAK_BITS));
    }
}

static void fill_spectrum(const int32_t *window, ef_complex *work, int8_t *spectrum) {
    for (int32_t at = 0; at < ARC_FFT_POINTS; at++) {
        work[at] = (ef_complex){at < ARC_WINDOW_POINTS ? window[at] : 0, 0};
    }
    ef_fft(work, ARC_FFT_POINTS, arc_cosine);
    for (int32_t bin = 1; bin <= ARC_SPECTRUM_BINS; bin++) {
        int32_t re = ef_abs(work[bin].re), im = ef_abs(work[bin].im);
        int32_t magnitude = re > im ? re + im / 2 : im + re / 2;
        *spectrum++ = ef_int8(ef_log2((uint32_t)magnitude + EF_COMPAND_KNEE) - ARC_SPECTRUM_OFFSET);
    }
}

#if ARC_RAW_WINDOW

static void fill_window(const arc_front *front, arc_memory *memory, arc_scratch *scratch, arc_inputs inputs) {
    (void)memory;
    int32_t *grid = scratch->grid;
    for (uint32_t at = 0; at < ARC_GRID_POINTS; at++) {
        grid[at] =
            front->level[(front->head - ARC_GRID_POINTS + at) % ARC_RING] * (1 << EF_INTERPOLATED_BITS);
    }
    normalise(grid, ARC_GRID_POINTS, span_of(grid));
    for (const int32_t *level = grid + HISTORY; level < grid + ARC_GRID_POINTS; level++) {
        *inputs.time++ = ef_int8(*level >> (ARC_PEAK_BITS - 7));
        *inputs.rate++ = ef_compand(level[0] - level[-1]);
    }
}

#else

static int8_t size_of(int32_t value) {
    return ef_int8(2 * ef_log2((uint32_t)ef_abs(value) + EF_COMPAND_KNEE) - ARC_SIZE_OFFSET);
}

static void fill_window(const arc_front *front, arc_memory *memory, arc_scratch *scratch, arc_inputs inputs) {
    int32_t *grid = scratch->grid, *roughness = scratch->work.window.roughness;
    int32_t *usual = scratch->work.window.usual;
    arc_remember(memory, grid + ARC_GRID_POINTS - ARC_CYCLE_POINTS, usual);
    window_span span = span_of(grid);
    normalise(grid, ARC_GRID_POINTS, span);
    normalise(usual, ARC_CYCLE_POINTS, span);
    int32_t peak = ef_log2((uint32_t)span.peak);
    arc_front_resample(front, front->roughness, front->period, roughness, ARC_WINDOW_POINTS);
    int32_t last_change = grid[HISTORY] - grid[0], last_unusual = grid[HISTORY] - usual[0];
    for (uint32_t at = 0; at < ARC_WINDOW_POINTS; at++) {
        const int32_t *level = grid + HISTORY + at;
        int32_t recent = level[0] + level[-1] + level[-2] + level[-3];
        int32_t polarity = (recent > 0) - (recent < 0);
        int32_t slope = level[0] - level[-1], change = level[0] - level[-ARC_CYCLE_POINTS];
        int32_t unusual = level[0] - usual[at % ARC_CYCLE_POINTS];
        int32_t rough = ef_clamp(roughness[at], 0, INT32_MAX) + ARC_ROUGHNESS_FLOOR;
        *inputs.time++ = size_of(level[0]);
        *inputs.time++ = ef_compand(polarity * slope);
        *inputs.time++ = size_of(change);
        *inputs.time++ = ef_int8(ef_log2((uint32_t)rough) - peak + ARC_ROUGHNESS_OFFSET);
        *inputs.time++ = ef_compand(polarity * unusual);
        *inputs.time++ = ef_compand(2 * polarity * (unusual - last_unusual));
        *inputs.rate++ = size_of(2 * (slope - level[-1] + level[-2]));
        *inputs.rate++ = ef_compand(polarity * change);
        *inputs.rate++ = size_of(level[0] + level[-ARC_CYCLE_POINTS / 2]);
        *inputs.rate++ = size_of(2 * (change - last_change));
        last_change = change;
        last_unusual = unusual;
    }
}

#endif

uint32_t arc_make_inputs(const arc_front *front, arc_memory *memory, arc_scratch *scratch,
                         arc_inputs inputs) {
    arc_front_resample(front, front->level, front->period, scratch->grid, 3 * ARC_CYCLE_POINTS);
    uint32_t rms = rms_counts(scratch->grid + ARC_CYCLE_POINTS);
    fill_window(front, memory, scratch, inputs);
    fill_spectrum(scratch->grid + HISTORY, scratch->work.spectrum, inputs.spectrum);
    return rms;
}
