/* The DISC1's four LEDs. */
#include "drivers/bus.h"
#include "drivers/panel.h"

void tb_leds_show(const tb_panel_t *panel) {
    bool faulty = panel->condition == TB_CONDITION_FAULT || panel->condition == TB_CONDITION_SENSOR_FAULT;
    tb_pin_write(TB_PIN_RED_LED, panel->alarm);
    tb_pin_write(TB_PIN_ORANGE_LED, faulty);
    tb_pin_write(TB_PIN_GREEN_LED, panel->condition == TB_CONDITION_HEALTHY && !panel->alarm);
    tb_pin_write(TB_PIN_BLUE_LED, panel->learning);
}
