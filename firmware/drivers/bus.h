/* All that the drivers may ask of the microcontroller: time, pins, and a handle for each bus. The drivers
 * know no registers; stm32f4/ implements this with the pins of the board's description. */
#ifndef TB_BUS_H
#define TB_BUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Generated, with tb_pin_t and TB_TICK_US. The tick is the interrupt that polls the drivers. */
#include "tb_board_config.h"

/* ---- Time ---- */

#define TB_US_PER_S 1000000u

/* Keeps counting while a flash erase stalls the core. Wraps after 71 minutes. */
uint32_t tb_microseconds(void);

/* From the main loop only. Sleeps from one interrupt to the next, so it may return up to a tick late. */
void tb_wait_us(uint32_t duration_us);

/* ---- Pins ---- */

/* Active is high, unless the board's description says `active_low`. Every output starts inactive. */
void tb_pin_write(tb_pin_t pin, bool active);
bool tb_pin_read(tb_pin_t pin);

/* ---- SPI: one device with its chip select, in bytes, most significant bit first ---- */

typedef struct tb_spi_device tb_spi_device_t;
extern const tb_spi_device_t tb_sensor_spi, tb_display_spi;

typedef enum { TB_SPI_MODE_0, TB_SPI_MODE_1, TB_SPI_MODE_2, TB_SPI_MODE_3 } tb_spi_mode_t;

/* Runs the bus at the fastest clock that it has, up to `max_clock_hz`. */
void tb_spi_start(const tb_spi_device_t *device, tb_spi_mode_t mode, uint32_t max_clock_hz);

void tb_spi_select(const tb_spi_device_t *device, bool selected);

/* Waits for the byte. It returns with the bus idle, so the caller may deselect the device at once. */
uint8_t tb_spi_exchange(const tb_spi_device_t *device, uint8_t byte);

/* Each begins a transfer by DMA, and returns at once. A read sends zeros. `bytes` must be static, and not
 * TB_SECOND_RAM, since DMA may be unable to reach that or the stack. */
void tb_spi_begin_read(const tb_spi_device_t *device, uint8_t *bytes, size_t count);
void tb_spi_begin_write(const tb_spi_device_t *device, const uint8_t *bytes, size_t count);

bool tb_spi_transfer_running(const tb_spi_device_t *device);

/* Call one of these between a transfer and any other use of the bus: `end` once it is no longer running, or
 * `abort` at any time. Each waits for the last bit to leave, and then deselects the device. */
void tb_spi_end_transfer(const tb_spi_device_t *device);
void tb_spi_abort_transfer(const tb_spi_device_t *device);

/* ---- ADC: one input, converted at a steady rate into a ring buffer ---- */

typedef struct tb_adc_stream tb_adc_stream_t;
extern const tb_adc_stream_t tb_sensor_adc;

/* Samples are unsigned and left-aligned: 0 is ground, and this count would be the reference voltage. */
#define TB_ADC_FULL_SCALE_COUNTS 65536

typedef struct {
    float rate_hz; /* The nearest that the chip has to the rate asked for. */
    float reference_uv;
} tb_adc_format_t;

/* From the main loop. Powers the converter up. */
tb_adc_format_t tb_adc_start(const tb_adc_stream_t *stream, float rate_hz);

/* Clears any overrun, and stores samples in the circular buffer `ring`, by DMA, from index 0 on. */
void tb_adc_begin_ring(const tb_adc_stream_t *stream, int16_t *ring, size_t ring_samples);

/* The index in the ring that the next sample will go to. */
size_t tb_adc_position(const tb_adc_stream_t *stream, size_t ring_samples);

/* A sample was converted before the last had been stored. No more are stored until tb_adc_begin_ring. */
bool tb_adc_overran(const tb_adc_stream_t *stream);

void tb_adc_stop(const tb_adc_stream_t *stream);

/* ---- Tachometer input, which tb_board_shaft_millirpm reads ---- */

/* With 0 pulses per revolution it stays off, and the speed reads 0. */
void tb_tachometer_start(uint32_t pulses_per_revolution);
void tb_tachometer_stop(void);

#endif
