/* A port to an ordinary process, for running an app under sanitizers and without an emulator. Build it with
 * -DPORT_HOSTED. Time is scripted, and nothing interrupts anything.
 *
 * For each millisecond, standard input holds 16-bit words: the button (0 or 1), how far the inject pin moves
 * the sensor, the number of samples, the number of serial items, and then those samples and items. Standard
 * output gets a line "MILLISECOND NAME VALUE" for each change of an output and each frame sent. */
#include "port.h"

#include <stdio.h>

static struct {
    int16_t button, inject_counts;
    uint16_t samples, items;
} step;
static uint32_t now_ms, items_read;
static uint16_t items[UINT16_MAX];
static volatile uint16_t *ring;
static uint32_t ring_codes, next_code;
static int levels[] = {[PORT_TRIP] = -1, [PORT_LED] = -1, [PORT_INJECT] = -1, [PORT_INDICATOR] = -1};
static bool process_requested;

static bool convert(void) {
    for (uint32_t i = 0; i < step.samples; i++) {
        int16_t sample;
        if (fread(&sample, sizeof sample, 1, stdin) != 1)
            return false;
        int32_t code = sample + 32768 + (levels[PORT_INJECT] == 1 ? step.inject_counts : 0);
        ring[next_code] = (uint16_t)(code < 0 ? 0 : code > UINT16_MAX ? UINT16_MAX : code);
        next_code = (next_code + 1) % ring_codes;
    }
    return true;
}

int main(void) {
    app_start();
    while (fread(&step, sizeof step, 1, stdin) == 1) {
        if (!convert() || fread(items, sizeof items[0], step.items, stdin) != step.items)
            return 1;
        items_read = 0;
        now_ms++;
        app_tick();
        if (process_requested)
            app_process();
        process_requested = false;
        while (app_poll()) {
        }
    }
    return 0;
}

port_boot port_wake(void) {
    return PORT_BOOT_POWER_ON;
}

bool port_start(void) {
    return true;
}

bool port_start_sampling(volatile uint16_t *codes, uint32_t frames) {
    ring = codes;
    ring_codes = frames * PORT_CHANNELS;
    return true;
}

uint32_t port_sampling_position(void) {
    return next_code / PORT_CHANNELS;
}

bool port_sampling_lost(void) {
    return step.samples > ring_codes / 2;
}

void port_request_process(void) {
    process_requested = true;
}

void port_drive(port_output output, bool active) {
    static const char *const names[] = {
        [PORT_TRIP] = "trip", [PORT_LED] = "led", [PORT_INJECT] = "inject", [PORT_INDICATOR] = "indicator"};
    if (levels[output] != active)
        printf("%lu %s %d\n", (unsigned long)now_ms, names[output], active);
    levels[output] = active;
}

bool port_button_pressed(void) {
    return step.button;
}

int32_t port_serial_read(void) {
    return items_read < step.items ? items[items_read++] : PORT_SERIAL_EMPTY;
}

void port_serial_send(const uint8_t *bytes, uint32_t count) {
    printf("%lu sent ", (unsigned long)now_ms);
    for (uint32_t i = 0; i < count; i++)
        printf("%02x", bytes[i]);
    printf("\n");
    fflush(stdout); /* a master may be waiting for it */
}

bool port_serial_sending(void) {
    return false;
}

/* A process has no image to check, no stack to measure, no watchdog and no cycle counter. */
const port_region *port_code_region(uint32_t index) {
    static const port_region empty = {(const uint8_t *)"", 0, 0};
    return index == 0 ? &empty : 0;
}

uint32_t port_stack_spare_bytes(void) {
    return UINT16_MAX;
}

void port_feed_watchdog(void) {
}

void port_flush_memory(void) {
}

uint32_t port_cycles(void) {
    return 0;
}

uint32_t port_lock(void) {
    return 0;
}

void port_unlock(uint32_t key) {
    (void)key;
}
