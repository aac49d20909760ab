/* From the network's outputs to a window's score. Twin of edgefault/reference/arc/score.py. */
#ifndef EF_ARC_SCORE_H
#define EF_ARC_SCORE_H

#include <stdint.h>

#include "arc_config.h"

#define ARC_EMBEDDING_VALUES (ARC_BRANCHES * ARC_POINTS)

/* `margin` is the arc logit minus the normal logit. */
int32_t arc_score(int32_t margin, const int8_t *embedding);

#endif
