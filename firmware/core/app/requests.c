#include "app/requests.h"

#include <math.h>
#include <string.h>

#include "app/acquisition.h"
#include "app/counters.h"
#include "app/live.h"
#include "app/persistent.h"
#include "app/sample_queue.h"
#include "app/window_report.h"
#include "board.h"
#include "link/crc32.h"

/* `fields` is the message's struct, which is packed and so needs no alignment. `data` is what follows it. */
typedef struct {
    uint16_t sequence;
    const void *fields;
    const uint8_t *data;
    size_t data_bytes;
} request_t;

static tb_host_mode_t host_mode;
static uint32_t last_request_ms;

static void answer(uint16_t sequence, uint8_t type, const void *payload, size_t bytes) {
    tb_frame_send(type, sequence, payload, bytes, NULL, 0);
}

static void refuse(uint16_t sequence, uint8_t cause) {
    answer(sequence, TB_MESSAGE_REFUSAL, &(tb_refusal_t){cause}, sizeof(tb_refusal_t));
}

static void confirm(const request_t *request) {
    answer(request->sequence, TB_MESSAGE_DONE, NULL, 0);
}

static void pause_live_monitoring(void) {
    if (host_mode != TB_HOST_REPLAYING) {
        tb_acquisition_stop();
        tb_relearn(tb_replay_state);
        host_mode = TB_HOST_REPLAYING;
    }
}

void tb_requests_greet(uint16_t sequence) {
    tb_greeting_t greeting = {
        .settings = tb_persistent.settings,
        .counters = tb_counters_read(),
        .reset = tb_board_last_reset(),
        .clock_hz = tb_board_clock_hz(),
        .description_bytes = sizeof tb_description,
        .model_bytes = TB_MODEL_TFLITE_BYTES,
        .receive_bytes = TB_BOARD_RECEIVE_BYTES,
    };
    answer(sequence, TB_MESSAGE_GREETING, &greeting, sizeof greeting);
}

static void on_hello(const request_t *request) {
    tb_requests_greet(request->sequence);
}

static void on_read(const request_t *request) {
    const struct {
        const void *bytes;
        size_t size;
    } readable[TB_REGION_COUNT] = {
        [TB_REGION_DESCRIPTION] = {tb_description, sizeof tb_description},
        [TB_REGION_MODEL] = {tb_model_tflite, TB_MODEL_TFLITE_BYTES},
        [TB_REGION_STATE] = {tb_replay_state, sizeof(tb_state_t)},
    };
    const tb_read_t *read = request->fields;
    if (read->region >= TB_REGION_COUNT || read->offset >= readable[read->region].size) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_BAD_REQUEST);
        return;
    }
    const uint8_t *bytes = readable[read->region].bytes;
    size_t remaining = readable[read->region].size - read->offset;
    answer(request->sequence, TB_MESSAGE_CONTENTS, bytes + read->offset,
           remaining < TB_CHUNK_MAX_BYTES ? remaining : TB_CHUNK_MAX_BYTES);
}

static void on_write(const request_t *request) {
    const tb_write_t *write = request->fields;
    bool is_samples = write->region == TB_REGION_SAMPLES;
    uint8_t *bytes = is_samples ? (uint8_t *)tb_window_samples : (uint8_t *)tb_replay_state;
    size_t size = is_samples ? sizeof tb_window_samples : sizeof(tb_state_t);
    if ((!is_samples && write->region != TB_REGION_STATE) || write->offset > size ||
        request->data_bytes > size - write->offset) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_BAD_REQUEST);
        return;
    }
    pause_live_monitoring();
    memcpy(bytes + write->offset, request->data, request->data_bytes);
    confirm(request);
}

