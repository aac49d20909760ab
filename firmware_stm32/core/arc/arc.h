/* The arc pipeline: line current in, a decision every half cycle out. */
#ifndef EF_ARC_H
#define EF_ARC_H

#include "arc_config.h"
#include "arc_inputs.h"
#include "arc_net.h"
#include "arc_score.h"
#include "arc_trip.h"
#include "pipeline.h"

/* The pipeline's arena: the network's, then the front end's scratch. */
#define ARC_SCRATCH_OFFSET ((ARC_NET_ARENA_BYTES + 7) / 8 * 8)
#define ARC_ARENA_BYTES (ARC_SCRATCH_OFFSET + sizeof(arc_scratch))

typedef struct {
    arc_front front;
    arc_memory memory;
    arc_trip trip;
} arc_state;

typedef struct {
    uint32_t input_hash; /* of the network's inputs, so that parity sees the front end too */
    uint16_t rms_counts; /* over the last cycle */
    uint16_t period;     /* tracked mains period; 32768 is nominal */
    uint16_t vote;       /* series-arc evidence; trips at ARC_VOTE_FULL */
    int16_t score;       /* the logit of an arc, in int8 steps */
    uint8_t flagged;     /* the score is above zero */
    uint8_t parallel;    /* high-current arcing half cycles in the last half second */
    uint8_t off_mains;   /* decisions in a row at another mains frequency */
    uint8_t cause;       /* an arc_cause; stays once set, until reset */
    int8_t embedding[ARC_EMBEDDING_VALUES];
} arc_decision;

extern const ef_pipeline arc_pipeline;

#endif
