#include "arc.h"
#include "breaker.h"
#include "sensor_watch.h"

#define HALF_CYCLE_FRAMES (PORT_RATE_HZ / (2u * ARC_MAINS_HZ))
#define RING_FRAMES (HALF_CYCLE_FRAMES / 4u * 6u) /* an even number, and ticks to spare past the deadline */
#define CHUNK_FRAMES 100u

static volatile uint16_t ring[RING_FRAMES] PORT_DMA_MEMORY;
ef_sampler sampler = {.ring = ring, .ring_frames = RING_FRAMES, .deadline_frames = HALF_CYCLE_FRAMES};
volatile breaker_readings readings;

static arc_state state __attribute__((aligned(8)));
static int8_t arena[ARC_ARENA_BYTES] __attribute__((aligned(8)));
static ef_sensor_watch sensor;
static volatile bool rearm_wanted;
static uint32_t feeding_cycles;

bool protection_start(void) {
    arc_pipeline.reset(&state);
    return port_start_sampling(ring, RING_FRAMES);
}

void protection_rearm(void) {
    rearm_wanted = true;
}

/* False when no sample is waiting. */
static bool feed(void) {
    int16_t frames[CHUNK_FRAMES];
    uint32_t needed = arc_pipeline.needed(&state);
    uint32_t count = ef_sampler_take(&sampler, frames, needed < CHUNK_FRAMES ? needed : CHUNK_FRAMES);
    if (count == 0)
        return false;
    ef_recorder_append(&waveform_recorder, frames, count);
    arc_pipeline.feed(&state, frames, count);
    ef_sensor_health found = ef_sensor_check(&sensor, frames, count);
    if (found != EF_SENSOR_OK)
        trip(found == EF_SENSOR_STUCK ? REG_CAUSE_ADC_STUCK : REG_CAUSE_ADC_RAILED);
    return true;
}

static void decide(void) {
    arc_decision decision;
    arc_pipeline.decide(&state, arena, &decision);
    readings.rms_counts = decision.rms_counts;
    readings.period = decision.period;
    readings.score = decision.score;
    readings.vote = decision.vote;
    readings.parallel = decision.parallel;
    readings.decisions++;
    reg_scores row = {
        .score = decision.score,
        .vote = decision.vote,
        .parallel = decision.parallel,
        .rms_counts = decision.rms_counts,
    };
    ef_recorder_append(&score_recorder, (const int16_t *)&row, 1);
    if (decision.cause != ARC_NONE)
        trip(decision.cause == ARC_PARALLEL      ? REG_CAUSE_PARALLEL_ARC
             : decision.cause == ARC_WRONG_MAINS ? REG_CAUSE_WRONG_MAINS
                                                 : REG_CAUSE_SERIES_ARC);
}

void app_process(void) {
    if (rearm_wanted) {
        rearm_wanted = false;
        arc_pipeline.reset(&state);
        readings.decisions = 0;
        trip_release();
    }
    uint32_t began = port_cycles();
    while (feed()) {
        if (arc_pipeline.needed(&state))
            continue;
        decide();
        uint32_t now = port_cycles();
        readings.cycles = feeding_cycles + (now - began);
        /* The first decision has several cycles of feeding behind it, and as long to do it in. */
        if (readings.decisions > 1 && readings.cycles > readings.worst_cycles)
            readings.worst_cycles = readings.cycles;
        feeding_cycles = 0;
        began = now;
    }
    feeding_cycles += port_cycles() - began;
}
