/* What every task looks like from outside: ADC samples in, decisions out.
 *
 * A pipeline keeps nothing in statics, so several can run at once, each on its own state and arena (both
 * 8-byte aligned). Samples are signed, with zero at the ADC's mid-scale; a frame is one sample per channel.
 */
#ifndef EF_PIPELINE_H
#define EF_PIPELINE_H

#include <stdint.h>

typedef struct {
    uint32_t state_bytes;
    uint32_t arena_bytes;
    uint32_t channels;
    uint32_t decision_bytes;
    void (*reset)(void *state);
    /* Frames still to feed before the next decision; 0 when one is due. */
    uint32_t (*needed)(const void *state);
    /* Takes at most needed() frames. */
    void (*feed)(void *state, const int16_t *frames, uint32_t count);
    /* Call once each time needed() reaches 0. */
    void (*decide)(void *state, int8_t *arena, void *decision);
} ef_pipeline;

#endif
