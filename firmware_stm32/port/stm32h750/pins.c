#include "chip.h"

static const struct {
    uint8_t pin;
    bool active_high;
} outputs[] = {
    [PORT_TRIP] = {BOARD_TRIP_PIN, PORT_TRIP_ACTIVE_HIGH},
    [PORT_LED] = {BOARD_LED_PIN, BOARD_LED_ACTIVE_HIGH},
    [PORT_INJECT] = {BOARD_INJECT_PIN, true},
    [PORT_INDICATOR] = {BOARD_INDICATOR_PIN, true},
};
static bool driven[sizeof outputs / sizeof outputs[0]];

static void set_field(volatile uint32_t *reg, uint32_t bits, uint32_t index, uint32_t value) {
    uint32_t mask = (1u << bits) - 1u;
    *reg = (*reg & ~(mask << bits * index)) | value << bits * index;
}

static void enable_port_of(uint32_t pin) {
    chip_enable_clock(&RCC_AHB4ENR, RCC_AHB4ENR_GPIOAEN << pin / 16u);
}

void pin_configure(uint32_t pin, pin_mode mode, pin_pull pull, uint32_t alternate_function) {
    if (pin == PIN_NONE)
        return;
    uint32_t port = pin / 16u, number = pin % 16u;
    uint32_t key = port_lock();
    enable_port_of(pin);
    set_field(&GPIO_AFR(port, number / 8u), 4, number % 8u, alternate_function);
    set_field(&GPIO_PUPDR(port), 2, number, pull);
    set_field(&GPIO_MODER(port), 2, number, mode);
    port_unlock(key);
}

void pin_write(uint32_t pin, bool high) {
    if (pin != PIN_NONE)
        GPIO_BSRR(pin / 16u) = BIT(pin % 16u + (high ? 0u : GPIO_BSRR_BR0_Pos));
}

void port_drive(port_output output, bool active) {
    uint32_t pin = outputs[output].pin;
    if (pin == PIN_NONE)
        return;
    if (!driven[output])
        enable_port_of(pin);
    /* The level comes before the mode, so that the pin never shows the other one. */
    pin_write(pin, active == outputs[output].active_high);
    if (!driven[output])
        pin_configure(pin, PIN_OUTPUT, PIN_NO_PULL, 0);
    driven[output] = true;
}

void pins_start(void) {
    pin_configure(BOARD_BUTTON_PIN, PIN_INPUT, BOARD_BUTTON_ACTIVE_HIGH ? PIN_PULL_DOWN : PIN_PULL_UP, 0);
    port_drive(PORT_LED, false);
    port_drive(PORT_INJECT, false);
}

bool port_button_pressed(void) {
    if (BOARD_BUTTON_PIN == PIN_NONE)
        return false;
    return (GPIO_IDR(BOARD_BUTTON_PIN / 16u) >> BOARD_BUTTON_PIN % 16u & 1u) == BOARD_BUTTON_ACTIVE_HIGH;
}
