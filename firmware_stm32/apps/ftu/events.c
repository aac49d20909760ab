/* Load changes fire the trigger far more often than faults do, and must not push faults out of the log. So a
 * disturbance that stage one calls normal is only set aside, in case a master asks for it: it may be a fault
 * that another unit saw better. */
#include "bench.h"
#include "cause.h"
#include "ftu.h"
#include "locate.h"

#define AFTER_FRAMES (CAUSE_WAVE_FRAMES - EF_PRE_TRIGGER_FRAMES)
#define MATCH_FRAMES (2u * EF_CYCLE_FRAMES) /* units trigger up to 1.25 cycles apart, and clocks differ */
#define MATCH_US ((uint64_t)MATCH_FRAMES * MICROSECONDS / PORT_RATE_HZ)
#define MOST_AHEAD_FRAMES (10u * PORT_RATE_HZ)

typedef struct {
    ftu_moment moment; /* of the trigger; frame 0 where there is none */
    reg_check check;
    int16_t waves[CAUSE_WAVE_FRAMES * EF_CHANNELS];
} capture;

typedef char
    decisions_fill_their_registers[sizeof(locate_decision) == sizeof(((reg_events *)0)->locate_decision) &&
                                           sizeof(cause_decision) ==
                                               sizeof(((reg_events *)0)->cause_decision) &&
                                           CAUSE_WAVE_FRAMES == FTU_RECORD_FRAMES
                                       ? 1
                                       : -1];

static ef_log_entry entries[REG_EVENTS_COPIES] PORT_BACKUP_MEMORY;
ef_event_log event_log = {.entries = entries};
static ef_recorder_state recorder_state PORT_RETAINED_MEMORY;
static int16_t records[EF_RECORDER_SLOTS * CAUSE_WAVE_FRAMES * EF_CHANNELS] PORT_RETAINED_MEMORY;
/* Records may overlap, so each comes whole from the history, and none waits for frames after its mark. */
const ef_recorder recorder = {&recorder_state, records, EF_CHANNELS, CAUSE_WAVE_FRAMES, 0};

ftu_counts counts;
static capture current;
static capture set_aside[REG_DISTURBANCES_COPIES] PORT_BULK_MEMORY;
static uint32_t set_aside_total;
static struct {
    uint64_t time_us, frame;
    reg_keep_result result;
    uint16_t event;
} request;

void events_open(bool keep_records) {
    ef_log_open(&event_log);
    ef_recorder_open(&recorder, keep_records);
    ef_recorder_start(&recorder);
}

static reg_events event_at(reg_kind kind, ftu_moment moment, reg_check check) {
    return (reg_events){
        .kind = (uint16_t)kind,
        .check = (uint16_t)check,
        .time_s = seconds_of(moment.time_us),
        .time_us = microseconds_of(moment.time_us),
        .clock_age_s = reg_u32_of(moment.clock_age_s),
        .frames = reg_u32_of((uint32_t)moment.frame),
    };
}

static uint16_t add_to_log(reg_events event) {
    uint32_t key = port_lock();
    uint16_t number = ef_log_add(&event_log, event);
    port_flush_memory();
    port_unlock(key);
    return number;
}

void events_log_check(reg_check check) {
    add_to_log(event_at(REG_KIND_CHECK, calendar_moment(acquisition_frames()), check));
}

static uint16_t log_with_record(reg_events event) {
    ftu_rms rms = metering_rms(current.waves + EF_PRE_TRIGGER_FRAMES * EF_CHANNELS, EF_CYCLE_FRAMES);
    event.ia_ma = reg_u32_of(rms.milliamps[0]);
    event.ib_ma = reg_u32_of(rms.milliamps[1]);
    event.ic_ma = reg_u32_of(rms.milliamps[2]);
    /* A block at a time, since appending holds off sampling. */
    for (uint32_t frame = 0; frame < CAUSE_WAVE_FRAMES; frame += EF_BLOCK_FRAMES)
        ef_recorder_append(&recorder, current.waves + frame * EF_CHANNELS, EF_BLOCK_FRAMES);
    uint16_t number = add_to_log(event);
    ef_recorder_mark(&recorder, number);
    ef_recorder_start(&recorder);
    port_flush_memory();
    return number;
}

static reg_verdict verdict_of(const locate_decision *decision) {
    if (decision->verdict == LOCATE_NOT_A_FAULT)
        return REG_VERDICT_NOT_A_FAULT;
    if (current.check != REG_CHECK_NONE)
        return REG_VERDICT_UNIT_FAULT;
    return FTU_NAMES_SECTIONS ? (reg_verdict)decision->verdict : REG_VERDICT_OTHER_METER;
}

