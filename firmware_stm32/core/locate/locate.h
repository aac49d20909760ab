/* The locate pipeline: one event's record in, its type, phases and section out.
 *
 * A record is EF_RECORD_FRAMES, cut at each meter's own trigger. A frame has the six channels of each meter
 * in turn, and a meter that is missing gives zeros. After a decision the pipeline takes the next record. The
 * sections mean something only at the meters that the model was trained for.
 */
#ifndef EF_LOCATE_H
#define EF_LOCATE_H

#include "locate_inputs.h"
#include "locate_net.h"
#include "pipeline.h"

/* The pipeline's arena: the network's, then the front end's scratch. */
#define LOCATE_SCRATCH_OFFSET ((LOCATE_NET_ARENA_BYTES + 7) / 8 * 8)
#define LOCATE_ARENA_BYTES (LOCATE_SCRATCH_OFFSET + sizeof(locate_scratch))

typedef struct {
    uint32_t frames;
    int16_t record[EF_RECORD_FRAMES * LOCATE_CHANNELS];
} locate_state;

/* Confidences are out of LOCATE_CERTAIN. */
typedef struct {
    uint32_t input_hash; /* of the network's inputs, so that parity sees the front end too */
    uint16_t confidence; /* of the type */
    uint16_t section_confidences[LOCATE_RANKED];
    uint16_t onset_frame;            /* in the lead meter's record */
    uint8_t sections[LOCATE_RANKED]; /* from 0, likeliest first, or LOCATE_NO_SECTION */
    uint8_t
        type; /* normal, line to ground, line to line, open conductor, two phases to ground, three-phase */
    uint8_t phases;     /* bit 0 is phase a */
    uint8_t verdict;    /* only at LOCATE_LOCATED is the first section an answer; else it says why not */
    uint8_t lead_meter; /* whose current changed most */
    uint8_t cleared;    /* within two cycles */
    uint8_t clipped;
    int8_t fit; /* how well the records suit the model's feeder; below LOCATE_LEAST_FIT they do not */
} locate_decision;

/* The same decision on a record that the caller holds, with no state. */
void locate_decide(const int16_t *record, int8_t *arena, locate_decision *decision);

extern const ef_pipeline locate_pipeline;

#endif
