#include "bench.h"
#include "breaker.h"
#include "identity.h"

#define MAIN_LOOP_LIMIT_MS 40u /* under the watchdog's time, so that the trip comes before the reset */
#define SELFTEST_EVERY_MS 1000u
#define INJECTION_EVERY_S 60u
#define WATCH_MS 20u /* a test lasts at least this long, so that any standing fault is reported within it */

volatile breaker_health health;
static volatile uint32_t ticks, polled_at;
static bool on_crystal;

static struct {
    bool running, releases_latch;
    ef_selftest_result result;
    uint32_t began_at, injected_at_s;
} test;

static void begin_test(bool with_injection) {
    ef_selftest_restart(&ef_bench_selftest);
    trip_take_fault();
    test.running = true;
    test.result = EF_SELFTEST_RUNNING;
    test.began_at = ticks;
    if (with_injection) {
        injection_begin();
        test.injected_at_s = health.uptime_s;
    }
}

static void step_test(void) {
    static const reg_cause causes[] = {
        [EF_SELFTEST_LOW_STACK] = REG_CAUSE_STACK,
        [EF_SELFTEST_BAD_CODE] = REG_CAUSE_CODE_CRC,
        [EF_SELFTEST_WRONG_ANSWER] = REG_CAUSE_KNOWN_ANSWER,
    };
    test.result = ef_selftest_step(&ef_bench_selftest);
    if (causes[test.result] != REG_CAUSE_NONE)
        trip(causes[test.result]);
}

static void finish_test(void) {
    if (!on_crystal)
        trip(REG_CAUSE_CLOCK);
    health.test_result = trip_take_fault();
    health.tested = true;
    if (health.test_result == REG_CAUSE_NONE) {
        health.tests_passed++;
        if (test.releases_latch)
            protection_rearm();
    }
    test.running = test.releases_latch = false;
}

/* True if it did some work. */
static bool run_tests(void) {
    if (panel_take_press()) {
        begin_test(true);
        test.releases_latch = trip_cause() != REG_CAUSE_NONE;
    } else if (!test.running) {
        if (ticks - test.began_at < SELFTEST_EVERY_MS)
            return false;
        begin_test(health.uptime_s - test.injected_at_s >= INJECTION_EVERY_S);
    } else if (test.result == EF_SELFTEST_RUNNING) {
        step_test();
    } else if (injection_busy() || ticks - test.began_at < WATCH_MS) {
        return false;
    } else {
        finish_test();
    }
    return true;
}

void app_start(void) {
    port_boot boot = port_wake();
    trip_restore(boot);
    health.boot = ef_boot_code(boot);
    on_crystal = port_start();
    if (!on_crystal)
        trip(REG_CAUSE_CLOCK);
    /* Sampling starts at once: the first test is over before the first decision is due. */
    begin_test(true);
    if (!protection_start())
        trip(REG_CAUSE_ADC_STOPPED);
}

void app_tick(void) {
    static const reg_cause causes[] = {
        [EF_SAMPLER_STOPPED] = REG_CAUSE_ADC_STOPPED,
        [EF_SAMPLER_LOST] = REG_CAUSE_SAMPLES_LOST,
        [EF_SAMPLER_LATE] = REG_CAUSE_DEADLINE,
    };
    ticks++;
    if (++health.uptime_ms == 1000) {
        health.uptime_ms = 0;
        health.uptime_s++;
    }
    ef_sampler_health sampling = ef_sampler_tick(&sampler);
    if (sampling != EF_SAMPLER_OK)
        trip(causes[sampling]);
    if (ticks - polled_at > MAIN_LOOP_LIMIT_MS)
        trip(REG_CAUSE_MAIN_LOOP);
    injection_tick();
    panel_tick();
    trip_tick();
    port_request_process();
}

bool app_poll(void) {
    /* The watchdog is fed only while both the main loop and the tick, which watches all else, are alive. */
    if (polled_at != ticks) {
        polled_at = ticks;
        port_feed_watchdog();
    }
    bool tested = run_tests();
    return wire_poll() || tested;
}

void app_crash(port_crash reason) {
    trip(reason == PORT_CRASH_STACK   ? REG_CAUSE_STACK
         : reason == PORT_CRASH_CLOCK ? REG_CAUSE_CLOCK
                                      : REG_CAUSE_CPU_FAULT);
}
