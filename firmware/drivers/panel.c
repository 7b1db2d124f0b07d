#include "drivers/panel.h"

#include "drivers/bus.h"
#include "drivers/ssd1306.h"

/* A press discards the baseline, so neither a knock nor the machine's shaking may count as one: the button
 * must be held for a second, a chosen round figure. */
#define HOLD_TICKS (TB_US_PER_S / TB_TICK_US)

static volatile uint32_t presses;

void tb_board_show(const tb_panel_t *panel) {
    tb_pin_write(TB_PIN_ALARM, panel->alarm);
    tb_leds_show(panel);
    tb_ssd1306_show(panel);
}

void tb_panel_tick(void) {
    static uint32_t held_ticks;
    if (!tb_pin_read(TB_PIN_BUTTON)) {
        held_ticks = 0;
    } else if (held_ticks < HOLD_TICKS && ++held_ticks == HOLD_TICKS) {
        presses++;
    }
}

bool tb_board_button_pressed(void) {
    static uint32_t reported_presses;
    if (reported_presses == presses) {
        return false;
    }
    reported_presses++;
    return true;
}
