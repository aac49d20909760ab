#include "breaker.h"

#define LATCH_SIGNATURE 0xEF1A7C40u
#define PULSE_PERIOD_MS (10u * BREAKER_TRIP_PULSE_MS) /* spares the coil */
#define CURRENT_FLOWS_MA 500u
#define SCORE_COLUMNS (sizeof(reg_scores) / sizeof(int16_t))

static volatile struct {
    uint32_t signature;
    uint32_t cause;        /* with its complement above it: one write sets it, and damage shows */
    uint32_t events_total; /* what the log's total will be once this trip is in it */
} latch PORT_BACKUP_MEMORY;
static ef_log_entry entries[REG_EVENTS_COPIES] PORT_BACKUP_MEMORY;
ef_event_log event_log = {.entries = entries};

static ef_recorder_state waveform_state PORT_RETAINED_MEMORY, score_state PORT_RETAINED_MEMORY;
static int16_t
    waveforms[EF_RECORDER_SLOTS * (BREAKER_FRAMES_BEFORE + BREAKER_FRAMES_AFTER)] PORT_RETAINED_MEMORY;
static int16_t scores[EF_RECORDER_SLOTS * REG_SCORES_COPIES * SCORE_COLUMNS] PORT_RETAINED_MEMORY;
const ef_recorder waveform_recorder = {&waveform_state, waveforms, 1, BREAKER_FRAMES_BEFORE,
                                       BREAKER_FRAMES_AFTER};
const ef_recorder score_recorder = {&score_state, scores, SCORE_COLUMNS,
                                    REG_SCORES_COPIES - BREAKER_DECISIONS_AFTER, BREAKER_DECISIONS_AFTER};

static volatile reg_cause last_fault;
static volatile uint32_t since_pulse_ms;

static uint32_t with_complement(uint32_t cause) {
    return cause | ~cause << 16;
}

reg_cause trip_cause(void) {
    uint32_t word = latch.cause;
    return word == with_complement(word & 0xFFu) ? (reg_cause)(word & 0xFFu) : REG_CAUSE_MEMORY;
}

static void set_latch(reg_cause cause) {
    latch.events_total = event_log.total + 1;
    latch.cause = with_complement(cause);
    port_flush_memory();
}

static void log_trip(reg_cause cause) {
    reg_events event = {
        .cause = (uint16_t)cause,
        .uptime_s = reg_u32_of(health.uptime_s),
        .uptime_ms = (uint16_t)health.uptime_ms,
        .decisions = reg_u32_of(readings.decisions),
        .frames = reg_u32_of(sampler.taken),
        .current_ma = reg_u32_of(milliamps(readings.rms_counts)),
        .score = (int16_t)readings.score,
        .vote = (uint16_t)readings.vote,
        .parallel = (uint16_t)readings.parallel,
    };
    uint16_t number = ef_log_add(&event_log, event);
    ef_recorder_mark(&waveform_recorder, number);
    ef_recorder_mark(&score_recorder, number);
    port_flush_memory();
}

/* A reset may have come between the latch and the log, or the latch may have been set by damage. */
static void log_if_missing(void) {
    if (trip_cause() != REG_CAUSE_NONE && latch.events_total == event_log.total + 1)
        log_trip(trip_cause());
}

void trip(reg_cause cause) {
    uint32_t key = port_lock();
    if (is_fault(cause))
        last_fault = cause;
    if (trip_cause() == REG_CAUSE_NONE) {
        port_drive(PORT_TRIP, true);
        since_pulse_ms = 0;
        set_latch(cause);
        log_trip(cause);
    }
    port_unlock(key);
}

void trip_restore(port_boot boot) {
    bool kept = boot != PORT_BOOT_POWER_ON;
    if (!kept || latch.signature != LATCH_SIGNATURE) {
        latch.cause = with_complement(REG_CAUSE_NONE);
        latch.signature = LATCH_SIGNATURE;
    }
    /* A watchdog reset means that nothing has been watching the circuit. */
    bool unwatched = boot == PORT_BOOT_WATCHDOG;
    port_drive(PORT_TRIP, unwatched || trip_cause() != REG_CAUSE_NONE);

    ef_log_open(&event_log);
    ef_recorder_open(&waveform_recorder, kept);
    ef_recorder_open(&score_recorder, kept);
    if (trip_cause() == REG_CAUSE_NONE)
        set_latch(REG_CAUSE_NONE);
    log_if_missing();
    if (unwatched)
        trip(REG_CAUSE_WATCHDOG);
    ef_recorder_start(&waveform_recorder);
    ef_recorder_start(&score_recorder);
    port_flush_memory();
}

void trip_release(void) {
    uint32_t key = port_lock();
    if (last_fault == REG_CAUSE_NONE) {
        set_latch(REG_CAUSE_NONE);
        port_drive(PORT_TRIP, false);
    }
    port_unlock(key);
}

reg_cause trip_take_fault(void) {
    uint32_t key = port_lock();
    reg_cause fault = last_fault;
    last_fault = REG_CAUSE_NONE;
    port_unlock(key);
    return fault;
}

/* A pulse repeats while the circuit may be live: the mechanism stuck, or was closed again without the button,
 * or the fault is such that the reading of the current cannot be trusted. */
static bool pulse_is_on(reg_cause cause) {
    bool may_be_live =
        is_fault(cause) || is_fault(health.test_result) || milliamps(readings.rms_counts) >= CURRENT_FLOWS_MA;
    if (since_pulse_ms + 1 <= PULSE_PERIOD_MS)
        since_pulse_ms++;
    if (since_pulse_ms == PULSE_PERIOD_MS && may_be_live)
        since_pulse_ms = 1;
    return since_pulse_ms <= BREAKER_TRIP_PULSE_MS;
}

/* The pin is written at every tick, so that interference cannot leave it at the wrong level. */
void trip_tick(void) {
    reg_cause cause = trip_cause();
    port_drive(PORT_TRIP, cause != REG_CAUSE_NONE && (BREAKER_TRIP_PULSE_MS == 0 || pulse_is_on(cause)));
    log_if_missing();
}
