/* The request handlers, past the checksums that would stop a fuzzer.
 * The input is requests in a row, each a type, a length and a payload. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "app/acquisition.h"
#include "app/persistent.h"
#include "app/requests.h"
#include "fake_board.h"
#include "link/crc32.h"

#define GOOD_CHECKSUMS 0x40 /* in a type: make a RunWindow's checksums right */

static uint8_t replay_state[sizeof(tb_state_t)];

static void send(uint8_t type, const uint8_t *payload, size_t bytes) {
    static uint8_t answer[1 << 16];
    tb_requests_answer(&(tb_frame_t){TB_PROTOCOL_VERSION, type, 1, payload, bytes});
    size_t answer_bytes = fake_take_sent(answer, sizeof answer);
    assert((answer_bytes > 0) == (type < TB_FIRST_ANSWER_TYPE));
}

/* The state is the request's own bytes over and over, which reaches every field of it. */
static void prepare_run(tb_run_window_t *run, const uint8_t *pattern, size_t pattern_bytes) {
    struct {
        tb_write_t write;
        uint8_t data[sizeof replay_state];
    } message = {.write.region = TB_REGION_STATE};
    for (size_t i = 0; i < sizeof replay_state; i++) {
        message.data[i] = replay_state[i] = pattern_bytes ? pattern[i % pattern_bytes] : 0;
    }
    send(TB_MESSAGE_WRITE, (const uint8_t *)&message, sizeof message);
    run->sample_count %= TB_WINDOW_SAMPLES + 1;
    run->samples_crc = tb_crc32(0, tb_window_samples, run->sample_count * sizeof(int16_t));
    run->state_crc = tb_crc32(0, replay_state, sizeof replay_state);
}

void fuzz_requests(const uint8_t *data, size_t size) {
    memset(fake_flash, 0xFF, sizeof fake_flash);
    for (size_t i = 0; i < TB_WINDOW_SAMPLES; i++) {
        tb_window_samples[i] = size ? (int16_t)(data[i % size] * 257 - 32768) : 0;
    }
    tb_persistent_load();
    while (size >= 2) {
        uint8_t type = data[0] & ~GOOD_CHECKSUMS;
        size_t bytes = data[1] < size - 2 ? data[1] : size - 2;
        uint8_t *payload = memcpy(malloc(bytes), data + 2, bytes); /* alone, so that ASan sees an overread */
        size_t sent_bytes = bytes;
        if (data[0] == (TB_MESSAGE_RUN_WINDOW | GOOD_CHECKSUMS) && bytes >= sizeof(tb_run_window_t)) {
            sent_bytes = sizeof(tb_run_window_t);
            prepare_run((tb_run_window_t *)payload, payload + sent_bytes, bytes - sent_bytes);
        }
        send(type, payload, sent_bytes);
        free(payload);
        assert(tb_settings_valid(&tb_persistent.settings) && fake_flash_misuses == 0);
        data += 2 + bytes;
        size -= 2 + bytes;
    }
}
