#include "app/live.h"

#include "app/acquisition.h"
#include "app/persistent.h"
#include "app/window_report.h"
#include "board.h"

static tb_report_address_t address;
static bool reporting; /* Turned on only as a window begins, so that the host never gets just its end. */
static bool state_wanted;
static size_t sent_bytes; /* Of the current window's samples. */

static tb_condition_t condition_of(uint8_t verdict) {
    if (verdict == TB_VERDICT_SENSOR_FAULT) {
        return TB_CONDITION_SENSOR_FAULT;
    }
    if (tb_is_fault(&tb_rules, verdict)) {
        return TB_CONDITION_FAULT;
    }
    return verdict < TB_MAX_LABELS ? TB_CONDITION_HEALTHY : TB_CONDITION_UNJUDGED;
}

static void show(const tb_judgement_t *judgement) {
    const tb_decision_t *decision = &judgement->decision;
    tb_board_show(&(tb_panel_t){
        .verdict = tb_verdict_name(decision->verdict),
        .detail = tb_reason_text(decision->reason),
        .severity = decision->severity ? tb_severity_name(decision->severity) : NULL,
        .condition = condition_of(decision->verdict),
        .confidence_percent = (uint8_t)((decision->confidence_q15 * 100u + (1u << 14)) >> 15),
        .has_level = judgement->levels.in_g,
        .velocity_rms_um_s = judgement->levels.velocity_rms_um_s,
        .zone = tb_zone(&judgement->levels, tb_persistent.settings.machine_class),
        .learning = decision->status & TB_STATUS_LEARNING,
        .alarm = decision->status & TB_STATUS_ALARM,
    });
}

/* Samples go out as they come in, so that a finished window never waits for the serial line. */
static void stream_samples(const tb_live_window_t *current) {
    if (state_wanted) {
        tb_report_region(&address, TB_REGION_STATE, &tb_persistent.state, 0, sizeof tb_persistent.state);
        state_wanted = false;
    }
    size_t ready_bytes = current->window.count * sizeof *current->window.samples;
    if (!current->complete) {
        ready_bytes -= ready_bytes % TB_CHUNK_MAX_BYTES;
    }
    tb_report_region(&address, TB_REGION_SAMPLES, current->window.samples, sent_bytes, ready_bytes);
    sent_bytes = ready_bytes;
}

static void judge(const tb_window_t *window) {
    tb_machine_t machine = tb_persistent.settings.machine;
    if (tb_persistent.settings.tachometer_pulses) {
        machine.speed_millirpm = tb_board_shaft_millirpm();
    }
    tb_judgement_t judgement;
    tb_judge_and_report(window, machine, &tb_persistent.state, reporting ? &address : NULL, &judgement);
    tb_persistent_back_up_alarm();
    show(&judgement);
    if (judgement.decision.status & TB_STATUS_LEARNED) {
        tb_persistent_save_baseline();
    }
}

void tb_live_start(void) {
    tb_board_show(&(tb_panel_t){
        .verdict = "starting",
        .detail = "",
        .condition = TB_CONDITION_UNJUDGED,
        .alarm = tb_persistent.state.alarm.raised,
    });
}

bool tb_live_step(bool watched) {
    if (tb_board_button_pressed()) {
        tb_persistent_relearn();
        tb_live_send_state();
    }
    const tb_live_window_t *current = tb_acquisition_step(&tb_persistent.settings);
    if (current->number != address.window) {
        address.window = current->number;
        reporting = watched;
        sent_bytes = 0;
    }
    reporting &= watched;
    if (reporting) {
        stream_samples(current);
    }
    if (current->complete) {
        judge(&current->window);
    }
    return current->complete;
}

void tb_live_send_state(void) {
    state_wanted = true;
}