static reg_events analyse(void) {
    reg_events event = event_at(REG_KIND_DISTURBANCE, current.moment, current.check);
    locate_decision place;
    locate_decide(current.waves, ef_bench_selftest.arena, &place);
    ef_modbus_pack(&place, sizeof place, event.locate_decision);
    event.type = place.type;
    event.phases = place.phases;
    event.confidence = place.confidence;
    event.verdict = (uint16_t)verdict_of(&place);
    if (event.verdict == REG_VERDICT_NOT_A_FAULT)
        return event;

    event.kind = REG_KIND_FAULT;
    if (event.verdict == REG_VERDICT_LOCATED) {
        event.section = (uint16_t)(place.sections[0] + 1);
        event.section_confidence = place.section_confidences[0];
    }
    cause_decision cause;
    uint64_t time_us = current.moment.time_us;
    cause_classify(current.waves, calendar_month(time_us), calendar_hour(time_us), ef_bench_selftest.arena,
                   &cause);
    ef_modbus_pack(&cause, sizeof cause, event.cause_decision);
    if (!cause.uncertain && current.check == REG_CHECK_NONE) {
        event.cause = (uint16_t)(cause.label + 1);
        event.cause_confidence = (uint16_t)(cause.confidence * (LOCATE_CERTAIN / CAUSE_CERTAIN));
    }
    return event;
}

static bool cut(uint64_t frame) {
    current.moment = calendar_moment(frame);
    current.check = check_failing();
    return acquisition_copy(frame - EF_PRE_TRIGGER_FRAMES, CAUSE_WAVE_FRAMES, current.waves);
}

static void serve_trigger(uint64_t frame) {
    uint32_t began = port_cycles();
    counts.triggers++;
    if (!cut(frame)) {
        check_report(REG_CHECK_SAMPLES_LOST, true);
        return;
    }
    reg_events event = analyse();
    if (event.kind == REG_KIND_FAULT) {
        counts.faults++;
        indicator_set(true);
    }
    /* A unit that fails a check cannot be trusted to call anything normal. */
    if (event.kind == REG_KIND_FAULT || current.check != REG_CHECK_NONE)
        log_with_record(event);
    else
        set_aside[set_aside_total++ % REG_DISTURBANCES_COPIES] = current;
    uint32_t cycles = port_cycles() - began;
    counts.worst_cycles = cycles > counts.worst_cycles ? cycles : counts.worst_cycles;
}

static const capture *set_aside_at(uint32_t age) {
    return age < set_aside_total ? &set_aside[(set_aside_total - 1 - age) % REG_DISTURBANCES_COPIES] : 0;
}

reg_disturbances events_disturbance(uint32_t age) {
    const capture *held = set_aside_at(age);
    uint64_t time_us = held ? held->moment.time_us : 0;
    return (reg_disturbances){seconds_of(time_us), microseconds_of(time_us)};
}

static bool is_nearer(uint64_t time_us, uint64_t *least_us) {
    uint64_t gap_us = time_us > request.time_us ? time_us - request.time_us : request.time_us - time_us;
    bool nearer = time_us && gap_us < *least_us;
    *least_us = nearer ? gap_us : *least_us;
    return nearer;
}

/* The nearest record, if one is near enough; else a new one from the history. 0 if there is neither. */
static uint16_t keep_requested(void) {
    uint64_t least_us = MATCH_US;
    uint16_t logged = 0;
    for (uint32_t age = 0; age < REG_EVENTS_COPIES; age++) {
        reg_events event = ef_log_get(&event_log, age);
        if (ef_recorder_find(&recorder, event.number).event &&
            is_nearer(time_from(event.time_s, event.time_us), &least_us))
            logged = event.number;
    }
    const capture *nearest = 0;
    for (uint32_t age = 0; age < REG_DISTURBANCES_COPIES && set_aside_at(age); age++)
        if (is_nearer(set_aside_at(age)->moment.time_us, &least_us))
            nearest = set_aside_at(age);
    if (nearest) {
        current = *nearest;
        return log_with_record(analyse());
    }
    if (logged || !cut(request.frame))
        return logged;
    return log_with_record(event_at(REG_KIND_KEPT, current.moment, current.check));
}

void events_keep(uint64_t time_us) {
    request.time_us = time_us;
    request.event = 0;
    request.result = REG_KEEP_RESULT_WAITING;
    /* Frame 0 has no cycles before it, so only a record from before the reset can answer. */
    if (!calendar_frame(time_us, &request.frame))
        request.frame = 0;
    if (request.frame > acquisition_frames() + MOST_AHEAD_FRAMES)
        request.result = REG_KEEP_RESULT_NOT_HELD;
}

reg_keep events_kept(void) {
    return (reg_keep){seconds_of(request.time_us), microseconds_of(request.time_us), (uint16_t)request.result,
                      request.event};
}

bool events_poll(void) {
    uint64_t now = acquisition_frames(), frame;
    if (now >= AFTER_FRAMES && acquisition_take_trigger(now - AFTER_FRAMES, &frame)) {
        serve_trigger(frame);
        return true;
    }
    /* By then, any trigger that is near enough has been served. */
    if (request.result != REG_KEEP_RESULT_WAITING || now < request.frame + MATCH_FRAMES + AFTER_FRAMES)
        return false;
    request.event = keep_requested();
    request.result = request.event ? REG_KEEP_RESULT_KEPT : REG_KEEP_RESULT_NOT_HELD;
    return true;
}
