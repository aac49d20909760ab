/* What the feeder front ends share: the trigger, the resampler and the onset finder.
 * Twin of edgefault/reference/disturbance.py, which gives the reasons.
 *
 * A frame is va, vb, vc, ia, ib, ic, and the rate is EF_CYCLE_FRAMES times the nominal mains frequency.
 * A record is the EF_RECORD_FRAMES around a trigger. `stride` is the int16 values from a frame to the next,
 * and `cosine` holds one turn in EF_CYCLE_FRAMES steps.
 */
#ifndef EF_DISTURBANCE_H
#define EF_DISTURBANCE_H

#include <stdbool.h>

#include "dsp.h"

#define EF_CHANNELS 6
#define EF_CYCLE_FRAMES 128
#define EF_BLOCK_FRAMES (EF_CYCLE_FRAMES / 4)
#define EF_PRE_TRIGGER_FRAMES (5 * EF_CYCLE_FRAMES)
#define EF_RECORD_FRAMES (8 * EF_CYCLE_FRAMES)
#define EF_HEALTHY_CYCLES 3
#define EF_NOMINAL_COUNTS 12288 /* the nominal peak voltage to earth */
#define EF_PHASOR_BITS 4
#define EF_NOMINAL_STEP (1u << EF_POSITION_BITS)

typedef struct {
    int64_t re, im;
} ef_wide;

typedef int32_t ef_point[EF_CHANNELS]; /* in quarter counts */

static inline ef_wide ef_times_conjugate(ef_complex a, ef_complex b) {
    return (ef_wide){(int64_t)a.re * b.re + (int64_t)a.im * b.im,
                     (int64_t)a.im * b.re - (int64_t)a.re * b.im};
}

static inline ef_complex ef_turned_back(ef_complex a, ef_complex direction) {
    ef_wide turned = ef_times_conjugate(a, direction);
    return (ef_complex){(int32_t)(turned.re >> EF_COSINE_BITS), (int32_t)(turned.im >> EF_COSINE_BITS)};
}

static inline int64_t ef_power(ef_complex a) {
    return ef_times_conjugate(a, a).re;
}

static inline int32_t ef_bit_length(int64_t value) {
    return value ? 64 - __builtin_clzll((uint64_t)(value < 0 ? -value : value)) : 0;
}

/* The same angle at length 2^EF_COSINE_BITS; that of zero is 0. */
ef_complex ef_direction(ef_wide a);

typedef struct {
    int64_t changes[13][2];            /* of voltages and of currents, newest first */
    ef_complex blocks[8][EF_CHANNELS]; /* quarter-cycle phasors, newest first */
    const int16_t *cosine;
    int32_t floor;
    uint32_t quarter, blocks_seen, blocks_until_armed;
} ef_trigger;

/* `floor` is the least change of current that fires it, in 16ths of a count. */
void ef_trigger_start(ef_trigger *trigger, const int16_t *cosine, int32_t floor);

/* Takes the next EF_BLOCK_FRAMES. True means that they end a record's EF_PRE_TRIGGER_FRAMES. It does not fire
 * again before that record is complete. */
bool ef_trigger_block(ef_trigger *trigger, const int16_t *frames, uint32_t stride);

/* The mains period over the nominal one, as a position step: within 3%, and nominal on a dead line. */
uint32_t ef_tracked_step(const int16_t *record, uint32_t stride, const int16_t *cosine);

/* `cycle_points` a tracked cycle: a power of two up to EF_CYCLE_FRAMES. */
void ef_resample(const int16_t *record, uint32_t stride, uint32_t step, uint32_t cycle_points,
                 uint32_t points, ef_point *grid);

/* Writes the mean healthy cycle, and takes it off the grid. */
void ef_superimpose(ef_point *grid, uint32_t cycle_points, uint32_t points, ef_point *healthy);

/* The first disturbed point, from the end of the healthy cycles to the trigger. It needs six cycles. */
uint32_t ef_find_onset(ef_point *superimposed, uint32_t cycle_points);

#endif
