/* From one meter's record to its tracked grid and phasors. Twin of edgefault/reference/locate/front.py. */
#ifndef EF_LOCATE_FRONT_H
#define EF_LOCATE_FRONT_H

#include "disturbance.h"
#include "locate_config.h"

#define LOCATE_CHANNELS (LOCATE_METERS * EF_CHANNELS)

typedef struct {
    ef_point healthy[LOCATE_CYCLE_POINTS]; /* the mean cycle before the event */
    ef_point change[LOCATE_GRID_POINTS];   /* the grid less that cycle */
    ef_complex before[EF_CHANNELS];
    uint32_t onset, step;
    int32_t voltage_noise;
    bool present, clipped, dead;
} locate_meter;

typedef struct {
    ef_complex mode[3]; /* alpha; beta, turned to equal alpha in a balanced set; zero */
} locate_modes;

/* One turn in EF_CYCLE_FRAMES steps; it serves ef_trigger_start too. */
extern const int16_t locate_cosine[EF_CYCLE_FRAMES];

/* Sets every meter's step: its own, moved towards the mean of all by as much as its noise explains. */
void locate_pool_steps(const int16_t *record, locate_meter *meters);

/* `record` points at the meter's first channel, in frames of LOCATE_CHANNELS. Its step must be set. */
void locate_measure(const int16_t *record, locate_meter *meter);

void locate_changed(const locate_meter *meter, bool cleared, ef_complex *phasors);

bool locate_has_cleared(const locate_meter *meter);

/* Alpha, beta and zero of three phases, with phase `first` taken as a. */
void locate_clarke(const int32_t *phases, uint32_t first, int32_t *parts);

locate_modes locate_modes_of(const ef_complex *phases, uint32_t first);

static inline int64_t locate_power_of_three(const ef_complex *phases) {
    return ef_power(phases[0]) + ef_power(phases[1]) + ef_power(phases[2]);
}

#endif
