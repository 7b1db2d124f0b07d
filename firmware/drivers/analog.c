/* An analog accelerometer, biased at half the ADC's reference. Each tick delivers the ring's new samples. */
#include "drivers/bus.h"
#include "drivers/sensor.h"
#include "dsp/instructions.h"
#include "tb_sensor_filters.h"

/* A sample this near to ground or to the reference is clipped, since no amplifier's output quite reaches
 * either. A chosen round figure. */
#define RAIL_MARGIN_UV 60000.0f

#define RING_SAMPLES (TB_SENSOR_BUFFER_BYTES / sizeof(int16_t))

/* After a longer wait between two polls, the ADC may overwrite the ring's oldest samples before they have
 * been copied. It is the ring's length in time, less a chosen round millisecond for the copying. */
#define MAX_POLL_INTERVAL_US ((uint32_t)(RING_SAMPLES / TB_ADC_RATE_HZ * TB_US_PER_S) - 1000)

static const tb_adc_stream_t *const adc = &tb_sensor_adc;

static size_t read_index;
static uint32_t delivered_until_us;

static void restart_ring(void) {
    tb_adc_begin_ring(adc, tb_sensor_buffer.samples, RING_SAMPLES);
    read_index = 0;
    delivered_until_us = tb_microseconds();
}

/* From unsigned samples to signed ones whose zero is half the reference, two at a time. `count` is even. */
static void remove_bias(int16_t *raw, size_t count) {
    TB_UNROLL(4)
    for (size_t index = 0; index < count / 2; index++) {
        tb_store_pair(&raw[2 * index], tb_load_pair(&raw[2 * index]) ^ 0x80008000u);
    }
}

static void deliver_until(size_t end_index) {
    while (read_index != end_index) {
        size_t count = (end_index > read_index ? end_index : RING_SAMPLES) - read_index;
        count = count < TB_RESAMPLER_MAX_INPUT ? count : TB_RESAMPLER_MAX_INPUT;
        int16_t *raw = &tb_sensor_buffer.samples[read_index];
        remove_bias(raw, count);
        tb_sensor_deliver(raw, count);
        read_index = (read_index + count) % RING_SAMPLES;
    }
}

static void poll(void) {
    uint32_t now_us = tb_microseconds();
    if (now_us - delivered_until_us > MAX_POLL_INTERVAL_US || tb_adc_overran(adc)) {
        tb_sensor_report_overrun(delivered_until_us);
        restart_ring();
        return;
    }
    delivered_until_us = now_us;
    deliver_until(tb_adc_position(adc, RING_SAMPLES) & ~1u); /* Whole pairs. */
}

/* An analog sensor cannot say whether it is there. Without one, the wiring's pull-down holds the input at
 * ground, which is clipping. */
static bool start(const tb_settings_t *settings, tb_sensor_format_t *format) {
    if (settings->sensitivity_uv_per_g == 0) {
        return false;
    }
    tb_adc_format_t converter = tb_adc_start(adc, TB_ADC_RATE_HZ);
    float uv_per_count = converter.reference_uv / TB_ADC_FULL_SCALE_COUNTS;
    *format = (tb_sensor_format_t){
        .rate_hz = converter.rate_hz,
        .g_per_count = uv_per_count / settings->sensitivity_uv_per_g,
        .rail_counts = (int16_t)(TB_ADC_FULL_SCALE_COUNTS / 2 - RAIL_MARGIN_UV / uv_per_count),
    };
    restart_ring();
    return true;
}

static void stop(void) {
    tb_adc_stop(adc);
}

const tb_sensor_driver_t tb_analog_driver = {start, stop, poll};
