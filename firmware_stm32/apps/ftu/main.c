#include "bench.h"
#include "ftu.h"
#include "identity.h"

#define SELFTEST_EVERY_S 10u
#define LEAST_UPTIME_S 60u /* before a restart, so that a standing fault leaves the unit within reach */

volatile ftu_health health;
static volatile uint32_t ticks, failing, ever_failed; /* the last two have a bit for each reg_check */
static uint32_t polled_at, logged, next_test_s;

void check_report(reg_check check, bool is_failing) {
    uint32_t key = port_lock();
    failing = (failing & ~(1u << check)) | (uint32_t)is_failing << check;
    ever_failed |= failing;
    port_unlock(key);
}

reg_check check_failing(void) {
    uint32_t bits = failing;
    return bits ? (reg_check)__builtin_ctz(bits) : REG_CHECK_NONE;
}

/* Each once after a reset, so that one which comes and goes cannot fill the log. */
static bool log_checks(void) {
    uint32_t fresh = ever_failed & ~logged;
    if (!fresh)
        return false;
    reg_check check = (reg_check)__builtin_ctz(fresh);
    logged |= 1u << check;
    events_log_check(check);
    return true;
}

static bool run_tests(void) {
    if (health.uptime_s < next_test_s)
        return false;
    ef_selftest_result result = ef_selftest_step(&ef_bench_selftest);
    if (result == EF_SELFTEST_RUNNING)
        return true;
    check_report(REG_CHECK_CODE_CRC, result == EF_SELFTEST_BAD_CODE);
    check_report(REG_CHECK_KNOWN_ANSWER, result == EF_SELFTEST_WRONG_ANSWER);
    check_report(REG_CHECK_STACK, result == EF_SELFTEST_LOW_STACK);
    health.tests_passed += result == EF_SELFTEST_PASSED;
    health.tested = true;
    ef_selftest_restart(&ef_bench_selftest);
    next_test_s = health.uptime_s + SELFTEST_EVERY_S;
    return true;
}

void app_start(void) {
    port_boot boot = port_wake();
    health.boot = ef_boot_code(boot);
    indicator_restore(boot != PORT_BOOT_POWER_ON);
    events_open(boot != PORT_BOOT_POWER_ON);
    if (boot == PORT_BOOT_WATCHDOG)
        events_log_check(REG_CHECK_WATCHDOG);
    check_report(REG_CHECK_CLOCK, !port_start());
    check_report(REG_CHECK_ADC_STOPPED, !acquisition_start());
}

void app_tick(void) {
    ticks++;
    if (++health.uptime_ms == 1000) {
        health.uptime_ms = 0;
        health.uptime_s++;
    }
    ef_sampler_health sampling = ef_sampler_tick(&sampler);
    if (sampling != EF_SAMPLER_OK) {
        check_report(sampling == EF_SAMPLER_STOPPED ? REG_CHECK_ADC_STOPPED : REG_CHECK_SAMPLES_LOST, true);
        calendar_forget(); /* it counts frames */
    }
    indicator_tick();
    port_drive(PORT_LED, failing ? health.uptime_ms % 200 < 100 : health.tested && health.uptime_ms < 50);
    port_request_process();
}

/* After a lost conversion the channels may be out of order in the ring, and only a fresh start cures that. */
static bool wants_restart(void) {
    return failing & (1u << REG_CHECK_SAMPLES_LOST | 1u << REG_CHECK_ADC_STOPPED) &&
           health.uptime_s >= LEAST_UPTIME_S && logged == ever_failed;
}

bool app_poll(void) {
    /* The watchdog is fed only while both the main loop and the tick are alive. */
    if (polled_at != ticks && !wants_restart()) {
        polled_at = ticks;
        port_feed_watchdog();
    }
    bool worked = log_checks() || events_poll() || metering_poll() || run_tests();
    return wire_poll() || worked;
}

void app_crash(port_crash reason) {
    events_log_check(reason == PORT_CRASH_STACK   ? REG_CHECK_STACK
                     : reason == PORT_CRASH_CLOCK ? REG_CHECK_CLOCK
                                                  : REG_CHECK_CPU_FAULT);
}
