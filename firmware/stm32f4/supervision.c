/* The watchdog, the fault handler, the cause of the last reset and the stack's high-water mark. */
#include "app/sections.h"
#include "board.h"
#include "stm32f4/chip.h"

enum { WATCHDOG_UNLOCK = 0x5555, WATCHDOG_FEED = 0xAAAA, WATCHDOG_START = 0xCCCC };

/* The period is 8.2 s at the nominal 32 kHz, and 5.6 s at the fastest that the watchdog's oscillator may run.
 * That is longer than the 2 s for which a flash erase may stall the core. */
#define WATCHDOG_DIVIDE_BY_64 4u
#define WATCHDOG_RELOAD 4095u

/* Arbitrary words, which RAM is unlikely to hold by chance. */
#define FAULT_SAVED 0xFA017EDu
#define STACK_PAINT 0x57ACC0DEu

extern uint32_t tb_stack_bottom[], tb_stack_top[];

static volatile struct {
    uint32_t marker;
    tb_reset_t cause;
} saved_fault TB_NOINIT;

static tb_reset_t last_reset;

static tb_reset_t read_reset_cause(void) {
    uint32_t flags = RCC->CSR;
    RCC->CSR |= RCC_CSR_RMVF;
    bool faulted = saved_fault.marker == FAULT_SAVED;
    saved_fault.marker = 0;
    /* Every reset also pulls the reset pin low, so the pin is the cause only if no other flag is set. */
    if (flags & RCC_CSR_BORRSTF) {
        return (tb_reset_t){.cause = TB_RESET_CAUSE_POWER};
    }
    if (flags & RCC_CSR_WDGRSTF) {
        return (tb_reset_t){.cause = TB_RESET_CAUSE_WATCHDOG};
    }
    if (flags & RCC_CSR_SFTRSTF) {
        return faulted ? saved_fault.cause : (tb_reset_t){.cause = TB_RESET_CAUSE_SOFTWARE};
    }
    return (tb_reset_t){.cause = TB_RESET_CAUSE_PIN};
}

static void start_watchdog(void) {
    IWDG->KR = WATCHDOG_START;
    IWDG->KR = WATCHDOG_UNLOCK;
    IWDG->PR = WATCHDOG_DIVIDE_BY_64;
    IWDG->RLR = WATCHDOG_RELOAD;
    while (IWDG->SR != 0) {
    }
    tb_board_feed_watchdog();
}

void tb_supervision_start(void) {
    start_watchdog();
    last_reset = read_reset_cause();
    for (volatile uint32_t *word = tb_stack_bottom; (uintptr_t)word < __get_MSP(); word++) {
        *word = STACK_PAINT;
    }
}

__attribute__((used, noreturn)) static void save_fault_and_reset(uint32_t link_register,
                                                                 uint32_t program_counter) {
    uint32_t status = SCB->CFSR;
    bool has_address = status & (SCB_CFSR_BFARVALID_Msk | SCB_CFSR_MMARVALID_Msk);
    saved_fault.cause = (tb_reset_t){
        .cause = TB_RESET_CAUSE_FAULT,
        .fault_status = status,
        .fault_address = has_address ? SCB->BFAR : 0, /* MMFAR is the same register on this core. */
        .program_counter = program_counter,
        .link_register = link_register,
    };
    saved_fault.marker = FAULT_SAVED;
    NVIC_SystemReset();
    __builtin_unreachable();
}

/* The stack lies at the bottom of a RAM, so an overflow faults. The exception frame is then missing and the
 * stack unusable. So this reads the frame only if it lies within the stack, and then moves to the stack's
 * top. */
__attribute__((naked)) void tb_fault_interrupt(void) {
    __asm volatile("movs r0, #0\n"
                   "movs r1, #0\n"
                   "ldr r2, =tb_stack_bottom\n"
                   "ldr r3, =tb_stack_top\n"
                   "subs r3, #32\n"
                   "cmp sp, r2\n"
                   "blo 1f\n"
                   "cmp sp, r3\n"
                   "bhi 1f\n"
                   "ldrd r0, r1, [sp, #20]\n" /* The stacked LR and PC. */
                   "1: mov sp, r3\n"
                   "b save_fault_and_reset\n");
}

void tb_board_feed_watchdog(void) {
    IWDG->KR = WATCHDOG_FEED;
}

tb_reset_t tb_board_last_reset(void) {
    return last_reset;
}

uint32_t tb_board_stack_bytes(void) {
    return (uintptr_t)tb_stack_top - (uintptr_t)tb_stack_bottom;
}

uint32_t tb_board_stack_used_bytes(void) {
    const volatile uint32_t *word = tb_stack_bottom;
    while (*word == STACK_PAINT) {
        word++;
    }
    return (uintptr_t)tb_stack_top - (uintptr_t)word;
}
