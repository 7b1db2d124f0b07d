#include "fake_board.h"

#include <string.h>

#include "tb_network.h"

#define TICK_MS 10
#define ERASE_MS 1500

uint8_t fake_flash[TB_BOARD_STORE_SECTORS][FAKE_SECTOR_BYTES] __attribute__((aligned(4)));
int32_t fake_flash_steps_left = -1;
uint32_t fake_flash_misuses;

/* Python reads and sets these by name. */
uint32_t fake_milliseconds;
uint32_t fake_receive_overflows;
uint32_t fake_shaft_millirpm;
uint32_t fake_sensor_starts;
bool fake_power_failed;
bool fake_flash_worn; /* Programming changes nothing, and reports no error. */
bool fake_button;
bool fake_clipped;
tb_panel_t fake_panel;
tb_reset_t fake_reset;
void (*fake_network)(int8_t *arena);

static uint8_t received[TB_BOARD_RECEIVE_BYTES];
static size_t received_count;
static uint8_t sent[1 << 20];
static size_t sent_count;
static bool asleep;
static uint32_t cycles;

static struct {
    const int16_t *samples;
    size_t count;
    size_t position;
    float g_per_count;
    uint32_t rate_hz; /* 0 while stopped */
    uint32_t owed_millisamples;
} sensor;

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t take(uint8_t *queue, size_t *queued, uint8_t *bytes, size_t capacity) {
    size_t count = smaller(*queued, capacity);
    memcpy(bytes, queue, count);
    memmove(queue, queue + count, *queued -= count);
    return count;
}

void fake_receive(const uint8_t *bytes, size_t count) {
    size_t copied = smaller(count, sizeof received - received_count);
    memcpy(received + received_count, bytes, copied);
    received_count += copied;
    fake_receive_overflows += copied < count;
}

size_t fake_take_sent(uint8_t *bytes, size_t capacity) {
    return take(sent, &sent_count, bytes, capacity);
}

void fake_play(const int16_t *samples, size_t count, float g_per_count) {
    sensor.samples = samples;
    sensor.count = count;
    sensor.position = 0;
    sensor.g_per_count = g_per_count;
}

void fake_stall(uint32_t milliseconds) {
    fake_milliseconds += milliseconds;
    sensor.owed_millisamples += milliseconds * sensor.rate_hz;
    for (; sensor.count && sensor.owed_millisamples >= 1000; sensor.owed_millisamples -= 1000) {
        tb_sampling_deliver(&sensor.samples[sensor.position++ % sensor.count], 1, fake_clipped, false);
    }
    sensor.owed_millisamples %= 1000;
}

void fake_run(uint32_t milliseconds) {
    for (uint32_t passed = 0;; passed += TICK_MS) {
        for (asleep = false; !asleep && !fake_power_failed;) {
            tb_app_step();
        }
        if (passed >= milliseconds) {
            return;
        }
        fake_stall(TICK_MS);
    }
}

/* Generated kernels are Cortex-M4 code, so Python stands in for them. Without it the logits are features. */
void tb_network_run(int8_t *arena) {
    if (fake_network) {
        fake_network(arena);
    }
}

uint32_t tb_board_clock_hz(void) {
    return 1000000;
}

uint32_t tb_board_cycles(void) {
    return cycles += 1000;
}

uint32_t tb_board_milliseconds(void) {
    return fake_milliseconds;
}

void tb_board_sleep(void) {
    asleep = true;
}

size_t tb_board_serial_read(uint8_t *bytes, size_t capacity) {
    return take(received, &received_count, bytes, capacity);
}

void tb_board_serial_write(const uint8_t *bytes, size_t count) {
    size_t copied = fake_power_failed ? 0 : smaller(count, sizeof sent - sent_count);
    memcpy(sent + sent_count, bytes, copied);
    sent_count += copied;
}

float tb_board_sensor_start(const tb_settings_t *settings, uint32_t sample_rate_hz) {
    (void)settings;
    fake_sensor_starts++;
    sensor.rate_hz = sensor.count ? sample_rate_hz : 0;
    return sensor.count ? sensor.g_per_count : 0;
}

void tb_board_sensor_stop(void) {
    sensor.rate_hz = 0;
}

uint32_t tb_board_shaft_millirpm(void) {
    return fake_shaft_millirpm;
}

size_t tb_board_store_sector_bytes(void) {
    return FAKE_SECTOR_BYTES;
}

const uint8_t *tb_board_store_sector(unsigned sector) {
    return fake_flash[sector];
}

/* The bits that an operation leaves untouched: none, or an arbitrary half when the power fails in it. */
static uint32_t undone_bits(void) {
    fake_power_failed = fake_flash_steps_left-- == 0;
    return fake_power_failed ? 0x5A3C96E1 : 0;
}

bool tb_board_store_program(unsigned sector, size_t offset, uint32_t word) {
    if (!fake_power_failed && !fake_flash_worn) {
        uint32_t stored;
        memcpy(&stored, &fake_flash[sector][offset], sizeof stored);
        fake_flash_misuses += stored != 0xFFFFFFFF || offset % sizeof stored;
        stored &= word | undone_bits();
        memcpy(&fake_flash[sector][offset], &stored, sizeof stored);
    }
    return !fake_power_failed;
}

bool tb_board_store_erase(unsigned sector) {
    if (!fake_power_failed) {
        fake_flash_misuses += sensor.rate_hz != 0;
        /* A cut erase spares the sector's header, which is the case that could mislead. */
        size_t spared = undone_bits() ? FAKE_SECTOR_BYTES / 64 : 0;
        memset(fake_flash[sector] + spared, 0xFF, FAKE_SECTOR_BYTES - spared);
        fake_milliseconds += ERASE_MS;
    }
    return !fake_power_failed;
}

void tb_board_show(const tb_panel_t *panel) {
    fake_panel = *panel;
}

bool tb_board_button_pressed(void) {
    bool pressed = fake_button;
    fake_button = false;
    return pressed;
}

void tb_board_feed_watchdog(void) {
}

tb_reset_t tb_board_last_reset(void) {
    return fake_reset;
}

uint32_t tb_board_stack_bytes(void) {
    return 6144;
}

uint32_t tb_board_stack_used_bytes(void) {
    return 1024;
}
