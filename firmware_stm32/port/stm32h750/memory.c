/* The memory protection unit and the caches. */
#include "chip.h"

#define NO_ACCESS (MPU_RASR_XN | 0u << MPU_RASR_AP_Pos)
#define CODE (6u << MPU_RASR_AP_Pos | MPU_RASR_C)
#define UNCACHED_DATA (MPU_RASR_XN | 3u << MPU_RASR_AP_Pos | 1u << MPU_RASR_TEX_Pos)
#define SPAN(log2_bytes) (((log2_bytes) - 1u) << MPU_RASR_SIZE_Pos)

static const struct {
    uint32_t base, attributes;
} regions[] = {
    /* 0x60000000 to 0xDFFFFFFF: a speculative read of absent external memory can hang the bus. */
    {0, SPAN(32) | NO_ACCESS | 0x87u << MPU_RASR_SRD_Pos},
    {D1_ITCMRAM_BASE, SPAN(16) | CODE},
    {FLASH_BANK1_BASE, SPAN(17) | CODE},
    /* The stack is first in DTCM, so it overflows into this guard and never into data. */
    {D1_DTCMRAM_BASE - 0x10000u, SPAN(16) | NO_ACCESS},
    {D1_DTCMRAM_BASE, SPAN(17) | UNCACHED_DATA},
    {D1_AXISRAM_BASE, SPAN(19) | UNCACHED_DATA},
    {D2_AHBSRAM_BASE, SPAN(19) | UNCACHED_DATA},
    {D3_BKPSRAM_BASE, SPAN(12) | UNCACHED_DATA},
};

static void start_caches(void) {
    SCB_ICIALLU = 0;
    SCB_CSSELR = 0;
    chip_barrier();
    uint32_t geometry = SCB_CCSIDR;
    uint32_t last_set = geometry >> SCB_CCSIDR_NUMSETS_Pos & 0x7FFFu;
    uint32_t last_way = geometry >> SCB_CCSIDR_ASSOCIATIVITY_Pos & 0x3FFu;
    for (uint32_t set = 0; set <= last_set; set++)
        for (uint32_t way = 0; way <= last_way; way++)
            SCB_DCISW = set << SCB_DCISW_SET_Pos | way << SCB_DCISW_WAY_Pos;
    chip_barrier();
    SCB_CCR |= SCB_CCR_IC | SCB_CCR_DC;
    chip_barrier();
}

void chip_guard_memory(void) {
    /* An erratum: on earlier revisions, overlapping reads of the AXI SRAM can return wrong data. */
    if (!chip_is_revision_v())
        AXI_TARG7_FN_MOD = AXI_TARG_FN_MOD_READ_ISS_OVERRIDE;
    for (uint32_t i = 0; i < sizeof regions / sizeof regions[0]; i++) {
        MPU_RNR = i;
        MPU_RBAR = regions[i].base;
        MPU_RASR = regions[i].attributes | MPU_RASR_ENABLE;
    }
    MPU_CTRL = MPU_CTRL_ENABLE | MPU_CTRL_PRIVDEFENA;
    chip_barrier();
    start_caches();
}
