#include "ftu.h"

#define LIT_MS (4u * 3600u * 1000u) /* long enough for a crew to drive the line */
#define PRESS_MS 30u

static volatile struct {
    uint32_t left_ms, complement;
} indicator PORT_RETAINED_MEMORY;
static uint32_t held_ms;

static void light_for(uint32_t ms) {
    uint32_t key = port_lock();
    indicator.left_ms = ms;
    indicator.complement = ~ms;
    port_drive(PORT_INDICATOR, ms != 0);
    port_unlock(key);
}

void indicator_restore(bool keep) {
    light_for(keep && indicator.complement == ~indicator.left_ms ? indicator.left_ms : 0);
}

void indicator_set(bool lit) {
    light_for(lit ? LIT_MS : 0);
}

bool indicator_is_lit(void) {
    return indicator.left_ms != 0;
}

void indicator_tick(void) {
    /* Once for each press, so that a jammed button cannot hide a fault. */
    held_ms = port_button_pressed() ? held_ms + (held_ms <= PRESS_MS) : 0;
    light_for(held_ms == PRESS_MS ? 0 : indicator.left_ms - indicator_is_lit());
}
