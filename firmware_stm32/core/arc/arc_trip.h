/* When scores become a trip. Twin of edgefault/reference/arc/trip.py, which gives the reasons. */
#ifndef EF_ARC_TRIP_H
#define EF_ARC_TRIP_H

#include "arc_front.h"

typedef enum { ARC_NONE, ARC_SERIES, ARC_PARALLEL, ARC_WRONG_MAINS } arc_cause;

typedef struct {
    int32_t held_rms, settled_rms, usual_rms; /* in 16ths of a count */
    uint32_t started;
    uint32_t wary; /* decisions left */
    int32_t vote;
    uint8_t pulses[ARC_PARALLEL_SPAN];
    uint32_t next_pulse, parallel;
    arc_cause cause;
} arc_trip;

/* `trip` starts as zeros. */
void arc_trip_update(arc_trip *trip, const arc_front *front, int32_t score, uint32_t rms_counts);

#endif
