#include "app/counters.h"

#include "app/acquisition.h"
#include "app/persistent.h"
#include "app/sample_queue.h"
#include "app/store.h"
#include "board.h"

static uint32_t uptime_s;
static uint32_t bad_frames;

void tb_counters_update_uptime(void) {
    uptime_s += (tb_board_milliseconds() - uptime_s * 1000) / 1000;
}

void tb_counters_add_bad_frame(void) {
    bad_frames++;
}

static uint8_t learned_ranges(void) {
    uint8_t count = 0;
    for (unsigned i = 0; i < TB_SPEED_RANGES; i++) {
        count += tb_persistent.state.baseline.ranges[i].complete != 0;
    }
    return count;
}

tb_counters_t tb_counters_read(void) {
    return (tb_counters_t){
        .build_id = TB_BUILD_ID,
        .uptime_s = uptime_s,
        .overruns = tb_sample_queue_overruns(),
        .lost_samples = tb_sample_queue_lost_samples(),
        .erases = tb_store_erases(),
        .flash_failures = tb_persistent.flash_failures,
        .bad_frames = bad_frames,
        .stack_bytes = tb_board_stack_bytes(),
        .stack_used_bytes = tb_board_stack_used_bytes(),
        .learned_ranges = learned_ranges(),
        .sensor_missing = tb_acquisition_sensor_missing(),
    };
}
