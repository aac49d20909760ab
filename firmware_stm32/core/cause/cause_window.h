/* From a record to ten aligned, normalised cycles. Twin of edgefault/reference/cause/window.py. */
#ifndef EF_CAUSE_WINDOW_H
#define EF_CAUSE_WINDOW_H

#include "cause_config.h"
#include "disturbance.h"

extern const int16_t cause_cosine[EF_CYCLE_FRAMES];

typedef struct {
    ef_point grid[CAUSE_POINTS];
    uint32_t onset_frame, step;
} cause_window;

/* `waves` is CAUSE_WAVE_FRAMES frames, with the trigger after the first EF_PRE_TRIGGER_FRAMES. */
void cause_window_of(const int16_t *waves, cause_window *window);

static inline int32_t cause_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static inline int32_t cause_active_power(const int32_t *point) {
    return (point[0] * point[3] >> 10) + (point[1] * point[4] >> 10) + (point[2] * point[5] >> 10);
}

/* Times the root of 3. */
static inline int32_t cause_reactive_power(const int32_t *point) {
    return ((point[1] - point[2]) * point[3] >> 10) + ((point[2] - point[0]) * point[4] >> 10) +
           ((point[0] - point[1]) * point[5] >> 10);
}

#endif
