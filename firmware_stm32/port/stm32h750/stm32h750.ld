MEMORY {
    FLASH  (rx) : ORIGIN = 0x08000000, LENGTH = 128K
    /* The first kilobyte stays empty, so that no function is at the null address. */
    ITCM   (rx) : ORIGIN = 0x00000400, LENGTH = 63K
    DTCM   (rw) : ORIGIN = 0x20000000, LENGTH = 128K
    AXI    (rw) : ORIGIN = 0x24000000, LENGTH = 512K
    /* SRAM1 to SRAM3. DMA1 cannot reach DTCM. */
    SRAM   (rw) : ORIGIN = 0x30000000, LENGTH = 288K
    BACKUP (rw) : ORIGIN = 0x38800000, LENGTH = 4K
}

ENTRY(Reset_Handler)

/* Named, so that the linker adds no segment of its own for a programmer to stumble on. The uninitialised
 * sections are in none: a loader that zeroed them would wipe the records. */
PHDRS {
    vectors PT_LOAD;
    itcm PT_LOAD;
    text PT_LOAD;
    data PT_LOAD;
    regions PT_LOAD;
}

SECTIONS {
    .vectors : { KEEP(*(.vectors)) } > FLASH :vectors

    /* The hottest code. The rest of a decision then fits in the 16 KB instruction cache. */
    .itcm : ALIGN(8) {
        ld_itcm_start = .;
        *efnn_dot*(.text .text.*)
        *efnn_conv*(.text .text.*)
        *efnn_finish*(.text .text.*)
        *efnn_elementwise*(.text .text.*)
        *(.text.ef_fft .text.*_front_feed .text.*_front_resample)
        ld_itcm_padding = .; /* the processor fetches a little past the last instruction */
        . = ALIGN(8) + 32;
        ld_itcm_end = .;
    } > ITCM AT > FLASH :itcm
    ld_itcm_load = LOADADDR(.itcm);

    .text : ALIGN(8) { *(.text .text.*) } > FLASH AT > FLASH :text
    .rodata : ALIGN(8) { *(.rodata .rodata.*) . = ALIGN(8); } > FLASH AT > FLASH

    .stack (NOLOAD) : {
        ld_stack_start = .;
        . += 3K;
        ld_stack_end = .;
    } > DTCM AT > DTCM :NONE

    .data : ALIGN(8) {
        ld_data_start = .;
        *(.data .data.*)
        . = ALIGN(8);
        ld_data_end = .;
    } > DTCM AT > FLASH :data
    ld_data_load = LOADADDR(.data);

    /* A port_region each: start, bytes, and a CRC that the build fills in after linking. */
    .regions : ALIGN(8) {
        ld_regions_start = .;
        LONG(ORIGIN(FLASH)) LONG(ABSOLUTE(ld_regions_start) - ORIGIN(FLASH)) LONG(0)
        LONG(ORIGIN(ITCM)) LONG(SIZEOF(.itcm)) LONG(0)
        ld_regions_end = .;
    } > FLASH AT > FLASH :regions

    .dma (NOLOAD) : { *(.bss.dma) } > SRAM AT > SRAM :NONE
    .retained (NOLOAD) : { *(.bss.retained) } > SRAM AT > SRAM :NONE
    .bulk (NOLOAD) : { *(.bss.bulk) } > AXI AT > AXI :NONE
    .backup (NOLOAD) : { *(.bss.backup) } > BACKUP AT > BACKUP :NONE

    .bss (NOLOAD) : ALIGN(8) {
        ld_bss_start = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(8);
        ld_bss_end = .;
    } > DTCM AT > DTCM :NONE

    /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}
