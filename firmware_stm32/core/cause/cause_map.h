/* A window folded into the network's 2-D map. Twin of edgefault/reference/cause/maps.py. */
#ifndef EF_CAUSE_MAP_H
#define EF_CAUSE_MAP_H

#include "cause_window.h"

/* An eighth of a cycle. "Added" is over the healthy cycle, and a "change" is also new since the last one. */
typedef struct {
    int32_t sums[11]; /* the six magnitudes; residual, added residual voltage and current; the two powers */
    int32_t voltage_change, line_change, current_change, second_change, residual_change;
    int32_t voltage_spikes, current_spikes;
} cause_cell;

typedef struct {
    cause_window window;
    cause_cell cells[CAUSE_CELLS];
} cause_scratch;

/* From scratch->window. A month outside 1 to 12, or an hour outside 0 to 23, says that the time is unknown.
 */
void cause_map_of(cause_scratch *scratch, int32_t month, int32_t hour, int8_t *map);

#endif
