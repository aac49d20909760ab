/* Keeps the frames around each event, in memory that outlives a reset.
 *
 * One slot is a live ring. An event marks it; once the frames after the event are in, the next slot takes
 * over, so nothing is ever copied and the oldest record gives way. */
#ifndef EF_RECORDER_H
#define EF_RECORDER_H

#include <stdbool.h>
#include <stdint.h>

#include "settings.h" /* for EF_RECORDER_SLOTS */

typedef struct {
    uint32_t event;         /* 0 until marked */
    uint32_t head;          /* where the next frame goes */
    uint32_t before, after; /* frames held on each side of the event */
} ef_record;

typedef struct {
    uint32_t signature, live;
    ef_record slots[EF_RECORDER_SLOTS];
} ef_recorder_state;

typedef struct {
    ef_recorder_state *state;
    int16_t *samples; /* EF_RECORDER_SLOTS * (before + after) * channels of them */
    uint32_t channels, before, after;
} ef_recorder;

/* Keeps what the memory holds only if `keep`, and only if this same firmware wrote it. */
void ef_recorder_open(const ef_recorder *recorder, bool keep);
/* Starts a fresh ring. Between open() and this, mark() claims the frames from before the reset. */
void ef_recorder_start(const ef_recorder *recorder);
void ef_recorder_append(const ef_recorder *recorder, const int16_t *frames, uint32_t count);
/* Ignored while an earlier event is still being recorded. Call it under port_lock(). */
void ef_recorder_mark(const ef_recorder *recorder, uint32_t event);

/* A copy of the event's header, all zeros if there is none. */
ef_record ef_recorder_find(const ef_recorder *recorder, uint32_t event);
/* Copies samples from `offset` in the event's record, and leaves the words past its end alone. */
void ef_recorder_read(const ef_recorder *recorder, uint32_t event, uint32_t offset, uint32_t count,
                      uint16_t *words);

#endif
