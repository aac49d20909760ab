/* What the files of this port share. */
#ifndef EF_CHIP_H
#define EF_CHIP_H

#include "board.h"
#include "port.h"
#include "stm32h750.h"

#define APB_HZ (PORT_CPU_HZ / 4u)
#define TIMER_HZ (2u * APB_HZ)
#define FIRST_REVISION_V 0x2000u

/* Lower is more urgent. */
enum { PRIORITY_TICK = 0x00, PRIORITY_PROCESS = 0x40, PRIORITY_SERIAL = 0x80 };

/* A pin is 16 * port + number. */
#define PIN_NONE 0xFFu
typedef enum { PIN_INPUT, PIN_OUTPUT, PIN_ALTERNATE, PIN_ANALOG } pin_mode;
typedef enum { PIN_NO_PULL, PIN_PULL_UP, PIN_PULL_DOWN } pin_pull;

void pin_configure(uint32_t pin, pin_mode mode, pin_pull pull, uint32_t alternate_function);
void pin_write(uint32_t pin, bool high);
void pins_start(void);

/* False if the masked bits have not taken the value after some 20 to 200 ms. Feeds the watchdog. */
bool chip_wait(volatile uint32_t *reg, uint32_t mask, uint32_t value);
void chip_guard_memory(void);
bool clock_start(void);
void serial_start(void);
void serial_interrupt(void);

static inline bool chip_is_revision_v(void) {
    return DBGMCU_IDCODE >> DBGMCU_IDCODE_REV_ID_Pos >= FIRST_REVISION_V;
}

static inline void chip_barrier(void) {
    __asm__ volatile("dsb\n isb" ::: "memory");
}

static inline void chip_enable_clock(volatile uint32_t *enable_register, uint32_t bits) {
    *enable_register |= bits;
    (void)*enable_register; /* the clock needs this long to reach the peripheral */
}

#endif
