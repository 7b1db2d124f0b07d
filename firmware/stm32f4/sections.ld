/* Where each section lies on any STM32F4 board. The export's board/memory.ld comes first, and gives the board's
 * memories and STACK_BYTES. SECOND_RAM is CCM where the chip has it, and otherwise SRAM again. */
ENTRY(tb_reset_interrupt)

tb_store_start = ORIGIN(STORE);

SECTIONS {
    .text : {
        KEEP(*(.vectors))
        *(.text .text.*)
        *(.rodata .rodata.*)
        . = ALIGN(4);
    } > FLASH

    .ARM.exidx : { *(.ARM.exidx*) } > FLASH

    /* First in its RAM. Nothing is mapped just below either RAM, so an overflow faults and corrupts nothing. */
    .stack (NOLOAD) : {
        tb_stack_bottom = .;
        . += STACK_BYTES;
        tb_stack_top = .;
    } > SECOND_RAM

    /* Before anything whose size depends on the model, so that it stays put from one firmware to the next. */
    .noinit (NOLOAD) : { *(.noinit) } > SRAM

    .second_bss (NOLOAD) : {
        tb_second_bss_start = .;
        *(.bss.tb_second_ram)
        tb_second_bss_end = .;
    } > SECOND_RAM

    .bss (NOLOAD) : {
        tb_bss_start = .;
        *(SORT_BY_ALIGNMENT(.bss) SORT_BY_ALIGNMENT(.bss.*) COMMON)
        tb_bss_end = .;
    } > SRAM

    .data : ALIGN(4) {
        tb_data_start = .;
        *(.data .data.*)
        . = ALIGN(4);
        tb_data_end = .;
    } > SRAM AT > FLASH
    tb_data_image = LOADADDR(.data);
}
