/* The terminal unit's registers. */
#include "bench.h"
#include "ftu.h"
#include "identity.h"

#define EARLIEST_S 946684800u /* 2000: anything earlier comes from a master that has lost its own time */
#define TIME_REGISTERS 4u
#define DISTURBANCE_REGISTERS (sizeof(reg_disturbances) / sizeof(uint16_t))

static ef_modbus server;

static void read_site(uint32_t offset, uint32_t count, uint16_t *words) {
    static const uint16_t site[] = FTU_SITE_WORDS;
    ef_modbus_copy(site, offset, count, words);
}

static void read_names(uint32_t offset, uint32_t count, uint16_t *words) {
    static const uint16_t names[] = FTU_NAMES_WORDS;
    for (uint32_t i = 0; i < count && offset + i < sizeof names / sizeof names[0]; i++)
        words[i] = names[offset + i];
}

static void read_status(uint32_t offset, uint32_t count, uint16_t *words) {
    reg_check check = check_failing();
    uint32_t events = event_log.total;
    reg_status status = {
        .state = check != REG_CHECK_NONE ? REG_STATE_FAULT
                 : health.tested         ? REG_STATE_WATCHING
                                         : REG_STATE_STARTING,
        .check = (uint16_t)check,
        .va_v = reg_u32_of(readings.rms.volts[0]),
        .vb_v = reg_u32_of(readings.rms.volts[1]),
        .vc_v = reg_u32_of(readings.rms.volts[2]),
        .ia_ma = reg_u32_of(readings.rms.milliamps[0]),
        .ib_ma = reg_u32_of(readings.rms.milliamps[1]),
        .ic_ma = reg_u32_of(readings.rms.milliamps[2]),
        .mains_millihz = reg_u32_of(readings.mains_millihz),
        .frames = reg_u32_of((uint32_t)acquisition_frames()),
        .triggers = reg_u32_of(counts.triggers),
        .faults = reg_u32_of(counts.faults),
        .worst_cycles = reg_u32_of(counts.worst_cycles),
        .overwritten = reg_u32_of(events > REG_EVENTS_COPIES ? events - REG_EVENTS_COPIES : 0),
        .uptime_s = reg_u32_of(health.uptime_s),
        .boot = (uint16_t)health.boot,
        .self_tests_passed = reg_u32_of(health.tests_passed),
        .spare_stack_bytes = (uint16_t)port_stack_spare_bytes(),
        .events = reg_u32_of(events),
        .requests = reg_u32_of(server.requests),
        .bad_frames = reg_u32_of(server.bad_frames),
    };
    ef_modbus_copy(&status, offset, count, words);
}

/* 0 unless the request holds one whole, valid time. */
static uint64_t time_written(uint32_t offset, uint32_t count, const uint16_t *words) {
    if (offset != 0 || count != TIME_REGISTERS)
        return 0;
    reg_u32 seconds = {words[0], words[1]}, microseconds = {words[2], words[3]};
    bool valid = reg_u32_value(seconds) >= EARLIEST_S && reg_u32_value(microseconds) < MICROSECONDS;
    return valid ? time_from(seconds, microseconds) : 0;
}

static void read_clock(uint32_t offset, uint32_t count, uint16_t *words) {
    ftu_moment now = calendar_moment(acquisition_frames());
    reg_clock clock = {seconds_of(now.time_us), microseconds_of(now.time_us), reg_u32_of(now.clock_age_s)};
    ef_modbus_copy(&clock, offset, count, words);
}

static bool set_clock(uint32_t offset, uint32_t count, const uint16_t *words) {
    uint64_t time_us = time_written(offset, count, words);
    if (time_us)
        calendar_set(time_us);
    return time_us != 0;
}

static void read_keep(uint32_t offset, uint32_t count, uint16_t *words) {
    reg_keep keep = events_kept();
    ef_modbus_copy(&keep, offset, count, words);
}

static bool keep_moment(uint32_t offset, uint32_t count, const uint16_t *words) {
    uint64_t time_us = time_written(offset, count, words);
    if (time_us)
        events_keep(time_us);
    return time_us != 0;
}

static void read_indicator(uint32_t offset, uint32_t count, uint16_t *words) {
    reg_indicator indicator = {indicator_is_lit()};
    ef_modbus_copy(&indicator, offset, count, words);
}

static bool clear_indicator(uint32_t offset, uint32_t count, const uint16_t *words) {
    if (offset != 0 || count != 1 || words[0] != 0)
        return false;
    indicator_set(false);
    return true;
}

static void read_disturbances(uint32_t offset, uint32_t count, uint16_t *words) {
    for (uint32_t i = 0; i < count; i++) {
        reg_disturbances held = events_disturbance((offset + i) / DISTURBANCE_REGISTERS);
        ef_modbus_copy(&held, (offset + i) % DISTURBANCE_REGISTERS, 1, words + i);
    }
}

static void read_events(uint32_t offset, uint32_t count, uint16_t *words) {
    ef_log_read(&event_log, offset, count, words);
}

static void read_record(uint32_t offset, uint32_t count, uint16_t *words) {
    uint16_t event = ef_log_chosen(&event_log), frames = (uint16_t)ef_recorder_find(&recorder, event).before;
    reg_record record = {event, frames, frames ? EF_PRE_TRIGGER_FRAMES : 0};
    ef_modbus_copy(&record, offset, count, words);
}

static void read_waveform(uint32_t offset, uint32_t count, uint16_t *words) {
    ef_recorder_read(&recorder, ef_log_chosen(&event_log), offset, count, words);
}

static const ef_modbus_block blocks[] = {
    {REG_IDENTITY_SPAN, ef_identity_read, 0},
    {REG_MODELS_SPAN, ef_models_read, 0},
    {REG_STATUS_SPAN, read_status, 0},
    {REG_SITE_SPAN, read_site, 0},
    {REG_CLOCK_SPAN, read_clock, set_clock},
    {REG_KEEP_SPAN, read_keep, keep_moment},
    {REG_INDICATOR_SPAN, read_indicator, clear_indicator},
    {REG_DISTURBANCES_SPAN, read_disturbances, 0},
    {REG_RECORD_SPAN, read_record, ef_log_choose},
    {REG_PARITY_SPAN, ef_parity_read, ef_parity_start},
    {REG_FEED_SPAN, 0, ef_parity_feed},
    {REG_EVENTS_SPAN, read_events, 0},
    {REG_NAMES_SPAN, read_names, 0},
    {REG_WAVEFORM_SPAN, read_waveform, 0},
};
static ef_modbus server = {
    .blocks = blocks, .block_count = sizeof blocks / sizeof blocks[0], .address = EF_MODBUS_ADDRESS};

bool wire_poll(void) {
    return ef_modbus_poll(&server);
}
