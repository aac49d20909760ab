/* The arc-fault breaker. docs/breaker.md gives its states, causes and times.
 *
 *   main.c        start-up, the tick's supervision, the main loop's self-tests
 *   protection.c  samples to decisions
 *   trip.c        the latch, the trip output, events and records
 *   panel.c       the button and the LED
 *   injection.c   the sensor's test signal
 *   wire.c        Modbus registers
 */
#ifndef EF_BREAKER_H
#define EF_BREAKER_H

#include "event_log.h"
#include "port.h"
#include "recorder.h"
#include "registers.h"
#include "sampler.h"

/* Written by protection.c, a whole word at a time, and read from every level. */
typedef struct {
    uint32_t decisions, rms_counts, period, vote, parallel, cycles, worst_cycles;
    int32_t score;
} breaker_readings;

/* Written by main.c. */
typedef struct {
    uint32_t uptime_s, uptime_ms, tests_passed;
    bool tested;
    reg_cause test_result;
    reg_boot boot;
} breaker_health;

extern volatile breaker_readings readings;
extern volatile breaker_health health;
extern ef_sampler sampler;
extern ef_event_log event_log;
extern const ef_recorder waveform_recorder, score_recorder;

static inline uint32_t milliamps(uint32_t counts) {
    return (uint32_t)((uint64_t)counts * BREAKER_FULL_SCALE_MA >> 15);
}

bool protection_start(void);
/* Starts the pipeline afresh and then releases the latch, both from app_process(). */
void protection_rearm(void);

/* Restores the latch and drives the trip pin to match. */
void trip_restore(port_boot boot);
/* From any level. The first cause stays until the latch is released. */
void trip(reg_cause cause);
void trip_release(void);
void trip_tick(void);
reg_cause trip_cause(void);
/* The last fault reported since the previous call, even if the latch was already set. */
reg_cause trip_take_fault(void);

static inline bool is_fault(reg_cause cause) {
    return cause >= REG_CAUSE_CODE_CRC;
}

void panel_tick(void);
bool panel_take_press(void);

void injection_begin(void);
bool injection_busy(void);
void injection_tick(void);

bool wire_poll(void);

#endif
