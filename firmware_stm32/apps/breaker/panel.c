#include "breaker.h"

#define DEBOUNCE_MS 30u
#define HOLD_TO_TRIP_MS 1000u

static uint32_t held_ms, released_ms;
/* False until the button has been seen released, so that a jammed one can never release the latch. */
static bool ready;
static bool may_trip;
static volatile bool pressed;

static void follow_button(void) {
    if (!port_button_pressed()) {
        held_ms = 0;
        released_ms += released_ms < DEBOUNCE_MS;
        ready |= released_ms == DEBOUNCE_MS;
        may_trip &= !ready;
        return;
    }
    released_ms = 0;
    held_ms += held_ms < HOLD_TO_TRIP_MS;
    if (ready && held_ms == DEBOUNCE_MS) {
        ready = false;
        pressed = true;
        may_trip = trip_cause() == REG_CAUSE_NONE;
    }
    if (may_trip && held_ms == HOLD_TO_TRIP_MS) {
        may_trip = false;
        trip(REG_CAUSE_TEST_BUTTON);
    }
}

static bool led_is_lit(void) {
    reg_cause cause = trip_cause();
    if (cause == REG_CAUSE_NONE)
        return health.tested && health.uptime_ms < 50;
    return !is_fault(cause) || health.uptime_ms % 200 < 100;
}

void panel_tick(void) {
    follow_button();
    port_drive(PORT_LED, led_is_lit());
}

bool panel_take_press(void) {
    if (!pressed)
        return false;
    pressed = false;
    return true;
}
