/* What a sensor's driver implements, and what it calls. tinybearing/sensors.py lists the drivers. */
#ifndef TB_SENSOR_H
#define TB_SENSOR_H

#include "board.h"
#include "drivers/resampler.h"

/* One sensor runs at a time, so all share this buffer for DMA. It holds three ticks' samples of the fastest
 * sensor, and a whole number of the IIS3DWB's seven-byte FIFO words. */
#define TB_SENSOR_BUFFER_BYTES 1792
extern union tb_sensor_buffer {
    uint8_t bytes[TB_SENSOR_BUFFER_BYTES];
    int16_t samples[TB_SENSOR_BUFFER_BYTES / 2];
} tb_sensor_buffer;

/* Of the raw samples, which are those before resampling. */
typedef struct {
    float rate_hz;
    float g_per_count;
    int16_t rail_counts; /* A sample this far from zero, or farther, is clipped. */
} tb_sensor_format_t;

typedef struct {
    /* From the main loop. False where the sensor is absent. */
    bool (*start)(const tb_settings_t *settings, tb_sensor_format_t *format);
    void (*stop)(void);
    /* From the tick interrupt, between `start` and `stop`. It passes on what has arrived with
     * tb_sensor_deliver or tb_sensor_report_overrun, and never waits for samples. */
    void (*poll)(void);
} tb_sensor_driver_t;

/* The table is generated, and its index is the sensor's number in the settings. */
typedef struct {
    const tb_sensor_driver_t *driver;
    const tb_resampler_filter_t *filter;
} tb_sensor_t;
extern const tb_sensor_t tb_sensors[TB_SENSOR_COUNT];

/* Takes TB_RESAMPLER_MAX_INPUT raw samples at most, resamples them, and gives them to the application. */
void tb_sensor_deliver(const int16_t *raw, size_t count);

/* Whatever the sensor has measured since tb_microseconds() read `since_us` is lost. */
void tb_sensor_report_overrun(uint32_t since_us);

/* Called every TB_TICK_US, from an interrupt. */
void tb_sensor_tick(void);

#endif
