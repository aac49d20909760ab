/* The cause pipeline: one event's record in, its class out.
 *
 * A record is a stamp frame (the month, the hour and four zeros) and then CAUSE_WAVE_FRAMES frames of
 * va, vb, vc, ia, ib, ic at any scale, with the trigger after the first EF_PRE_TRIGGER_FRAMES of them.
 * After a decision, the pipeline takes the next record.
 */
#ifndef EF_CAUSE_H
#define EF_CAUSE_H

#include "cause_map.h"
#include "cause_net.h"
#include "pipeline.h"

/* The pipeline's arena: the network's, then the front end's scratch. */
#define CAUSE_SCRATCH_OFFSET ((CAUSE_NET_ARENA_BYTES + 7) / 8 * 8)
#define CAUSE_ARENA_BYTES (CAUSE_SCRATCH_OFFSET + sizeof(cause_scratch))

typedef struct {
    uint32_t frames;
    int16_t record[CAUSE_RECORD_FRAMES * EF_CHANNELS];
} cause_state;

typedef struct {
    uint32_t input_hash;  /* of the network's input, so that parity sees the front end too */
    uint16_t onset_frame; /* among the waves */
    uint16_t period;      /* tracked mains period; 32768 is nominal */
    uint16_t confidence;  /* calibrated; CAUSE_CERTAIN is 1 */
    uint8_t label;        /* the likeliest of the model's classes, from 0 */
    uint8_t uncertain;    /* the confidence is too low to name it */
    int8_t logits[CAUSE_MOST_CLASSES];
} cause_decision;

/* The same decision with no state, for a caller that already holds the waves. A month of 0 is unknown. */
void cause_classify(const int16_t *waves, int32_t month, int32_t hour, int8_t *arena,
                    cause_decision *decision);

extern const ef_pipeline cause_pipeline;

#endif
