/* Draws the panel's text on a 128x64 monochrome screen. */
#ifndef TB_SCREEN_H
#define TB_SCREEN_H

#include "board.h"

#define TB_SCREEN_WIDTH 128
#define TB_SCREEN_PAGES 8

/* A page is a strip eight pixels high. A byte is a column of eight pixels, with bit 0 at the top. */
typedef struct {
    uint8_t pages[TB_SCREEN_PAGES][TB_SCREEN_WIDTH];
} tb_screen_t;

void tb_screen_draw(tb_screen_t *screen, const tb_panel_t *panel);

#endif
