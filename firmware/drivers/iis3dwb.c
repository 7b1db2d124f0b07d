/* ST's IIS3DWB, read through its FIFO. Each tick delivers the burst of FIFO words that the tick before began
 * to read by DMA, and begins the next. Register names and codes are those of ST's iis3dwb_reg.h. */
#include <string.h>

#include "drivers/bus.h"
#include "drivers/sensor.h"
#include "dsp/instructions.h"
#include "tb_sensor_filters.h"

enum {
    FIFO_CTRL3 = 0x09,
    FIFO_CTRL4 = 0x0A,
    WHO_AM_I = 0x0F,
    CTRL1_XL = 0x10,
    CTRL3_C = 0x12,
    CTRL4_C = 0x13,
    FIFO_STATUS1 = 0x3A,
    INTERNAL_FREQ_FINE = 0x63,
    FIFO_DATA_OUT_TAG = 0x78,
};

#define READ 0x80
#define IDENTITY 0x7B
#define CTRL1_XL_ENABLE 0xA0
#define CTRL1_XL_RANGE_SHIFT 2
#define CTRL3_C_RESET 0x01
#define CTRL3_C_INCREMENT 0x04
#define CTRL3_C_BLOCK_UPDATE 0x40
#define CTRL4_C_NO_I2C 0x04
#define BATCH_EVERY_SAMPLE 0x0A
#define FIFO_BYPASS 0x00
#define FIFO_CONTINUOUS 0x06
#define STATUS_WORD_COUNT 0x03FF
#define STATUS_OVERRUN 0x4800 /* The FIFO is overflowing, or has since the last read. */
#define TAG_ACCELERATION 2

#define WORD_BYTES 7 /* A FIFO word: a tag, then X, Y and Z. */
#define BURST_WORDS (TB_SENSOR_BUFFER_BYTES / WORD_BYTES)
#define RATE_STEP 0.0015f /* Of the nominal rate, for each count of INTERNAL_FREQ_FINE. */
#define G_PER_COUNT_PER_G_OF_RANGE 30.5e-6f
#define MAX_SPI_CLOCK_HZ 10000000

/* A sample within 0.2% of full scale is clipped: a chosen round figure. */
#define RAIL_COUNTS 32700

/* The wait after power-up or a software reset: a chosen round figure. */
#define BOOT_US 10000

_Static_assert(BURST_WORDS <= TB_RESAMPLER_MAX_INPUT, "a burst is resampled in one call");

static const tb_spi_device_t *const spi = &tb_sensor_spi;

static size_t axis_offset; /* Of the chosen axis within a FIFO word, in bytes. */
static size_t burst_words; /* 0 while no burst is being read. */
static uint32_t burst_start_us;
static uint32_t delivered_until_us;

/* `command` is a register's address, with READ set or not. */
static void send_command(uint8_t command) {
    tb_spi_select(spi, true);
    tb_spi_exchange(spi, command);
}

static void write_register(uint8_t address, uint8_t value) {
    send_command(address);
    tb_spi_exchange(spi, value);
    tb_spi_select(spi, false);
}

/* `count` registers, four at most, as a little-endian number. */
static uint32_t read_registers(uint8_t first, unsigned count) {
    uint32_t value = 0;
    send_command(first | READ);
    for (unsigned index = 0; index < count; index++) {
        value |= (uint32_t)tb_spi_exchange(spi, 0) << (8 * index);
    }
    tb_spi_select(spi, false);
    return value;
}

static void restart_fifo(void) {
    write_register(FIFO_CTRL4, FIFO_BYPASS);
    write_register(FIFO_CTRL4, FIFO_CONTINUOUS);
    delivered_until_us = tb_microseconds();
}

static void begin_burst(size_t words) {
    burst_words = words < BURST_WORDS ? words : BURST_WORDS;
    burst_start_us = tb_microseconds();
    send_command(FIFO_DATA_OUT_TAG | READ); /* The address rolls over from each word's end to the next tag. */
    tb_spi_begin_read(spi, tb_sensor_buffer.bytes, burst_words * WORD_BYTES);
}

/* False where a tag is wrong, as when a wire comes loose in mid-burst. */
static bool deliver_burst(void) {
    int16_t raw[BURST_WORDS];
    const uint8_t *word = tb_sensor_buffer.bytes;
    TB_UNROLL(4)
    for (size_t index = 0; index < burst_words; index++, word += WORD_BYTES) {
        if (word[0] >> 3 != TAG_ACCELERATION) {
            return false;
        }
        memcpy(&raw[index], word + axis_offset, sizeof *raw); /* Little-endian, as the core is. */
    }
    tb_sensor_deliver(raw, burst_words);
    delivered_until_us = burst_start_us;
    return true;
}

static void poll(void) {
    bool intact = true;
    if (burst_words > 0) {
        if (tb_spi_transfer_running(spi)) {
            return;
        }
        tb_spi_end_transfer(spi);
        intact = deliver_burst();
        burst_words = 0;
    }
    uint32_t status = read_registers(FIFO_STATUS1, 2);
    if (!intact || status & STATUS_OVERRUN) {
        tb_sensor_report_overrun(delivered_until_us);
        restart_fifo();
    } else if (status & STATUS_WORD_COUNT) {
        begin_burst(status & STATUS_WORD_COUNT);
    }
}

static uint8_t range_code(unsigned range_g) {
    return range_g == 2 ? 0 : range_g == 4 ? 2 : range_g == 8 ? 3 : 1;
}

static bool start(const tb_settings_t *settings, tb_sensor_format_t *format) {
    tb_spi_start(spi, TB_SPI_MODE_3, MAX_SPI_CLOCK_HZ);
    tb_wait_us(BOOT_US);
    if (read_registers(WHO_AM_I, 1) != IDENTITY) {
        return false;
    }
    /* The sensor may have run on through our reset, and must be powered down for its own. */
    write_register(CTRL1_XL, 0);
    write_register(CTRL3_C, CTRL3_C_RESET | CTRL3_C_INCREMENT);
    tb_wait_us(BOOT_US);
    write_register(CTRL3_C, CTRL3_C_BLOCK_UPDATE | CTRL3_C_INCREMENT);
    write_register(CTRL4_C, CTRL4_C_NO_I2C);
    write_register(FIFO_CTRL3, BATCH_EVERY_SAMPLE);
    uint8_t control = CTRL1_XL_ENABLE | range_code(settings->range_g) << CTRL1_XL_RANGE_SHIFT;
    write_register(CTRL1_XL, control);
    tb_wait_us(2 * BOOT_US); /* Its first samples are not settled. */
    if (read_registers(CTRL1_XL, 1) != control) {
        return false;
    }
    int8_t rate_steps = (int8_t)read_registers(INTERNAL_FREQ_FINE, 1);
    *format = (tb_sensor_format_t){
        .rate_hz = TB_IIS3DWB_RATE_HZ * (1 + RATE_STEP * rate_steps),
        .g_per_count = G_PER_COUNT_PER_G_OF_RANGE * settings->range_g,
        .rail_counts = RAIL_COUNTS,
    };
    axis_offset = settings->axis == TB_AXIS_X ? 1 : settings->axis == TB_AXIS_Y ? 3 : 5;
    burst_words = 0;
    restart_fifo();
    return true;
}

static void stop(void) {
    tb_spi_abort_transfer(spi);
    write_register(FIFO_CTRL4, FIFO_BYPASS);
    write_register(CTRL1_XL, 0);
}

const tb_sensor_driver_t tb_iis3dwb_driver = {start, stop, poll};
