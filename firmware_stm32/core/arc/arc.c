#include "arc.h"

const int16_t arc_cosine[ARC_FFT_POINTS] = ARC_COSINE;

static void reset(void *state) {
    for (uint32_t at = 0; at < sizeof(arc_state); at++) {
        ((uint8_t *)state)[at] = 0;
    }
    arc_front_start(&((arc_state *)state)->front);
}

static uint32_t needed(const void *state) {
    return ((const arc_state *)state)->front.needed;
}

static void feed(void *state, const int16_t *frames, uint32_t count) {
    arc_front_feed(&((arc_state *)state)->front, frames, count);
}

static void run_network(int8_t *arena, arc_inputs inputs, arc_decision *decision) {
    uint32_t hash = ef_hash(0, inputs.time, ARC_TIME_BYTES);
    hash = ef_hash(hash, inputs.spectrum, ARC_SPECTRUM_BINS);
    decision->input_hash = ef_hash(hash, inputs.rate, ARC_RATE_BYTES);
    arc_net_invoke(arena);
    int8_t *embedding = decision->embedding;
    for (int branch = 1; branch <= ARC_BRANCHES; branch++) {
        const int8_t *values = arc_net_output(arena, branch);
        for (int at = 0; at < ARC_POINTS; at++) {
            *embedding++ = values[at];
        }
    }
    const int8_t *logits = arc_net_output(arena, 0);
    decision->score = (int16_t)arc_score(logits[1] - logits[0], decision->embedding);
    decision->flagged = decision->score > 0;
}

static void decide(void *state, int8_t *arena, void *result) {
    arc_front *front = &((arc_state *)state)->front;
    arc_memory *memory = &((arc_state *)state)->memory;
    arc_trip *trip = &((arc_state *)state)->trip;
    arc_decision *decision = result;
    arc_scratch *scratch = (void *)(arena + ARC_SCRATCH_OFFSET);
    arc_inputs inputs = {arc_net_input(arena, 0), arc_net_input(arena, 1), arc_net_input(arena, 2)};

    arc_front_advance(front, scratch->grid);
    decision->rms_counts = (uint16_t)arc_make_inputs(front, memory, scratch, inputs);
    run_network(arena, inputs, decision);
    arc_trip_update(trip, front, decision->score, decision->rms_counts);
    front->pulses = (arc_pulses){0, 0};

    decision->period = (uint16_t)front->period;
    decision->vote = (uint16_t)trip->vote;
    decision->parallel = (uint8_t)trip->parallel;
    decision->off_mains = (uint8_t)ef_abs(front->off_mains);
    decision->cause = (uint8_t)trip->cause;
}

const ef_pipeline arc_pipeline = {
    .state_bytes = sizeof(arc_state),
    .arena_bytes = ARC_ARENA_BYTES,
    .channels = 1,
    .decision_bytes = sizeof(arc_decision),
    .reset = reset,
    .needed = needed,
    .feed = feed,
    .decide = decide,
};
