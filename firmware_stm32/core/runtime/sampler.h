/* Follows the ADC round its ring, and notices when samples stop, go missing or wait too long. */
#ifndef EF_SAMPLER_H
#define EF_SAMPLER_H

#include "port.h"

typedef enum { EF_SAMPLER_OK, EF_SAMPLER_STOPPED, EF_SAMPLER_LOST, EF_SAMPLER_LATE } ef_sampler_health;

typedef struct {
    volatile uint16_t *ring;
    uint32_t ring_frames;
    uint32_t deadline_frames; /* the longest allowed backlog; less than the ring */
    uint32_t write_at, read_at, silent_ms;
    volatile uint32_t arrived, taken; /* frames, modulo 2^32 */
} ef_sampler;

/* For app_tick(). */
ef_sampler_health ef_sampler_tick(ef_sampler *sampler);
int16_t ef_sampler_newest(const ef_sampler *sampler, uint32_t channel);

/* For app_process(): up to `most` frames, signed about mid-scale. Returns how many. */
uint32_t ef_sampler_take(ef_sampler *sampler, int16_t *frames, uint32_t most);

#endif
