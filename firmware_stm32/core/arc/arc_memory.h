/* The current's usual cycle. Twin of edgefault/reference/arc/memory.py, which gives the reasons. */
#ifndef EF_ARC_MEMORY_H
#define EF_ARC_MEMORY_H

#include "arc_front.h"

typedef struct {
    int32_t shape[ARC_CYCLE_POINTS];
    uint32_t seen;
} arc_memory;

/* Takes in a cycle of the grid, which ARC_MEMORY_MARGIN points precede, and gives the usual cycle at its
 * phase. `memory` starts as zeros. */
void arc_remember(arc_memory *memory, const int32_t *cycle, int32_t *usual);

#endif
