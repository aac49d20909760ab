#include "locate.h"

#include <stddef.h>

static const uint16_t type_weights[] = LOCATE_TYPE_WEIGHTS, section_weights[] = LOCATE_SECTION_WEIGHTS;
static const uint8_t phase_masks[] = LOCATE_PHASE_MASKS;

static void reset(void *state) {
    ((locate_state *)state)->frames = 0;
}

static uint32_t needed(const void *state) {
    return EF_RECORD_FRAMES - ((const locate_state *)state)->frames;
}

static void feed(void *state, const int16_t *frames, uint32_t count) {
    locate_state *held = state;
    for (uint32_t at = 0; at < count * LOCATE_CHANNELS; at++) {
        held->record[held->frames * LOCATE_CHANNELS + at] = frames[at];
    }
    held->frames += count;
}

static uint8_t largest(const int8_t *logits, int count) {
    int best = 0;
    for (int at = 1; at < count; at++) {
        best = logits[at] > logits[best] ? at : best;
    }
    return (uint8_t)best;
}

/* A softmax. The weights are by int8 steps below the largest logit, and end with their first zero. */
static uint16_t confidence(const int8_t *logits, int count, int chosen, const uint16_t *weights,
                           size_t bytes) {
    int32_t top = logits[largest(logits, count)], last = (int32_t)(bytes / sizeof *weights) - 1;
    uint32_t total = 0;
    for (int at = 0; at < count; at++) {
        total += weights[ef_clamp(top - logits[at], 0, last)];
    }
    return (uint16_t)((uint32_t)weights[ef_clamp(top - logits[chosen], 0, last)] * LOCATE_CERTAIN / total);
}

static void rank_sections(const int8_t *logits, locate_decision *decision) {
    uint8_t *ranks = decision->sections;
    for (int section = 0; section < LOCATE_SECTIONS; section++) {
        uint8_t moving = (uint8_t)section;
        bool placed = false;
        for (int rank = 0; rank < LOCATE_RANKED; rank++) {
            placed = placed || ranks[rank] == LOCATE_NO_SECTION || logits[section] > logits[ranks[rank]];
            if (placed) {
                uint8_t displaced = ranks[rank];
                ranks[rank] = moving;
                moving = displaced;
            }
        }
    }
    for (int rank = 0; rank < LOCATE_RANKED && rank < LOCATE_SECTIONS; rank++) {
        decision->section_confidences[rank] =
            confidence(logits, LOCATE_SECTIONS, ranks[rank], section_weights, sizeof section_weights);
    }
}

static uint8_t second_stage(int8_t *arena, const locate_seen *seen, locate_decision *decision) {
    if (!seen->complete) {
        return LOCATE_METER_MISSING;
    }
    if (!seen->healthy_before) {
        return LOCATE_NO_HEALTHY_CYCLE;
    }
    rank_sections(locate_net_output(arena, 2), decision);
    if (decision->fit < LOCATE_LEAST_FIT) {
        return LOCATE_MISFIT;
    }
    bool sure =
        decision->confidence >= LOCATE_SURE_ENOUGH && decision->section_confidences[0] >= LOCATE_SURE_ENOUGH;
    return sure ? LOCATE_LOCATED : LOCATE_UNCERTAIN;
}

void locate_decide(const int16_t *record, int8_t *arena, locate_decision *decision) {
    locate_scratch *scratch = (void *)(arena + LOCATE_SCRATCH_OFFSET);
    int8_t *waves = locate_net_input(arena, 0), *phasors = LOCATE_PAPER ? NULL : locate_net_input(arena, 1);
    locate_seen seen;
    locate_make_inputs(record, scratch, waves, phasors, &seen);
    const locate_meter *lead = &scratch->meters[seen.lead];
    *decision = (locate_decision){
        .input_hash = ef_hash(ef_hash(0, waves, LOCATE_WAVES_BYTES), phasors, LOCATE_PHASORS_BYTES),
        .onset_frame = (uint16_t)(lead->onset * (EF_CYCLE_FRAMES / LOCATE_CYCLE_POINTS) * lead->step >>
                                  EF_POSITION_BITS),
        .sections = {LOCATE_NO_SECTION, LOCATE_NO_SECTION, LOCATE_NO_SECTION},
        .lead_meter = seen.lead,
        .cleared = seen.cleared,
        .clipped = seen.clipped,
    };

    locate_net_invoke(arena);
    const int8_t *types = locate_net_output(arena, 0);
    decision->type = largest(types, LOCATE_TYPES);
    decision->confidence = confidence(types, LOCATE_TYPES, decision->type, type_weights, sizeof type_weights);
    decision->phases =
        phase_masks[3 * decision->type + (seen.first_phase + largest(locate_net_output(arena, 1), 3)) % 3];
    decision->fit = *locate_net_output(arena, 3);
    decision->verdict = decision->type ? second_stage(arena, &seen, decision) : LOCATE_NOT_A_FAULT;
}

static void decide(void *state, int8_t *arena, void *decision) {
    locate_decide(((locate_state *)state)->record, arena, decision);
    reset(state);
}

const ef_pipeline locate_pipeline = {
    .state_bytes = sizeof(locate_state),
    .arena_bytes = LOCATE_ARENA_BYTES,
    .channels = LOCATE_CHANNELS,
    .decision_bytes = sizeof(locate_decision),
    .reset = reset,
    .needed = needed,
    .feed = feed,
    .decide = decide,
};
