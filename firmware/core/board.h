/* What a board gives the portable application, and the few calls that go the other way.
 * Unless a comment says otherwise, the application calls these from its main loop only. */
#ifndef TB_BOARD_H
#define TB_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tb_protocol.h"

/* ---- The application, called by the board ---- */

/* main() sets up the chip, calls tb_app_start once, then tb_app_step for ever. */
void tb_app_start(void);
void tb_app_step(void);

/* From the sensor's interrupt, always at the same priority: any number of samples, at the rate that
 * tb_board_sensor_start was given. `clipped`: too many of the raw samples behind them were at the limit of
 * the sensor's range. `flat`: those raw samples were all equal. */
void tb_sampling_deliver(const int16_t *samples, size_t count, bool clipped, bool flat);

/* From the same interrupt: about `count` samples were lost here, as when a sensor's FIFO overflowed. */
void tb_sampling_lose(uint32_t count);

/* ---- Time ---- */

uint32_t tb_board_clock_hz(void);
uint32_t tb_board_cycles(void);       /* Free-running; wraps. */
uint32_t tb_board_milliseconds(void); /* Since reset; wraps. */

/* Until the next interrupt, and for 10 ms at most. */
void tb_board_sleep(void);

/* ---- Serial line ---- */

/* The board keeps this many received bytes while the application is busy; the host sends no more. A chosen
 * round figure, which holds three of the longest frames. */
#define TB_BOARD_RECEIVE_BYTES 4096

/* Never waits. Returns how many bytes it copied. */
size_t tb_board_serial_read(uint8_t *bytes, size_t capacity);

/* Copies the bytes, waiting only while the transmit queue is full. */
void tb_board_serial_write(const uint8_t *bytes, size_t count);

/* ---- Sensor and tachometer ---- */

/* Starts the sensor and the tachometer that `settings` name. Returns g per delivered count, or 0 where the
 * sensor is absent or cannot give this rate; the application then tries again every second. */
float tb_board_sensor_start(const tb_settings_t *settings, uint32_t sample_rate_hz);

/* Nothing is delivered after this returns. Harmless when the sensor is not running. */
void tb_board_sensor_stop(void);

/* Mean shaft speed since the last call, in thousandths of an rpm, or 0 where the tachometer's pulses have
 * stopped. */
uint32_t tb_board_shaft_millirpm(void);

/* ---- Flash for the settings log: sectors that a new firmware leaves alone ---- */

#define TB_BOARD_STORE_SECTORS 2

size_t tb_board_store_sector_bytes(void);

/* Word-aligned. Erased flash reads 0xFF. */
const uint8_t *tb_board_store_sector(unsigned sector);

/* Programs one erased, aligned word. False where the flash reports an error. */
bool tb_board_store_program(unsigned sector, size_t offset, uint32_t word);

/* May stall the chip, so the application stops the sensor first. The watchdog's period must be longer. */
bool tb_board_store_erase(unsigned sector);

/* ---- Display, lights, alarm output and button ---- */

typedef enum {
    TB_CONDITION_UNJUDGED, /* Starting, stopped, not configured, or a gap. */
    TB_CONDITION_HEALTHY,
    TB_CONDITION_FAULT,
    TB_CONDITION_SENSOR_FAULT,
} tb_condition_t;

typedef struct {
    const char *verdict; /* As the host names it, such as "outer". */
    const char *detail;  /* Why there is no verdict, or "". */
    tb_condition_t condition;
    uint8_t confidence_percent;
    bool has_level;
    uint32_t velocity_rms_um_s;
    char zone; /* 'A' to 'D' by ISO 20816-3, or 0. */
    bool learning;
    bool alarm;
    const char *severity; /* Of a fault, such as "suspected"; else NULL. */
} tb_panel_t;

/* Sets the display, the lights and the alarm output, once a window. Takes 50 ms at most. */
void tb_board_show(const tb_panel_t *panel);

/* True once for each press that was held long enough to be deliberate. */
bool tb_board_button_pressed(void);

/* ---- Watchdog, resets and stack ---- */

/* The board starts the watchdog before tb_app_start; every step of the application feeds it. */
void tb_board_feed_watchdog(void);

/* The cause of the last reset. After a processor fault, also the registers that the fault handler saved. */
tb_reset_t tb_board_last_reset(void);

uint32_t tb_board_stack_bytes(void);
uint32_t tb_board_stack_used_bytes(void); /* The high-water mark. */

#endif
