/* From reset to the application, and the vector table. */
#include <string.h>

#include "board.h"
#include "drivers/panel.h"
#include "drivers/sensor.h"
#include "drivers/ssd1306.h"
#include "stm32f4/chip.h"

#define FPU_FULL_ACCESS (0xFu << 20)
#define EXCEPTION(irq) (16 + (irq) - 1) /* Its index among the handlers, which follow the stack pointer. */
enum { RESET_IRQN = -15, NMI_IRQN, HARD_FAULT_IRQN, MEMORY_FAULT_IRQN, BUS_FAULT_IRQN, USAGE_FAULT_IRQN };

extern uint8_t tb_stack_top[], tb_data_image[], tb_data_start[], tb_data_end[];
extern uint8_t tb_bss_start[], tb_bss_end[], tb_second_bss_start[], tb_second_bss_end[];

static void tick_interrupt(void) {
    tb_clock_tick();
    tb_sensor_tick();
    tb_panel_tick();
}

/* Not inlined, so that no floating-point instruction can come before the FPU is on. */
__attribute__((noinline, noreturn)) static void run(void) {
    tb_supervision_start();
    tb_clock_start();
    tb_pins_start();
    tb_serial_start();
    tb_clock_start_ticks();
    tb_ssd1306_start();
    tb_app_start();
    for (;;) {
        tb_app_step();
    }
}

void tb_reset_interrupt(void) {
    SCB->CPACR |= FPU_FULL_ACCESS;
    __DSB();
    __ISB();
    memcpy(tb_data_start, tb_data_image, (uintptr_t)tb_data_end - (uintptr_t)tb_data_start);
    memset(tb_bss_start, 0, (uintptr_t)tb_bss_end - (uintptr_t)tb_bss_start);
    memset(tb_second_bss_start, 0, (uintptr_t)tb_second_bss_end - (uintptr_t)tb_second_bss_start);
    run();
}

/* It ends at the last interrupt that the firmware enables. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack_top;
    void (*handlers[EXCEPTION(TIM2_IRQn) + 1])(void);
} vectors = {
    tb_stack_top,
    {
        [EXCEPTION(RESET_IRQN)] = tb_reset_interrupt,
        [EXCEPTION(NMI_IRQN)] = tb_fault_interrupt,
        [EXCEPTION(HARD_FAULT_IRQN)] = tb_fault_interrupt,
        [EXCEPTION(MEMORY_FAULT_IRQN)] = tb_fault_interrupt,
        [EXCEPTION(BUS_FAULT_IRQN)] = tb_fault_interrupt,
        [EXCEPTION(USAGE_FAULT_IRQN)] = tb_fault_interrupt,
        [EXCEPTION(SysTick_IRQn)] = tick_interrupt,
        [EXCEPTION(DMA1_Stream6_IRQn)] = tb_serial_transmit_interrupt,
        [EXCEPTION(TIM2_IRQn)] = tb_tachometer_interrupt,
    },
};
