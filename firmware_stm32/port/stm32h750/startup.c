/* From reset to the main loop, and from a crash to reset. */
#include "chip.h"

#define STACK_PAINT 0x5AC4CA5Au
#define AIRCR_KEY 0x05FAu
#define CPACR_FPU_FULL_ACCESS (0xFu << 20)
#define INTERRUPTS 150u
#define EXCEPTION_NMI 2u
#define EXCEPTION_FRAME_BYTES 104u

/* From stm32h750.ld */
extern uint32_t ld_stack_start[], ld_stack_end[], ld_bss_start[], ld_bss_end[];
extern uint32_t ld_data_start[], ld_data_end[], ld_itcm_start[], ld_itcm_end[];
extern const uint32_t ld_data_load[], ld_itcm_load[];
extern const port_region ld_regions_start[], ld_regions_end[];

const port_region *port_code_region(uint32_t index) {
    return ld_regions_start + index < ld_regions_end ? ld_regions_start + index : 0;
}

uint32_t port_stack_spare_bytes(void) {
    const volatile uint32_t *word = ld_stack_start;
    while (word < ld_stack_end && *word == STACK_PAINT)
        word++;
    return (uint32_t)word - (uint32_t)ld_stack_start;
}

/* Volatile, or the compiler would call memcpy and memset, which may be among the code not yet copied. */
static void copy_words(volatile uint32_t *to, const uint32_t *end, const uint32_t *from) {
    while (to < end)
        *to++ = *from++;
}

static void fill_words(volatile uint32_t *to, const uint32_t *end, uint32_t value) {
    while (to < end)
        *to++ = value;
}

/* The DFU loader jumps here without a reset. */
static void undo_boot_loader(void) {
    SysTick_CTRL = 0;
    for (uint32_t word = 0; word * 32u < INTERRUPTS; word++)
        NVIC_ICER(word) = UINT32_MAX;
    SCB_CCR &= ~(SCB_CCR_DC | SCB_CCR_IC);
    MPU_CTRL = 0;
    SCB_VTOR = FLASH_BANK1_BASE;
    chip_barrier();
    __asm__ volatile("cpsie i");
}

void Reset_Handler(void) {
    SCB_CPACR |= CPACR_FPU_FULL_ACCESS;
    undo_boot_loader();
    /* RAM may be written only once the supply has been chosen. */
    PWR_CR3 = (PWR_CR3 & ~(PWR_CR3_SCUEN | PWR_CR3_BYPASS)) | PWR_CR3_LDOEN;
    chip_wait(&PWR_CSR1, PWR_CSR1_ACTVOSRDY, PWR_CSR1_ACTVOSRDY);

    uint32_t *stack_pointer;
    __asm__ volatile("mov %0, sp" : "=r"(stack_pointer));
    fill_words(ld_stack_start, stack_pointer - 16, STACK_PAINT);
    fill_words(ld_bss_start, ld_bss_end, 0);
    copy_words(ld_data_start, ld_data_end, ld_data_load);
    copy_words(ld_itcm_start, ld_itcm_end, ld_itcm_load);
    chip_barrier();

    app_start();
    for (;;)
        if (!app_poll())
            __asm__ volatile("wfi"); /* work that came just before this waits for the next tick */
}

__attribute__((used, noreturn)) void report_crash(uint32_t stack_pointer, uint32_t exception) {
    bool overflowed = stack_pointer < (uint32_t)ld_stack_start + EXCEPTION_FRAME_BYTES;
    /* The clock security system is the only source of an NMI. */
    app_crash(exception == EXCEPTION_NMI ? PORT_CRASH_CLOCK : overflowed ? PORT_CRASH_STACK : PORT_CRASH_CPU);
    chip_barrier();
    SCB_AIRCR = AIRCR_KEY << SCB_AIRCR_VECTKEY_Pos | SCB_AIRCR_SYSRESETREQ;
    for (;;)
        __asm__ volatile("wfi");
}

/* The stack may be what failed, so it is abandoned before any C runs. */
__attribute__((naked)) static void crash(void) {
    __asm__ volatile("cpsid i\n mov r0, sp\n mrs r1, ipsr\n"
                     "movw r2, :lower16:ld_stack_end\n movt r2, :upper16:ld_stack_end\n mov sp, r2\n"
                     "b report_crash");
}

/* An empty entry faults when it is taken, so a stray interrupt ends in crash() too. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*faults[5])(void), (*unused[7])(void), (*pend_sv)(void), (*sys_tick)(void);
    void (*interrupts[INTERRUPTS])(void);
} vectors = {
    .stack = ld_stack_end,
    .reset = Reset_Handler,
    .faults = {crash, crash, crash, crash, crash},
    .pend_sv = app_process,
    .sys_tick = app_tick,
    .interrupts = {[BOARD_USART_IRQ] = serial_interrupt},
};
