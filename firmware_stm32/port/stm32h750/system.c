/* Waking, the watchdog, and the core's own services. */
#include "chip.h"

#define WAIT_POLLS 1000000u
#define IWDG_PRESCALE_32 3u /* one count a millisecond, from the 32 kHz oscillator */
#define DWT_UNLOCK_KEY 0xC5ACCE55u

static volatile uint8_t retained_scratch PORT_RETAINED_MEMORY;
static volatile uint8_t backup_scratch PORT_BACKUP_MEMORY;

bool chip_wait(volatile uint32_t *reg, uint32_t mask, uint32_t value) {
    for (uint32_t poll = 0; poll < WAIT_POLLS; poll++) {
        if ((*reg & mask) == value)
            return true;
        if (poll % 1024u == 0)
            port_feed_watchdog();
    }
    return false;
}

port_boot port_wake(void) {
    IWDG1_KR = IWDG_KEY_ENABLE;
    IWDG1_KR = IWDG_KEY_WRITE_ACCESS_ENABLE;
    IWDG1_PR = IWDG_PRESCALE_32;
    IWDG1_RLR = PORT_WATCHDOG_MS;

    PWR_CR1 |= PWR_CR1_DBP;
    chip_wait(&PWR_CR1, PWR_CR1_DBP, PWR_CR1_DBP);
    PWR_CR2 |= PWR_CR2_BREN; /* lets VBAT hold the backup memory */
    chip_enable_clock(&RCC_AHB4ENR, RCC_AHB4ENR_BKPRAMEN);
    chip_enable_clock(&RCC_AHB2ENR, RCC_AHB2ENR_SRAM1EN | RCC_AHB2ENR_SRAM2EN | RCC_AHB2ENR_SRAM3EN);

    uint32_t reasons = RCC_RSR;
    RCC_RSR = RCC_RSR_RMVF;
    RCC_RSR = 0;
    if (reasons & (RCC_RSR_PORRSTF | RCC_RSR_BORRSTF))
        return PORT_BOOT_POWER_ON;
    return reasons & RCC_RSR_IWDG1RSTF ? PORT_BOOT_WATCHDOG : PORT_BOOT_RESET;
}

bool port_start(void) {
    chip_guard_memory();
    bool on_crystal = clock_start();
    CoreDebug_DEMCR |= CoreDebug_DEMCR_TRCENA;
    DWT_LAR = DWT_UNLOCK_KEY;
    DWT_CTRL |= DWT_CTRL_CYCCNTENA;
    SCB_SHPR3 = (uint32_t)PRIORITY_TICK << 24 | (uint32_t)PRIORITY_PROCESS << 16;
    pins_start();
    serial_start();
    port_feed_watchdog();
    return on_crystal;
}

/* These memories have ECC, and hold back a write of under a word until the next one comes. */
void port_flush_memory(void) {
    chip_barrier();
    retained_scratch = 0;
    backup_scratch = 0;
    chip_barrier();
}

void port_feed_watchdog(void) {
    IWDG1_KR = IWDG_KEY_RELOAD;
}

void port_request_process(void) {
    SCB_ICSR = SCB_ICSR_PENDSVSET;
}

uint32_t port_cycles(void) {
    return DWT_CYCCNT;
}

uint32_t port_lock(void) {
    uint32_t key;
    __asm__ volatile("mrs %0, primask\n cpsid i" : "=r"(key)::"memory");
    return key;
}

void port_unlock(uint32_t key) {
    __asm__ volatile("msr primask, %0" ::"r"(key) : "memory");
}
