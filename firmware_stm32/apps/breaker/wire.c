/* The breaker's registers. All that a master can write is which record it sees, and the parity channel. */
#include "arc.h"
#include "bench.h"
#include "breaker.h"
#include "identity.h"

#define NOMINAL_PERIOD 32768u

static ef_modbus server;

static reg_state state_for(reg_cause cause) {
    if (cause == REG_CAUSE_NONE)
        return health.tested ? REG_STATE_ARMED : REG_STATE_STARTING;
    return is_fault(cause) ? REG_STATE_FAULT : REG_STATE_TRIPPED;
}

static void read_status(uint32_t offset, uint32_t count, uint16_t *words) {
    reg_cause cause = trip_cause();
    uint32_t period = readings.period;
    reg_status status = {
        .state = (uint16_t)state_for(cause),
        .cause = (uint16_t)cause,
        .current_ma = reg_u32_of(milliamps(readings.rms_counts)),
        .mains_millihz = reg_u32_of(period ? 1000u * ARC_MAINS_HZ * NOMINAL_PERIOD / period : 0),
        .score = (int16_t)readings.score,
        .vote = (uint16_t)readings.vote,
        .vote_full = ARC_VOTE_FULL,
        .parallel = (uint16_t)readings.parallel,
        .decisions = reg_u32_of(readings.decisions),
        .cycles = reg_u32_of(readings.cycles),
        .worst_cycles = reg_u32_of(readings.worst_cycles),
        .uptime_s = reg_u32_of(health.uptime_s),
        .boot = (uint16_t)health.boot,
        .self_test = (uint16_t)health.test_result,
        .self_tests_passed = reg_u32_of(health.tests_passed),
        .spare_stack_bytes = (uint16_t)port_stack_spare_bytes(),
        .events = reg_u32_of(event_log.total),
        .requests = reg_u32_of(server.requests),
        .bad_frames = reg_u32_of(server.bad_frames),
    };
    ef_modbus_copy(&status, offset, count, words);
}

static void read_events(uint32_t offset, uint32_t count, uint16_t *words) {
    ef_log_read(&event_log, offset, count, words);
}

static void read_record(uint32_t offset, uint32_t count, uint16_t *words) {
    uint16_t event = ef_log_chosen(&event_log);
    ef_record waveform = ef_recorder_find(&waveform_recorder, event);
    ef_record scores = ef_recorder_find(&score_recorder, event);
    reg_record record = {
        .event = event,
        .frames = (uint16_t)(waveform.before + waveform.after),
        .frames_before = (uint16_t)waveform.before,
        .rows = (uint16_t)(scores.before + scores.after),
        .rows_before = (uint16_t)scores.before,
    };
    ef_modbus_copy(&record, offset, count, words);
}

static void read_scores(uint32_t offset, uint32_t count, uint16_t *words) {
    ef_recorder_read(&score_recorder, ef_log_chosen(&event_log), offset, count, words);
}

static void read_waveform(uint32_t offset, uint32_t count, uint16_t *words) {
    ef_recorder_read(&waveform_recorder, ef_log_chosen(&event_log), offset, count, words);
}

static const ef_modbus_block blocks[] = {
    {REG_IDENTITY_SPAN, ef_identity_read, 0},
    {REG_MODELS_SPAN, ef_models_read, 0},
    {REG_STATUS_SPAN, read_status, 0},
    {REG_EVENTS_SPAN, read_events, 0},
    {REG_RECORD_SPAN, read_record, ef_log_choose},
    {REG_SCORES_SPAN, read_scores, 0},
    {REG_PARITY_SPAN, ef_parity_read, ef_parity_start},
    {REG_FEED_SPAN, 0, ef_parity_feed},
    {REG_WAVEFORM_SPAN, read_waveform, 0},
};
static ef_modbus server = {
    .blocks = blocks, .block_count = sizeof blocks / sizeof blocks[0], .address = EF_MODBUS_ADDRESS};

bool wire_poll(void) {
    return ef_modbus_poll(&server);
}
