/* Proves the sensor by driving a 500 Hz square wave into it and finding that wave in the samples.
 *
 * It runs only on a quiet circuit, where the total is too small to count towards a trip. On a loaded one it
 * could pass for an arc, and the load's own current already shows that the sensor is alive. */
#include "breaker.h"

#define BURST_MS 100u /* whole cycles of both 50 and 60 Hz, which therefore cancel */
#define ATTEMPTS 3u   /* a load that switches during one burst must not condemn the sensor */
#define QUIET_MA 800u

static volatile bool busy;
static uint32_t elapsed_ms, failures;
static int32_t correlation;

void injection_begin(void) {
    busy = BREAKER_INJECT_MA != 0;
}

bool injection_busy(void) {
    return busy;
}

static void end_burst(bool again) {
    port_drive(PORT_INJECT, false);
    elapsed_ms = 0;
    correlation = 0;
    failures = again ? failures + 1 : 0;
    busy = again;
}

void injection_tick(void) {
    if (!busy)
        return;
    if (milliamps(readings.rms_counts) >= QUIET_MA) {
        end_burst(false);
        return;
    }
    /* The newest sample has had a millisecond to follow the level that the last tick set. */
    if (elapsed_ms > 0)
        correlation += elapsed_ms % 2 ? ef_sampler_newest(&sampler, 0) : -ef_sampler_newest(&sampler, 0);
    if (elapsed_ms < BURST_MS) {
        port_drive(PORT_INJECT, ++elapsed_ms % 2);
        return;
    }
    uint32_t step_ma = milliamps((uint32_t)(correlation < 0 ? -correlation : correlation) / (BURST_MS / 2));
    bool found = 3 * step_ma + 1 > 2 * BREAKER_INJECT_MA && 2 * step_ma <= 3 * BREAKER_INJECT_MA;
    if (!found && failures + 1 == ATTEMPTS)
        trip(REG_CAUSE_SENSOR);
    end_burst(!found && failures + 1 < ATTEMPTS);
}
