/* The feeder terminal unit. docs/terminal-unit.md says what it records and reports.
 *
 *   main.c         start-up, the checks, the main loop
 *   acquisition.c  samples to the history and the trigger
 *   calendar.c     the clock
 *   metering.c     RMS values and the mains frequency
 *   events.c       triggers to decisions, events and records
 *   indicator.c    the fault indicator
 *   wire.c         Modbus registers
 *
 * Only acquisition runs in app_process(). The models run in the main loop, so they never hold up sampling or
 * the serial port, and they take turns in one arena with the self-test and the parity channel.
 */
#ifndef EF_FTU_H
#define EF_FTU_H

#include "disturbance.h"
#include "event_log.h"
#include "port.h"
#include "recorder.h"
#include "registers.h"
#include "sampler.h"

#define MICROSECONDS 1000000u

typedef struct {
    uint32_t uptime_s, uptime_ms, tests_passed;
    bool tested;
    reg_boot boot;
} ftu_health;

/* A frame's place in time. Frames count from the reset. */
typedef struct {
    uint64_t frame;
    uint64_t time_us; /* 0 if the clock was not set */
    uint32_t clock_age_s;
} ftu_moment;

/* Over some cycles. */
typedef struct {
    uint32_t volts[3], milliamps[3];
} ftu_rms;

typedef struct {
    ftu_rms rms;
    uint32_t mains_millihz;
} ftu_readings;

typedef struct {
    uint32_t triggers, faults, worst_cycles;
} ftu_counts;

extern volatile ftu_health health;
extern ftu_readings readings;
extern ftu_counts counts;
extern ef_sampler sampler;
extern ef_event_log event_log;
extern const ef_recorder recorder;

/* From any level. */
void check_report(reg_check check, bool failing);
/* The first that is failing now. */
reg_check check_failing(void);

bool acquisition_start(void);
uint64_t acquisition_frames(void);
/* False, and nothing is copied, unless the history holds them all. */
bool acquisition_copy(uint64_t first_frame, uint32_t count, int16_t *frames);
/* The oldest trigger that is waiting, if the frame of it is no later than `latest`. */
bool acquisition_take_trigger(uint64_t latest, uint64_t *frame);

void calendar_set(uint64_t time_us);
void calendar_forget(void);
ftu_moment calendar_moment(uint64_t frame);
/* False if the clock is not set, or the time is before the reset. */
bool calendar_frame(uint64_t time_us, uint64_t *frame);
/* From 1; 0 for a time of 0. */
int32_t calendar_month(uint64_t time_us);
int32_t calendar_hour(uint64_t time_us);

static inline uint64_t time_from(reg_u32 seconds, reg_u32 microseconds) {
    return (uint64_t)reg_u32_value(seconds) * MICROSECONDS + reg_u32_value(microseconds);
}

static inline reg_u32 seconds_of(uint64_t time_us) {
    return reg_u32_of((uint32_t)(time_us / MICROSECONDS));
}

static inline reg_u32 microseconds_of(uint64_t time_us) {
    return reg_u32_of((uint32_t)(time_us % MICROSECONDS));
}

ftu_rms metering_rms(const int16_t *frames, uint32_t count);
bool metering_poll(void);

void events_open(bool keep_records);
void events_log_check(reg_check check);
bool events_poll(void);
void events_keep(uint64_t time_us);
reg_keep events_kept(void);
/* Age 0 is the newest. All zeros if there is none. */
reg_disturbances events_disturbance(uint32_t age);

void indicator_restore(bool keep);
void indicator_set(bool lit);
bool indicator_is_lit(void);
void indicator_tick(void);

bool wire_poll(void);

#endif
