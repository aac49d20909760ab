#include "sampler.h"

#define STOPPED_AFTER_MS 5u

static int16_t centred(uint16_t code) {
    return (int16_t)(code - 32768);
}

ef_sampler_health ef_sampler_tick(ef_sampler *sampler) {
    uint32_t position = port_sampling_position();
    uint32_t fresh = (position + sampler->ring_frames - sampler->write_at) % sampler->ring_frames;
    sampler->write_at = position;
    sampler->arrived += fresh;
    sampler->silent_ms = fresh ? 0 : sampler->silent_ms + (sampler->silent_ms < STOPPED_AFTER_MS);
    if (port_sampling_lost())
        return EF_SAMPLER_LOST;
    if (sampler->silent_ms == STOPPED_AFTER_MS)
        return EF_SAMPLER_STOPPED;
    return sampler->arrived - sampler->taken > sampler->deadline_frames ? EF_SAMPLER_LATE : EF_SAMPLER_OK;
}

int16_t ef_sampler_newest(const ef_sampler *sampler, uint32_t channel) {
    uint32_t frame = (sampler->write_at + sampler->ring_frames - 1) % sampler->ring_frames;
    return centred(sampler->ring[frame * PORT_CHANNELS + channel]);
}

uint32_t ef_sampler_take(ef_sampler *sampler, int16_t *frames, uint32_t most) {
    uint32_t count = sampler->arrived - sampler->taken, to_end = sampler->ring_frames - sampler->read_at;
    count = count < most ? count : most;
    count = count < to_end ? count : to_end;
    const volatile uint16_t *codes = sampler->ring + sampler->read_at * PORT_CHANNELS;
    for (uint32_t i = 0; i < count * PORT_CHANNELS; i++)
        frames[i] = centred(codes[i]);
    sampler->read_at = count == to_end ? 0 : sampler->read_at + count;
    sampler->taken += count;
    return count;
}
