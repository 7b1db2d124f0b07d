#include "decision/screening.h"

#include "decision/baseline.h"

static uint8_t stillness(const tb_rules_t *rules, const tb_observation_t *seen, bool shaft_is_still,
                         const tb_speed_range_t *known, tb_change_t change, bool is_fault, bool is_clear) {
    const tb_profile_t *profile = &seen->profile;
    const bool is_quiet = (seen->flags & TB_WINDOW_SCALE_IS_G) && profile->level < TB_REST_LEVEL;
    const int strikes =
        (is_fault && seen->kurtosis_q8 >= TB_IMPULSIVE_KURTOSIS_Q8) + (is_clear && rules->needs_speed);
    const int count = profile->tones + (profile->high_tone && !is_quiet) + profile->resonance + strikes +
                      seen->signs.modulated + (seen->signs.shaft_millirpm != 0);
    const int32_t drop = tb_level_drop(known, profile);
    if (drop >= TB_STOPPED_DROP && !(strikes && is_clear)) {
        return TB_REASON_BELOW_BASELINE;
    }
    if ((count >= TB_RUNNING_SIGNS + is_quiet - profile->is_coarse && !profile->is_pure_tone) ||
        (drop < 0 && change.changed)) {
        return TB_REASON_NONE;
    }
    if (is_quiet || shaft_is_still) {
        return TB_REASON_AT_REST;
    }
    return drop >= TB_QUIET_DROP ? TB_REASON_BELOW_BASELINE : TB_REASON_ONLY_NOISE;
}

uint8_t tb_screen(const tb_rules_t *rules, const tb_observation_t *seen, const tb_machine_t *machine,
                  const tb_speed_range_t *known, tb_change_t change, int label, bool is_clear) {
    if (rules->needs_bearing && !tb_has_orders(machine)) {
        return TB_REASON_NOT_CONFIGURED;
    }
    if (rules->needs_speed && !machine->speed_millirpm && !machine->ftf_q16) {
        return TB_REASON_NO_SPEED;
    }
    if ((seen->flags & TB_WINDOW_FLAT) || !seen->kurtosis_q8) {
        return TB_REASON_FLAT;
    }
    if (seen->flags & TB_WINDOW_CLIPPED) {
        return TB_REASON_CLIPPED;
    }
    if (seen->flags & TB_WINDOW_GAP) {
        return TB_REASON_GAP;
    }
    if (seen->sample_count < rules->min_samples) {
        return TB_REASON_TOO_SHORT;
    }
    const bool shaft_is_still = machine->ftf_q16 && !machine->speed_millirpm;
    const bool is_fault = seen->signs.resolved && tb_is_fault_label(rules, label);
    const uint8_t reason =
        stillness(rules, seen, shaft_is_still, known, change, is_fault, is_fault && is_clear);
    if (reason) {
        return reason;
    }
    if (rules->needs_speed && shaft_is_still) {
        return TB_REASON_NO_SPEED;
    }
    if (!seen->signs.resolved) {
        return TB_REASON_UNRESOLVED;
    }
    if (seen->profile.is_narrow) {
        return TB_REASON_NARROW_BAND;
    }
    const bool is_named = is_fault && rules->verdicts[label] == label;
    return seen->signs.unsteady || (seen->signs.smeared && !is_named) ? TB_REASON_UNSTEADY : TB_REASON_NONE;
}
