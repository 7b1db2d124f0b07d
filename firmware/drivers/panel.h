/* What a person at the machine sees and touches: the display, the LEDs, the alarm output and the button. */
#ifndef TB_PANEL_H
#define TB_PANEL_H

#include "board.h"

/* Called every TB_TICK_US, from an interrupt. */
void tb_panel_tick(void);

/* Boards differ in their LEDs, so each board's folder implements this. */
void tb_leds_show(const tb_panel_t *panel);

#endif
