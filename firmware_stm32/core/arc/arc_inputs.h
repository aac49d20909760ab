/* The network's three inputs, from the front end's rings. Twin of edgefault/reference/arc/inputs.py. */
#ifndef EF_ARC_INPUTS_H
#define EF_ARC_INPUTS_H

#include "arc_memory.h"

typedef struct {
    int32_t grid[ARC_GRID_POINTS];
    union {
        ef_complex spectrum[ARC_FFT_POINTS];
        struct {
            int32_t roughness[ARC_WINDOW_POINTS], usual[ARC_CYCLE_POINTS];
        } window;
    } work;
} arc_scratch;

typedef struct {
    int8_t *time, *spectrum, *rate;
} arc_inputs;

/* Fills the inputs and returns the last cycle's RMS, in counts. */
uint32_t arc_make_inputs(const arc_front *front, arc_memory *memory, arc_scratch *scratch, arc_inputs inputs);

#endif
