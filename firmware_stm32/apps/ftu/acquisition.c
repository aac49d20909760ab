#include "ftu.h"
#include "locate.h"
#include "sensor_watch.h"

#define RING_FRAMES EF_CYCLE_FRAMES
#define MOST_WAITING 16u                   /* more than can fire within a record and the watchdog's time */
#define COPY_MARGIN_FRAMES EF_CYCLE_FRAMES /* sampling goes on during a copy */

typedef char history_holds_whole_blocks[FTU_HISTORY_FRAMES % EF_BLOCK_FRAMES == 0 ? 1 : -1];

static volatile uint16_t ring[RING_FRAMES * EF_CHANNELS] PORT_DMA_MEMORY;
ef_sampler sampler = {.ring = ring, .ring_frames = RING_FRAMES, .deadline_frames = RING_FRAMES / 2u};

static int16_t history[FTU_HISTORY_FRAMES * EF_CHANNELS] PORT_BULK_MEMORY;
static uint32_t head;
static volatile uint64_t frames_taken;
static ef_trigger trigger;
static ef_sensor_watch sensors[EF_CHANNELS];
static volatile uint64_t waiting[MOST_WAITING];
static volatile uint32_t fired, served;

bool acquisition_start(void) {
    ef_trigger_start(&trigger, locate_cosine, LOCATE_TRIGGER_FLOOR);
    return port_start_sampling(ring, RING_FRAMES);
}

static void watch_sensors(const int16_t *frames, uint32_t count) {
    bool stuck = false, railed = false;
    for (uint32_t channel = 0; channel < EF_CHANNELS; channel++) {
        ef_sensor_health found = ef_sensor_check(&sensors[channel], frames + channel, count);
        stuck |= found == EF_SENSOR_STUCK;
        railed |= found == EF_SENSOR_RAILED;
    }
    check_report(REG_CHECK_ADC_STUCK, stuck);
    check_report(REG_CHECK_ADC_RAILED, railed);
}

/* The front ends expect the nominal voltage at EF_NOMINAL_COUNTS, whatever the VT. */
static void scale_voltages(int16_t *frames, uint32_t count) {
    for (; count; count--, frames += EF_CHANNELS) {
        for (uint32_t phase = 0; phase < 3; phase++) {
            int32_t scaled =
                (frames[phase] * (int32_t)FTU_VOLTAGE_GAIN + (1 << (FTU_GAIN_BITS - 1))) >> FTU_GAIN_BITS;
            frames[phase] = (int16_t)ef_clamp(scaled, INT16_MIN, INT16_MAX);
        }
    }
}

void app_process(void) {
    for (;;) {
        int16_t *frames = history + head * EF_CHANNELS;
        uint32_t count = ef_sampler_take(&sampler, frames, EF_BLOCK_FRAMES - head % EF_BLOCK_FRAMES);
        if (count == 0)
            return;
        watch_sensors(frames, count);
        scale_voltages(frames, count);
        head += count;
        frames_taken += count;
        if (head % EF_BLOCK_FRAMES == 0 &&
            ef_trigger_block(&trigger, history + (head - EF_BLOCK_FRAMES) * EF_CHANNELS, EF_CHANNELS)) {
            waiting[fired % MOST_WAITING] = frames_taken;
            fired++;
        }
        head %= FTU_HISTORY_FRAMES;
    }
}

uint64_t acquisition_frames(void) {
    uint32_t key = port_lock();
    uint64_t frames = frames_taken;
    port_unlock(key);
    return frames;
}

bool acquisition_copy(uint64_t first_frame, uint32_t count, int16_t *frames) {
    uint64_t now = acquisition_frames();
    if (first_frame > now || now - first_frame < count ||
        now - first_frame > FTU_HISTORY_FRAMES - COPY_MARGIN_FRAMES)
        return false;
    uint32_t at = (uint32_t)(first_frame % FTU_HISTORY_FRAMES) * EF_CHANNELS;
    for (uint32_t i = 0; i < count * EF_CHANNELS; i++) {
        frames[i] = history[at++];
        at = at == FTU_HISTORY_FRAMES * EF_CHANNELS ? 0 : at;
    }
    return true;
}

bool acquisition_take_trigger(uint64_t latest, uint64_t *frame) {
    if (served == fired || waiting[served % MOST_WAITING] > latest)
        return false;
    *frame = waiting[served % MOST_WAITING];
    served++;
    return true;
}
