/* The arc front end's running part: it decimates the current, keeps three cycles of it, counts heavy
 * pulses and tracks the mains period. Twin of edgefault/reference/arc/front.py. */
#ifndef EF_ARC_FRONT_H
#define EF_ARC_FRONT_H

#include "arc_config.h"
#include "dsp.h"

#define ARC_RECENT 16 /* raw samples: a power of two above three times the roughness lag */

extern const int16_t arc_cosine[ARC_FFT_POINTS];

/* The unit phasor that turns a cycle's point back to its start. */
static inline ef_complex arc_turn(uint32_t point) {
    uint32_t angle = point * (ARC_FFT_POINTS / ARC_CYCLE_POINTS);
    return (ef_complex){arc_cosine[angle % ARC_FFT_POINTS],
                        arc_cosine[(angle + ARC_FFT_POINTS / 4) % ARC_FFT_POINTS]};
}

/* The fundamental of one cycle; its size is the amplitude in grid units. */
ef_complex arc_fundamental(const int32_t *cycle);

/* A triangular filter two blocks long, read once a block. */
typedef struct {
    int32_t sum, falling, rising;
} arc_decimator;

/* Half cycles far above any load's current, since the last decision. */
typedef struct {
    uint32_t heavy;
    uint32_t shouldered; /* those that followed a shoulder and a pulse of the other polarity */
} arc_pulses;

typedef struct {
    int16_t level[ARC_RING];
    int16_t roughness[ARC_RING]; /* size of the band just above what level keeps */
    uint32_t head;               /* blocks written, modulo 2^32 */
    uint32_t held;               /* blocks in the rings */
    uint32_t in_block;
    int16_t recent[ARC_RECENT];
    uint32_t recent_head;
    int32_t band;
    arc_decimator level_filter, roughness_filter;
    uint32_t needed, clock_remainder;
    uint32_t quiet;
    int32_t polarity;
    arc_pulses pulses;
    uint16_t periods[ARC_PERIODS_KEPT];
    uint32_t periods_held, next_period;
    uint32_t period;
    int32_t off_mains; /* signed by the direction of the error */
} arc_front;

/* `front` starts as zeros. */
void arc_front_start(arc_front *front);
void arc_front_feed(arc_front *front, const int16_t *samples, uint32_t count);

/* Ends a half cycle: updates the period and schedules the next decision. `grid` is scratch. */
void arc_front_advance(arc_front *front, int32_t *grid);

/* The newest `points` values of a ring, oldest first, at ARC_CYCLE_POINTS to a cycle of `period`. */
void arc_front_resample(const arc_front *front, const int16_t *ring, uint32_t period, int32_t *grid,
                        int32_t points);

#endif
