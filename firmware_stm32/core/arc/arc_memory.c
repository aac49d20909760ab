#include "arc_memory.h"

static int32_t fit_at(ef_complex phasor, uint32_t point) {
    ef_complex turn = arc_turn(point);
    return (int32_t)(((int64_t)phasor.re * turn.re + (int64_t)phasor.im * turn.im) >> EF_COSINE_BITS);
}

static uint32_t phase_of(const int32_t *cycle) {
    ef_complex phasor = arc_fundamental(cycle);
    uint32_t nearest = 0;
    int32_t along = INT32_MIN;
    for (uint32_t point = 0; point < ARC_CYCLE_POINTS; point++) {
        int32_t fit = fit_at(phasor, point);
        if (fit > along) {
            along = fit;
            nearest = point;
        }
    }
    int32_t across = fit_at(phasor, nearest + ARC_CYCLE_POINTS / 4);
    return 256 * nearest + (uint32_t)(across * ARC_PERIOD_PER_RADIAN / (along + 1));
}

static void take_in(arc_memory *memory, const int32_t *cycle, uint32_t phase) {
    memory->seen += memory->seen <= ARC_MEMORY_START;
    int32_t slowness =
        memory->seen <= ARC_MEMORY_START ? 31 - __builtin_clz(memory->seen) : ARC_MEMORY_SLOWNESS;
    const int32_t bits = EF_INTERPOLATED_BITS;
    for (uint32_t point = 0; point < ARC_CYCLE_POINTS; point++) {
        const int32_t *near = cycle - ARC_MEMORY_MARGIN + (point + phase / 256 + 2) % ARC_CYCLE_POINTS;
        int32_t value = ef_cubic(near[0] >> bits, near[1] >> bits, near[2] >> bits, near[3] >> bits,
                                 (int32_t)(phase % 256));
        memory->shape[point] += (value * (1 << ARC_MEMORY_BITS) - memory->shape[point]) >> slowness;
    }
}

static int32_t counts_at(const arc_memory *memory, uint32_t point) {
    return memory->shape[point % ARC_CYCLE_POINTS] >> (ARC_MEMORY_BITS + EF_INTERPOLATED_BITS);
}

void arc_remember(arc_memory *memory, const int32_t *cycle, int32_t *usual) {
    uint32_t phase = phase_of(cycle), back = 0u - phase;
    take_in(memory, cycle, phase);
    for (uint32_t point = 0; point < ARC_CYCLE_POINTS; point++) {
        uint32_t at = point + back / 256;
        usual[point] = ef_cubic(counts_at(memory, at - 1), counts_at(memory, at), counts_at(memory, at + 1),
                                counts_at(memory, at + 2), (int32_t)(back % 256));
    }
}
