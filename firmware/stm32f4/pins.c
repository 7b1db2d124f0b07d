/* The GPIO ports. */
#include "stm32f4/chip.h"

/* Rings less on loose wires than the faster edges. At low speed SPI2 would misread the last bit of a byte:
 * see "delayed SCK feedback" in ST's errata, ES0182. */
#define MEDIUM_SPEED 1

#define BSRR_RESET_SHIFT 16 /* The low half of BSRR sets pins, and the high half clears them. */

static void set_field(volatile uint32_t *target, unsigned index, unsigned bits, uint32_t value) {
    uint32_t mask = ((1u << bits) - 1) << (index * bits);
    *target = (*target & ~mask) | FIELD(mask, value);
}

void tb_pins_start(void) {
    for (tb_pin_t pin = 0; pin < TB_PIN_COUNT; pin++) {
        const tb_pin_config_t *config = &tb_pin_configs[pin];
        gpio_t *port = config->port;
        unsigned number = config->number;
        tb_pin_write(pin, false);
        set_field(number < 8 ? &port->AFRL : &port->AFRH, number % 8, 4, config->alternate_function);
        set_field(&port->OSPEEDR, number, 2, MEDIUM_SPEED);
        set_field(&port->PUPDR, number, 2, config->pull);
        set_field(&port->MODER, number, 2, config->mode); /* Last, so that the pin never glitches. */
    }
}

void tb_pin_write(tb_pin_t pin, bool active) {
    const tb_pin_config_t *config = &tb_pin_configs[pin];
    bool high = active != config->active_low;
    config->port->BSRR = 1u << (config->number + (high ? 0 : BSRR_RESET_SHIFT));
}

bool tb_pin_read(tb_pin_t pin) {
    const tb_pin_config_t *config = &tb_pin_configs[pin];
    bool high = config->port->IDR >> config->number & 1;
    return high != config->active_low;
}
