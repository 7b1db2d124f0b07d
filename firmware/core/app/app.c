/* The main loop. */
#include "app/counters.h"
#include "app/live.h"
#include "app/persistent.h"
#include "app/requests.h"
#include "board.h"

/* Bytes taken from the serial line in one pass of the loop: a chosen round figure, small enough that a flood
 * of requests cannot keep the loop from the sensor's samples. */
#define BYTES_PER_STEP 64

static tb_frame_reader_t reader;

/* Returns whether any byte had arrived. */
static bool serve_host(void) {
    uint8_t bytes[BYTES_PER_STEP];
    size_t count = tb_board_serial_read(bytes, sizeof bytes);
    for (size_t i = 0; i < count; i++) {
        tb_frame_t frame;
        tb_frame_progress_t progress = tb_frame_read(&reader, bytes[i], &frame);
        if (progress == TB_FRAME_READY) {
            tb_requests_answer(&frame);
        } else if (progress == TB_FRAME_CORRUPT) {
            tb_counters_add_bad_frame();
        }
    }
    return count > 0;
}

void tb_app_start(void) {
    tb_persistent_load();
    tb_live_start();
    tb_requests_greet(0);
}

void tb_app_step(void) {
    tb_board_feed_watchdog();
    tb_counters_update_uptime();
    bool busy = serve_host();
    tb_host_mode_t host = tb_requests_host_mode();
    if (host != TB_HOST_REPLAYING) {
        busy |= tb_live_step(host == TB_HOST_WATCHING);
    }
    if (!busy) {
        tb_board_sleep();
    }
}
