/* The linker sections of variables that must not lie in the ordinary .bss. */
#ifndef TB_SECTIONS_H
#define TB_SECTIONS_H

#ifdef __arm__
/* Zeroed at start-up. No DMA touches it, so it may lie in a RAM that DMA cannot reach, such as CCM. A linker
 * script that does not know this section puts it with the rest of .bss. */
#define TB_SECOND_RAM __attribute__((section(".bss.tb_second_ram")))
/* Not touched at start-up, so it keeps its value through a reset, and holds noise after a power cut. */
#define TB_NOINIT __attribute__((section(".noinit")))
#else
#define TB_SECOND_RAM
#define TB_NOINIT
#endif

#endif