static void on_run_window(const request_t *request) {
    const tb_run_window_t *run = request->fields;
    tb_window_t window = {tb_window_samples, run->sample_count, run->scale, run->flags};
    if (window.count == 0 || window.count > TB_WINDOW_SAMPLES || !isfinite(window.scale) ||
        window.scale < 0) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_BAD_REQUEST);
    } else if (host_mode != TB_HOST_REPLAYING ||
               run->samples_crc != tb_crc32(0, window.samples, window.count * sizeof *window.samples)) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_STALE_SAMPLES);
    } else if (run->state_crc != tb_crc32(0, tb_replay_state, sizeof(tb_state_t))) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_STALE_STATE);
    } else {
        tb_judgement_t judgement;
        tb_judge_and_report(&window, run->machine, tb_replay_state,
                            &(tb_report_address_t){request->sequence, 0}, &judgement);
    }
}

static void on_watch(const request_t *request) {
    const tb_watch_t *watch = request->fields;
    host_mode = TB_HOST_WATCHING;
    if (watch->send_state) {
        tb_live_send_state();
    }
    tb_counters_t counters = tb_counters_read();
    answer(request->sequence, TB_MESSAGE_COUNTERS, &counters, sizeof counters);
}

static void on_leave(const request_t *request) {
    host_mode = TB_HOST_ABSENT;
    confirm(request);
}

static void on_configure(const request_t *request) {
    const tb_configure_t *configure = request->fields;
    if (!tb_settings_valid(&configure->settings)) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_BAD_REQUEST);
    } else if (!tb_persistent_configure(&configure->settings)) {
        refuse(request->sequence, TB_REFUSAL_CAUSE_FLASH_FAILED);
    } else {
        tb_live_send_state();
        tb_requests_greet(request->sequence);
    }
}

static void on_relearn(const request_t *request) {
    tb_live_send_state();
    if (tb_persistent_relearn()) {
        confirm(request);
    } else {
        refuse(request->sequence, TB_REFUSAL_CAUSE_FLASH_FAILED);
    }
}

static const struct {
    void (*handle)(const request_t *request);
    size_t field_bytes;
    bool has_data;
} handlers[] = {
    [TB_MESSAGE_HELLO] = {on_hello, 0, false},
    [TB_MESSAGE_READ] = {on_read, sizeof(tb_read_t), false},
    [TB_MESSAGE_WRITE] = {on_write, sizeof(tb_write_t), true},
    [TB_MESSAGE_RUN_WINDOW] = {on_run_window, sizeof(tb_run_window_t), false},
    [TB_MESSAGE_WATCH] = {on_watch, sizeof(tb_watch_t), false},
    [TB_MESSAGE_LEAVE] = {on_leave, 0, false},
    [TB_MESSAGE_CONFIGURE] = {on_configure, sizeof(tb_configure_t), false},
    [TB_MESSAGE_RELEARN] = {on_relearn, 0, false},
};

void tb_requests_answer(const tb_frame_t *frame) {
    if (frame->type >= TB_FIRST_ANSWER_TYPE) {
        return;
    }
    if (frame->version != TB_PROTOCOL_VERSION) {
        refuse(frame->sequence, TB_REFUSAL_CAUSE_OTHER_VERSION);
        return;
    }
    if (frame->type >= sizeof handlers / sizeof *handlers || !handlers[frame->type].handle) {
        refuse(frame->sequence, TB_REFUSAL_CAUSE_UNKNOWN_REQUEST);
        return;
    }
    size_t field_bytes = handlers[frame->type].field_bytes;
    if (frame->payload_bytes < field_bytes ||
        (frame->payload_bytes > field_bytes && !handlers[frame->type].has_data)) {
        refuse(frame->sequence, TB_REFUSAL_CAUSE_BAD_REQUEST);
        return;
    }
    handlers[frame->type].handle(&(request_t){frame->sequence, frame->payload, frame->payload + field_bytes,
                                              frame->payload_bytes - field_bytes});
    last_request_ms = tb_board_milliseconds();
}

tb_host_mode_t tb_requests_host_mode(void) {
    if (tb_board_milliseconds() - last_request_ms > TB_HOST_TIMEOUT_MS) {
        host_mode = TB_HOST_ABSENT;
    }
    return host_mode;
}
