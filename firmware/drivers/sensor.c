/* From any sensor's raw samples to the application's: the checks for clipping and a flat signal, then
 * resampling. */
#include "drivers/sensor.h"

#include <stdatomic.h>

#include "drivers/bus.h"
#include "drivers/extremes.h"
#include "dsp/instructions.h"
#include "tb_decision_constants.h"
#include "tb_sensor_filters.h"

/* The clipping bucket holds a tenth of a second of its leak, a chosen round figure. With TB_CLIPPED_ONE_IN at
 * 100, a millisecond of clipped samples in a row fills it. */
#define CLIPPING_BUCKETS_PER_S 10

union tb_sensor_buffer tb_sensor_buffer;

static const tb_sensor_driver_t *volatile running_driver;
static tb_resampler_t resampler;

static struct {
    int32_t rail_counts;
    int32_t level, capacity;
} clipping;

float tb_board_sensor_start(const tb_settings_t *settings, uint32_t sample_rate_hz) {
    tb_board_sensor_stop();
    if (settings->sensor >= TB_SENSOR_COUNT || sample_rate_hz != TB_RESAMPLED_RATE_HZ) {
        return 0;
    }
    const tb_sensor_t *sensor = &tb_sensors[settings->sensor];
    tb_sensor_format_t format;
    if (!sensor->driver->start(settings, &format)) {
        return 0;
    }
    tb_resampler_start(&resampler, sensor->filter, format.rate_hz / TB_RESAMPLED_RATE_HZ);
    clipping.rail_counts = format.rail_counts;
    clipping.level = 0;
    clipping.capacity = (int32_t)(format.rate_hz / CLIPPING_BUCKETS_PER_S);
    tb_tachometer_start(settings->tachometer_pulses);
    /* The tick must see all of the above once it sees the driver. */
    atomic_thread_fence(memory_order_seq_cst);
    running_driver = sensor->driver;
    return format.g_per_count;
}

void tb_board_sensor_stop(void) {
    const tb_sensor_driver_t *driver = running_driver;
    running_driver = NULL;
    atomic_thread_fence(memory_order_seq_cst);
    if (driver) {
        driver->stop();
        tb_tachometer_stop();
    }
}

void tb_sensor_tick(void) {
    const tb_sensor_driver_t *driver = running_driver;
    if (driver) {
        driver->poll();
    }
}

/* As in a recording, one sample in TB_CLIPPED_ONE_IN may clip: a failing bearing's hardest impacts must not
 * turn its verdict into a sensor fault. This is a leaky bucket. Each clipped sample adds TB_CLIPPED_ONE_IN to
 * its level, every sample drains 1, and the signal counts as clipping while the bucket is full. */
static bool is_clipping(const int16_t *raw, size_t count, tb_extremes_t extremes) {
    const int32_t rail_counts = clipping.rail_counts;
    int32_t clipped_samples = 0;
    if (extremes.highest >= rail_counts || extremes.lowest <= -rail_counts) {
        for (size_t index = 0; index < count; index++) {
            clipped_samples += raw[index] >= rail_counts || raw[index] <= -rail_counts;
        }
    }
    int32_t level = clipping.level + clipped_samples * TB_CLIPPED_ONE_IN - (int32_t)count;
    clipping.level = tb_clamp(level, 0, clipping.capacity);
    return clipping.level == clipping.capacity;
}

/* The resampling filter rounds off a clipped peak, so clipping is looked for before it. */
void tb_sensor_deliver(const int16_t *raw, size_t count) {
    if (count == 0) {
        return;
    }
    tb_extremes_t extremes = tb_find_extremes(raw, count);
    bool clipped = is_clipping(raw, count, extremes);
    int16_t samples[TB_RESAMPLER_MAX_OUTPUT];
    size_t sample_count = tb_resample(&resampler, raw, count, samples);
    tb_sampling_deliver(samples, sample_count, clipped, extremes.lowest == extremes.highest);
}

/* The count is rounded up, so that no overrun is reported as losing nothing. */
void tb_sensor_report_overrun(uint32_t since_us) {
    uint64_t lost_us = tb_microseconds() - since_us;
    tb_resampler_reset(&resampler);
    tb_sampling_lose(1 + lost_us * TB_RESAMPLED_RATE_HZ / TB_US_PER_S);
}
