/* Stands in for the application, so that tests can call the board's functions one by one.
 * A request is a letter and three words; an answer is a count of bytes, then the bytes. */
#include <string.h>

#include "board.h"
#include "stm32f4/registers.h"

#define CAPTURE_SAMPLES 32768

static int16_t captured[CAPTURE_SAMPLES];
static volatile struct {
    uint32_t delivered, clipped_blocks, moving_blocks, overruns, lost;
} seen;

void tb_sampling_deliver(const int16_t *samples, size_t count, bool clipped, bool flat) {
    for (size_t index = 0; index < count && seen.delivered + index < CAPTURE_SAMPLES; index++) {
        captured[seen.delivered + index] = samples[index];
    }
    seen.delivered += count;
    seen.clipped_blocks += clipped;
    seen.moving_blocks += !flat;
    /* As any handler may: clears the GE flags, and is then itself interrupted. */
    __UADD8(0, 0);
    NVIC_SetPendingIRQ(DMA1_Stream6_IRQn);
}

void tb_sampling_lose(uint32_t count) {
    seen.overruns++;
    seen.lost += count;
}

static void receive(void *bytes, size_t count) {
    for (size_t got = 0; (got += tb_board_serial_read((uint8_t *)bytes + got, count - got)) < count;) {
        tb_board_feed_watchdog();
        tb_board_sleep();
    }
}

static void answer(const volatile void *bytes, uint32_t count) {
    tb_board_serial_write((const uint8_t *)&count, sizeof count);
    tb_board_serial_write((const uint8_t *)bytes, count);
}

static void answer_word(uint32_t word) {
    answer(&word, sizeof word);
}

static void idle(uint32_t milliseconds) {
    for (uint32_t start = tb_board_milliseconds(); tb_board_milliseconds() - start < milliseconds;) {
        tb_board_feed_watchdog();
        tb_board_sleep();
    }
}

__attribute__((noinline)) static uint32_t use_stack(uint32_t kilobytes) {
    volatile uint8_t block[1024];
    block[0] = 1;
    return kilobytes > 1 ? use_stack(kilobytes - 1) + block[0] : block[0];
}

static void start_sensor(void) {
    tb_settings_t settings;
    receive(&settings, sizeof settings);
    tb_board_sensor_stop();
    memset((void *)&seen, 0, sizeof seen);
    float g_per_count = tb_board_sensor_start(&settings, 10240);
    answer(&g_per_count, sizeof g_per_count);
}

static void show(const uint32_t *arguments) {
    char texts[2][64];
    receive(texts, sizeof texts);
    const uint8_t *fields = (const uint8_t *)arguments;
    tb_board_show(&(tb_panel_t){texts[0], texts[1], .condition = fields[0], .confidence_percent = fields[1],
                                .has_level = fields[2], .zone = fields[3], .learning = fields[4],
                                .alarm = fields[5], .velocity_rms_um_s = arguments[2]});
    idle(10);
    answer_word(0);
}

void tb_app_start(void) {
    answer_word(0); /* Says that it has booted. */
}

void tb_app_step(void) {
    char letter;
    uint32_t arguments[3];
    receive(&letter, 1);
    receive(arguments, sizeof arguments);
    switch (letter) {
    case 'a':
        return start_sensor();
    case 'b':
        return answer_word(tb_board_button_pressed());
    case 'c':
        return answer(captured, arguments[0] * sizeof *captured);
    case 'd':
        return show(arguments);
    case 'e':
        idle(arguments[1]);
        receive(captured, arguments[0]);
        return answer(captured, arguments[0]);
    case 'g':
        __UADD8(arguments[0], arguments[0]); /* Sets the GE flag of each byte that carries. */
        idle(20);
        return answer_word(__SEL(UINT32_MAX, 0));
    case 'i':
        idle(arguments[0]);
        return answer(&seen, sizeof seen);
    case 'k':
        use_stack(arguments[0]);
        return answer_word(tb_board_stack_used_bytes());
    case 'm':
        return answer_word(tb_board_milliseconds());
    case 'p':
        return answer_word(tb_board_store_program(arguments[0], arguments[1], arguments[2]));
    case 'r': {
        tb_reset_t reset = tb_board_last_reset();
        return answer(&reset, sizeof reset);
    }
    case 't':
        return answer_word(tb_board_shaft_millirpm());
    case 'x':
        return answer_word(tb_board_store_erase(arguments[0]));
    case 'H':
        for (;;) {
            tb_board_sleep();
        }
    case 'S':
        NVIC_SystemReset();
        return;
    case 'U':
        __builtin_trap();
    case 'W':
        *(volatile uint32_t *)arguments[0] = arguments[1];
        return answer_word(0);
    }
}
