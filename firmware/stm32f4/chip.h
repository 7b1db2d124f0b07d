/* What the files of this folder share. They run any STM32F4 board, whose facts they take from the generated
 * tb_board_config.h. They implement drivers/bus.h, and the parts of board.h that need registers. */
#ifndef TB_CHIP_H
#define TB_CHIP_H

#include "drivers/bus.h"
#include "stm32f4/registers.h"

/* The buses run at the STM32F407's limits, whatever the core's clock. TIM2 and TIM3 count at twice APB1's. */
#define TB_APB1_HZ 42000000u
#define TB_APB2_HZ 84000000u
#define TB_TIMER_HZ (2 * TB_APB1_HZ)

/* The values are those of a GPIO port's MODER and PUPDR fields. */
typedef enum { TB_GPIO_INPUT, TB_GPIO_OUTPUT, TB_GPIO_ALTERNATE, TB_GPIO_ANALOG } tb_gpio_mode_t;
typedef enum { TB_GPIO_PULL_NONE, TB_GPIO_PULL_UP, TB_GPIO_PULL_DOWN } tb_gpio_pull_t;

typedef struct {
    gpio_t *port;
    uint8_t number;
    tb_gpio_mode_t mode;
    tb_gpio_pull_t pull;
    uint8_t alternate_function;
    bool active_low;
} tb_pin_config_t;

/* Generated from the board's description. */
extern const tb_pin_config_t tb_pin_configs[TB_PIN_COUNT];

/* Starts the watchdog, notes the cause of the last reset, and paints the stack for its high-water mark. It
 * comes first, so that even a crystal that never starts ends in a reset and another try. */
void tb_supervision_start(void);
void tb_clock_start(void);
void tb_pins_start(void);
void tb_serial_start(void);

/* Starts SysTick, the interrupt that comes every TB_TICK_US. */
void tb_clock_start_ticks(void);
void tb_clock_tick(void);

/* Saves the fault's registers for the next run, and resets. */
void tb_fault_interrupt(void);
void tb_serial_transmit_interrupt(void);
void tb_tachometer_interrupt(void);

#endif
