#include "app/acquisition.h"

#include <string.h>

#include "app/sample_queue.h"
#include "app/sections.h"
#include "board.h"

/* With no block for this long, the sensor counts as missing, and is started again. A chosen round figure: at
 * 10,240 Hz a block is due every 12.5 ms. */
#define SENSOR_TIMEOUT_MS 1000

_Static_assert(TB_WINDOW_SAMPLES % TB_BLOCK_SAMPLES == 0, "a window is whole blocks");

int16_t tb_window_samples[TB_WINDOW_SAMPLES] TB_SECOND_RAM;

static tb_live_window_t current;
static bool started;
static bool sensor_missing;
static float g_per_count;
static uint32_t last_block_ms;

/* A window is flat only if every block is, and has the other flags if any block does. */
static void begin_window(void) {
    current = (tb_live_window_t){
        .number = current.number + 1,
        .window = {.samples = tb_window_samples,
                   .scale = g_per_count,
                   .flags = TB_WINDOW_SCALE_IS_G | TB_WINDOW_FLAT},
    };
}

static void add_block(uint8_t flags) {
    current.window.flags |= flags & ~TB_WINDOW_FLAT;
    current.window.flags &= flags | ~TB_WINDOW_FLAT;
    current.window.count += TB_BLOCK_SAMPLES;
    current.complete = current.window.count == TB_WINDOW_SAMPLES;
}

static void start(const tb_settings_t *settings) {
    tb_sample_queue_restart();
    g_per_count = tb_board_sensor_start(settings, TB_SAMPLE_RATE_HZ);
    started = true;
    last_block_ms = tb_board_milliseconds();
    begin_window();
}

static void complete_flat_window(void) {
    tb_acquisition_stop();
    sensor_missing = true;
    if (current.window.count) {
        begin_window();
    }
    memset(tb_window_samples, 0, TB_BLOCK_SAMPLES * sizeof *tb_window_samples);
    current.window = (tb_window_t){tb_window_samples, TB_BLOCK_SAMPLES, .scale = 1, .flags = TB_WINDOW_FLAT};
    current.complete = true;
}

void tb_acquisition_stop(void) {
    tb_board_sensor_stop();
    started = false;
}

const tb_live_window_t *tb_acquisition_step(const tb_settings_t *settings) {
    if (!started) {
        start(settings);
    } else if (current.complete) {
        begin_window();
    }
    uint8_t flags;
    while (!current.complete && tb_sample_queue_take(tb_window_samples + current.window.count, &flags)) {
        add_block(flags);
        sensor_missing = false;
        last_block_ms = tb_board_milliseconds();
    }
    if (!current.complete && tb_board_milliseconds() - last_block_ms > SENSOR_TIMEOUT_MS) {
        complete_flat_window();
    }
    return &current;
}

bool tb_acquisition_sensor_missing(void) {
    return sensor_missing;
}
