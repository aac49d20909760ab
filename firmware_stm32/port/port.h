/* The whole contract between the firmware and a chip.
 *
 * The port runs an app at three levels, each of which interrupts those below it:
 *
 *   app_tick()     every millisecond
 *   app_process()  after port_request_process(); may outlast several ticks
 *   app_poll()     the main loop
 *
 * The serial interrupt belongs below app_process(), so that traffic can never hold it up.
 * settings.h gives PORT_RATE_HZ, PORT_CHANNELS and the serial format.
 */
#ifndef EF_PORT_H
#define EF_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include "settings.h"

/* ---- What the app provides ---- */

typedef enum { PORT_CRASH_CPU, PORT_CRASH_STACK, PORT_CRASH_CLOCK } port_crash;

/* Called once, with interrupts quiet. */
void app_start(void);
void app_tick(void);
void app_process(void);
/* Does a bounded piece of work. False when there is none left, and the chip may sleep. */
bool app_poll(void);
/* Last words: called on a fresh stack, and followed by a reset. */
void app_crash(port_crash reason);

/* ---- Memory ---- */

#ifdef PORT_HOSTED
#define PORT_DMA_MEMORY
#define PORT_RETAINED_MEMORY
#define PORT_BACKUP_MEMORY
#define PORT_BULK_MEMORY
#else
/* All four are uncached and are never initialised. Retained memory outlives a reset; backup memory also
 * outlives a power loss, given a battery. Bulk memory is merely large. */
#define PORT_DMA_MEMORY __attribute__((section(".bss.dma"), aligned(32)))
#define PORT_RETAINED_MEMORY __attribute__((section(".bss.retained"), aligned(8)))
#define PORT_BACKUP_MEMORY __attribute__((section(".bss.backup"), aligned(8)))
#define PORT_BULK_MEMORY __attribute__((section(".bss.bulk"), aligned(8)))
#endif

/* Makes sure that earlier writes to retained and backup memory would outlive a reset. */
void port_flush_memory(void);

typedef struct {
    const uint8_t *start;
    uint32_t bytes;
    uint32_t crc32;
} port_region;

/* The index'th stretch of code or constants, with the CRC that the build gave it; null past the last. */
const port_region *port_code_region(uint32_t index);
/* Bytes of stack that have never been used. */
uint32_t port_stack_spare_bytes(void);

/* ---- Starting ---- */

typedef enum { PORT_BOOT_POWER_ON, PORT_BOOT_RESET, PORT_BOOT_WATCHDOG } port_boot;

/* The first call. It is quick, and afterwards the memories and port_drive() work. */
port_boot port_wake(void);
/* Clocks, button and serial port. False if the crystal is dead and a rougher clock stands in. */
bool port_start(void);
/* Starts the ticks, and the ADC, which writes unsigned 16-bit codes round and round the ring. False if
 * the ADC does not respond; the ticks run even then. */
bool port_start_sampling(volatile uint16_t *ring, uint32_t frames);

/* ---- Running ---- */

/* The frame of the ring that the ADC writes next. */
uint32_t port_sampling_position(void);
/* Whether, since the last call, a conversion was dropped or over half of the ring went by. */
bool port_sampling_lost(void);
void port_request_process(void);
/* The watchdog runs from port_wake() on, and resets the chip PORT_WATCHDOG_MS after the last call. */
void port_feed_watchdog(void);
/* Free-running count of CPU cycles. */
uint32_t port_cycles(void);
/* Holds off every level. Returns what port_unlock() needs, so that locks may nest. */
uint32_t port_lock(void);
void port_unlock(uint32_t key);

/* ---- Pins: true means active, whatever the polarity ---- */

typedef enum { PORT_TRIP, PORT_LED, PORT_INJECT, PORT_INDICATOR } port_output;

/* An output floats until its first call, and then goes straight to the level asked for. */
void port_drive(port_output output, bool active);
bool port_button_pressed(void);

/* ---- Serial port ---- */

enum {
    PORT_SERIAL_EMPTY = -1,
    PORT_SERIAL_SILENCE = 256, /* 3.5 characters of it: the end of a frame */
    PORT_SERIAL_DAMAGE = 257   /* a byte was lost, or had a parity or framing error */
};

/* The next byte received, or one of the above. */
int32_t port_serial_read(void);
/* Starts sending. The bytes must stay as they are while port_serial_sending(). */
void port_serial_send(const uint8_t *bytes, uint32_t count);
bool port_serial_sending(void);

#endif
