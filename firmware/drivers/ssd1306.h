/* A 128x64 SSD1306 module on four-wire SPI. The board runs the same without one. */
#ifndef TB_SSD1306_H
#define TB_SSD1306_H

#include "board.h"

void tb_ssd1306_start(void);

/* Returns at once; DMA sends the picture in 1.6 ms. */
void tb_ssd1306_show(const tb_panel_t *panel);

#endif
