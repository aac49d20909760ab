#include "cause.h"

static void choose(const int8_t *logits, cause_decision *decision) {
    static const uint16_t odds[256] = CAUSE_ODDS;
    uint32_t total = 0;
    decision->label = 0;
    for (uint8_t at = 0; at < CAUSE_MOST_CLASSES; at++) {
        decision->logits[at] = at < CAUSE_CLASSES ? logits[at] : 0;
        if (at < CAUSE_CLASSES && logits[at] > logits[decision->label]) {
            decision->label = at;
        }
    }
    for (int at = 0; at < CAUSE_CLASSES; at++) {
        total += odds[logits[decision->label] - logits[at]];
    }
    decision->confidence = (uint16_t)(odds[0] * (uint32_t)CAUSE_CERTAIN / total);
    decision->uncertain = decision->confidence + 1 <= CAUSE_LEAST_CONFIDENCE;
}

void cause_classify(const int16_t *waves, int32_t month, int32_t hour, int8_t *arena,
                    cause_decision *decision) {
    cause_scratch *scratch = (void *)(arena + CAUSE_SCRATCH_OFFSET);
    int8_t *map = cause_net_input(arena, 0);
    cause_window_of(waves, &scratch->window);
    cause_map_of(scratch, month, hour, map);
    decision->input_hash = ef_hash(0, map, CAUSE_MAP_PLACES * CAUSE_MAP_CHANNELS);
    decision->onset_frame = (uint16_t)scratch->window.onset_frame;
    decision->period = (uint16_t)(scratch->window.step >> 1);
    cause_net_invoke(arena);
    choose(cause_net_output(arena, 0), decision);
}

static void reset(void *state) {
    ((cause_state *)state)->frames = 0;
}

static uint32_t needed(const void *state) {
    return CAUSE_RECORD_FRAMES - ((const cause_state *)state)->frames;
}

static void feed(void *state, const int16_t *frames, uint32_t count) {
    cause_state *held = state;
    int16_t *to = held->record + held->frames * EF_CHANNELS;
    for (uint32_t at = 0; at < count * EF_CHANNELS; at++) {
        to[at] = frames[at];
    }
    held->frames += count;
}

static void decide(void *state, int8_t *arena, void *decision) {
    const int16_t *stamp = ((cause_state *)state)->record;
    cause_classify(stamp + EF_CHANNELS, stamp[0], stamp[1], arena, decision);
    reset(state);
}

const ef_pipeline cause_pipeline = {
    .state_bytes = sizeof(cause_state),
    .arena_bytes = CAUSE_ARENA_BYTES,
    .channels = EF_CHANNELS,
    .decision_bytes = sizeof(cause_decision),
    .reset = reset,
    .needed = needed,
    .feed = feed,
    .decide = decide,
};
