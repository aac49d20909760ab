#include "recorder.h"

#include "port.h"

static uint32_t capacity(const ef_recorder *recorder) {
    return recorder->before + recorder->after;
}

static int16_t *samples_of(const ef_recorder *recorder, uint32_t slot) {
    return recorder->samples + slot * capacity(recorder) * recorder->channels;
}

static uint32_t smaller(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

void ef_recorder_open(const ef_recorder *recorder, bool keep) {
    ef_recorder_state *state = recorder->state;
    uint32_t signature = port_code_region(0)->crc32;
    keep = keep && state->signature == signature && state->live < EF_RECORDER_SLOTS;
    for (uint32_t i = 0; keep && i < EF_RECORDER_SLOTS; i++) {
        const ef_record *slot = &state->slots[i];
        keep = slot->head < capacity(recorder) && slot->before <= recorder->before &&
               slot->after <= recorder->after;
    }
    if (!keep)
        *state = (ef_recorder_state){.signature = signature};
}

void ef_recorder_start(const ef_recorder *recorder) {
    ef_recorder_state *state = recorder->state;
    uint32_t live = state->slots[state->live].event ? (state->live + 1) % EF_RECORDER_SLOTS : state->live;
    state->slots[live] = (ef_record){0};
    state->live = live;
}

void ef_recorder_append(const ef_recorder *recorder, const int16_t *frames, uint32_t count) {
    while (count) {
        uint32_t key = port_lock();
        ef_record *slot = &recorder->state->slots[recorder->state->live];
        uint32_t run = smaller(count, capacity(recorder) - slot->head);
        if (slot->event)
            run = smaller(run, recorder->after - slot->after);
        int16_t *to = samples_of(recorder, recorder->state->live) + slot->head * recorder->channels;
        for (uint32_t i = 0; i < run * recorder->channels; i++)
            to[i] = *frames++;
        count -= run;
        slot->head = (slot->head + run) % capacity(recorder);
        if (!slot->event)
            slot->before = smaller(slot->before + run, recorder->before);
        else if ((slot->after += run) == recorder->after)
            ef_recorder_start(recorder);
        port_unlock(key);
    }
}

void ef_recorder_mark(const ef_recorder *recorder, uint32_t event) {
    ef_record *slot = &recorder->state->slots[recorder->state->live];
    /* An event with nothing to show must not push a real record out. */
    if (!slot->event && slot->before)
        slot->event = event;
}

/* The main loop reads without a lock, which would let a request hold up the protection. Instead it looks
 * again if frames came in meanwhile. */
static uint32_t find_slot(const ef_recorder *recorder, uint32_t event, ef_record *copy) {
    for (uint32_t i = 0; event && i < EF_RECORDER_SLOTS; i++) {
        const volatile ef_record *slot = &recorder->state->slots[i];
        if (slot->event != event)
            continue;
        do {
            copy->after = slot->after;
            copy->head = slot->head;
            copy->before = slot->before;
        } while (copy->after != slot->after);
        copy->event = event;
        return i;
    }
    *copy = (ef_record){0};
    return 0;
}

ef_record ef_recorder_find(const ef_recorder *recorder, uint32_t event) {
    ef_record record;
    find_slot(recorder, event, &record);
    return record;
}

void ef_recorder_read(const ef_recorder *recorder, uint32_t event, uint32_t offset, uint32_t count,
                      uint16_t *words) {
    ef_record record;
    const int16_t *samples = samples_of(recorder, find_slot(recorder, event, &record));
    uint32_t size = capacity(recorder) * recorder->channels;
    uint32_t held = (record.before + record.after) * recorder->channels;
    uint32_t first = record.head * recorder->channels + size - held;
    for (uint32_t i = 0; i < count && offset + i < held; i++)
        words[i] = (uint16_t)samples[(first + offset + i) % size];
}
