#include "tinybearing.h"

#include <string.h>

_Static_assert(TB_FEATURE_BYTES == TB_NETWORK_INPUT_BYTES, "the network must read this view");

static void no_hook(void *context, tb_stage_t stage, const int8_t *features) {
    (void)context;
    (void)stage;
    (void)features;
}

void tb_judge(const tb_window_t *window, const tb_machine_t *machine, tb_state_t *state,
              tb_workspace_t *workspace, tb_judgement_t *judgement, tb_stage_hook_t hook, void *context) {
    hook = hook ? hook : no_hook;
    tb_observation_t seen = {.sample_count = (uint16_t)window->count, .flags = window->flags};

    const tb_spectrum_t spectrum = tb_real_spectrum(window->samples, window->count, workspace->view.bins);
    tb_measure_profile(&spectrum, window->scale, machine->speed_millirpm, &seen.profile);
    hook(context, TB_STAGE_SPECTRUM, NULL);

    tb_measure_levels(window, &spectrum, &judgement->levels);
    seen.kurtosis_q8 = judgement->levels.kurtosis_q8;
    hook(context, TB_STAGE_LEVELS, NULL);

    const tb_features_t features = tb_view_features(&spectrum, machine, &workspace->view);
    seen.signs = features.signs;
    judgement->shaft_millirpm = features.signs.shaft_millirpm;
    hook(context, TB_STAGE_VIEW, features.values);

    memmove(&workspace->arena[TB_NETWORK_INPUT_OFFSET], features.values, TB_NETWORK_INPUT_BYTES);
    tb_network_run(workspace->arena);
    memcpy(seen.logits, &workspace->arena[TB_NETWORK_OUTPUT_OFFSET], TB_NETWORK_OUTPUT_BYTES);
    memcpy(judgement->logits, seen.logits, sizeof judgement->logits);
    hook(context, TB_STAGE_NETWORK, NULL);

    tb_decide(&tb_rules, &seen, machine, state, &judgement->decision);
    hook(context, TB_STAGE_DECISION, NULL);
}

const char *tb_verdict_name(uint8_t verdict) {
    if (verdict >= TB_VERDICT_UNKNOWN) {
        return tb_verdict_names[verdict - TB_VERDICT_UNKNOWN];
    }
    return verdict < TB_MODEL_LABEL_COUNT ? tb_model_labels[verdict] : "";
}

const char *tb_reason_text(uint8_t reason) {
    return reason < sizeof tb_reason_texts / sizeof *tb_reason_texts ? tb_reason_texts[reason] : "";
}

const char *tb_severity_name(uint8_t severity) {
    return severity <= TB_SEVERITY_SEVERE ? tb_severity_names[severity] : "";
}
