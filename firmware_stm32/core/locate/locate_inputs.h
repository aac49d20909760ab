/* The network's int8 inputs. Twin of edgefault/reference/locate/inputs.py, which says what they are. */
#ifndef EF_LOCATE_INPUTS_H
#define EF_LOCATE_INPUTS_H

#include "locate_front.h"

typedef struct {
    locate_meter meters[LOCATE_METERS];
} locate_scratch;

/* What the decision needs besides the network's outputs. */
typedef struct {
    uint8_t lead, first_phase, cleared, complete, healthy_before, clipped;
} locate_seen;

/* The paper size has no `phasors`. */
void locate_make_inputs(const int16_t *record, locate_scratch *scratch, int8_t *waves, int8_t *phasors,
                        locate_seen *seen);

#endif
