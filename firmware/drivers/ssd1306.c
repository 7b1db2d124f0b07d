#include "drivers/ssd1306.h"

#include "drivers/bus.h"
#include "drivers/screen.h"

#define MAX_SPI_CLOCK_HZ 10000000
#define RESET_US                                                                                             \
    100 /* The least length of the reset pulse, and of the wait after it: a chosen round figure. */

static const tb_spi_device_t *const spi = &tb_display_spi;

/* Sent before every picture, so that a display upset by noise or plugged in late recovers. */
// clang-format off
static const uint8_t setup_commands[] = {
    0xD5, 0x80,                       /* Default clock. */
    0xA8, 8 * TB_SCREEN_PAGES - 1,    /* Rows. */
    0xD3, 0x00, 0x40,                 /* No vertical offset; start at line 0. */
    0xA1, 0xC8, 0xDA, 0x12,           /* Columns and rows as the usual modules wire them. */
    0x81, 0x40,                       /* Dim, as the same text may stand for months. */
    0xD9, 0xF1,                       /* Precharge that suits the internal pump. */
    0xA4, 0xA6, 0x2E,                 /* Show the RAM, not inverted, not scrolling. */
    0x20, 0x00,                       /* Horizontal addressing... */
    0x21, 0x00, TB_SCREEN_WIDTH - 1,  /* ...over every column... */
    0x22, 0x00, TB_SCREEN_PAGES - 1,  /* ...and page. */
    0x8D, 0x14, 0xAF,                 /* Charge pump on, then display on. */
};
// clang-format on

static tb_screen_t screen;

void tb_ssd1306_start(void) {
    tb_spi_start(spi, TB_SPI_MODE_0, MAX_SPI_CLOCK_HZ);
    tb_wait_us(RESET_US); /* The reset pin has been low since start-up, which holds the display in reset. */
    tb_pin_write(TB_PIN_DISPLAY_RESET, true);
    tb_wait_us(RESET_US);
}

void tb_ssd1306_show(const tb_panel_t *panel) {
    while (tb_spi_transfer_running(spi)) {
    }
    tb_spi_end_transfer(spi); /* Deselecting it also restarts its count of bits. */

    tb_screen_draw(&screen, panel);

    tb_pin_write(TB_PIN_DISPLAY_DATA, false);
    tb_spi_select(spi, true);
    for (size_t index = 0; index < sizeof setup_commands; index++) {
        tb_spi_exchange(spi, setup_commands[index]);
    }
    tb_pin_write(TB_PIN_DISPLAY_DATA, true);
    tb_spi_begin_write(spi, (const uint8_t *)screen.pages, sizeof screen.pages);
}
