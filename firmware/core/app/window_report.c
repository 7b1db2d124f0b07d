#include "app/window_report.h"

#include <string.h>

#include "app/counters.h"
#include "board.h"
#include "link/crc32.h"
#include "link/frame.h"

static tb_workspace_t workspace;

typedef struct {
    const tb_report_address_t *address;
    tb_result_t *result;
    uint32_t stage_start_cycles;
} reporter_t;

void tb_report_region(const tb_report_address_t *address, uint8_t region, const void *bytes, size_t from,
                      size_t to) {
    for (size_t offset = from; offset < to; offset += TB_CHUNK_MAX_BYTES) {
        tb_chunk_t chunk = {.window = address->window, .offset = (uint32_t)offset, .region = region};
        size_t count = to - offset < TB_CHUNK_MAX_BYTES ? to - offset : TB_CHUNK_MAX_BYTES;
        tb_frame_send(TB_MESSAGE_CHUNK, address->sequence, &chunk, sizeof chunk,
                      (const uint8_t *)bytes + offset, count);
    }
}

/* The next stage's cycles count from after the features are sent, so that they include no serial time. */
static void end_stage(void *context, tb_stage_t stage, const int8_t *features) {
    reporter_t *reporter = context;
    reporter->result->stage_cycles[stage] = tb_board_cycles() - reporter->stage_start_cycles;
    if (features) {
        tb_report_region(reporter->address, TB_REGION_FEATURES, features, 0, TB_NETWORK_INPUT_BYTES);
    }
    reporter->stage_start_cycles = tb_board_cycles();
}

void tb_judge_and_report(const tb_window_t *window, tb_machine_t machine, tb_state_t *state,
                         const tb_report_address_t *address, tb_judgement_t *judgement) {
    if (!address) {
        tb_judge(window, &machine, state, &workspace, judgement, NULL, NULL);
        return;
    }
    tb_result_t result = {
        .window = address->window,
        .inputs = {.machine = machine,
                   .sample_count = window->count,
                   .scale = window->scale,
                   .samples_crc = tb_crc32(0, window->samples, window->count * sizeof *window->samples),
                   .state_crc = tb_crc32(0, state, sizeof *state),
                   .flags = window->flags},
    };
    reporter_t reporter = {address, &result, tb_board_cycles()};
    tb_judge(window, &machine, state, &workspace, judgement, end_stage, &reporter);

    _Static_assert(sizeof result.stage_cycles == TB_STAGE_COUNT * sizeof(uint32_t), "one count a stage");
    _Static_assert(sizeof result.decision == sizeof judgement->decision, "sent byte for byte");
    _Static_assert(sizeof result.levels == sizeof judgement->levels, "sent byte for byte");
    memcpy(result.logits, judgement->logits, sizeof result.logits);
    memcpy(result.decision, &judgement->decision, sizeof result.decision);
    memcpy(result.levels, &judgement->levels, sizeof result.levels);
    result.shaft_millirpm = judgement->shaft_millirpm;
    result.next_state_crc = tb_crc32(0, state, sizeof *state);
    result.counters = tb_counters_read();
    tb_frame_send(TB_MESSAGE_RESULT, address->sequence, &result, sizeof result, NULL, 0);
}
