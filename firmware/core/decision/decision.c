/* Twin of grading.py. */
#include "decision/decision.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/instructions.h"

#include "decision/baseline.h"
#include "decision/screening.h"

typedef struct {
    int label;
    int32_t lead;
    tb_series_t series;
    bool is_clear;
} answer_t;

static void mean_scores(const tb_rules_t *rules, const tb_recent_t *windows, uint32_t count,
                        int32_t *scores) {
    for (int label = 0; label < rules->label_count; label++) {
        uint32_t total = 0;
        for (uint32_t i = 0; i < count; i++) {
            total += (uint32_t)(windows[i].logits[label] + 128);
        }
        scores[label] = (int32_t)((int64_t)(total * 256 / count) * rules->logit_step_q8 >> 16);
    }
}

static int best_label(const tb_rules_t *rules, const int32_t *scores) {
    int best = 0;
    for (int label = 1; label < rules->label_count; label++) {
        best = scores[label] > scores[best] ? label : best;
    }
    return best;
}

static void softmax_q15(const tb_rules_t *rules, const int32_t *scores, uint16_t *probabilities) {
    const int32_t top = scores[best_label(rules, scores)];
    uint32_t total = 0;
    for (int label = 0; label < rules->label_count; label++) {
        const int32_t deficit =
            (int32_t)((int64_t)(top - scores[label]) * rules->inverse_temperature_q8 >> 8);
        const int32_t halvings = deficit / TB_LOG_ONE;
        probabilities[label] = halvings < 16 ? tb_halving_q15[deficit % TB_LOG_ONE] >> halvings : 0;
        total += probabilities[label];
    }
    for (int label = 0; label < rules->label_count; label++) {
        probabilities[label] = (uint16_t)((uint32_t)probabilities[label] * TB_PROBABILITY_ONE / total);
    }
}

static tb_series_t series_of(const tb_rules_t *rules, const tb_observation_t *seen,
                             const tb_recent_t *windows, uint32_t count, int label) {
    tb_series_t deepest = {0};
    for (int kind = 0; kind < TB_KINDS; kind++) {
        if (label == rules->kind_labels[kind] || (label == rules->combined && kind < TB_KIND_BALL)) {
            uint32_t total = 0;
            for (uint32_t i = 0; i < count; i++) {
                total += windows[i].depths_percent[kind];
            }
            if (total / count > deepest.depth_percent) {
                deepest = seen->signs.series[kind];
                deepest.depth_percent = (uint16_t)(total / count);
            }
        }
    }
    return deepest;
}

static void tilt(const tb_rules_t *rules, const tb_observation_t *seen, const tb_recent_t *windows,
                 uint32_t count, int32_t *scores) {
    const int unknown = rules->kind_labels[TB_KIND_UNKNOWN];
    const bool leans_to_healthy = best_label(rules, scores) == rules->healthy;
    for (int label = 0; unknown != TB_NO_LABEL && label < rules->label_count; label++) {
        if (series_of(rules, seen, windows, count, label).depth_percent >= TB_DEEP_PERCENT) {
            scores[label] += leans_to_healthy * (label == unknown ? TB_UNEXPLAINED_TILT : TB_DEEP_FAULT_TILT);
        } else if (label == unknown && seen->kurtosis_q8 < TB_IMPULSIVE_KURTOSIS_Q8) {
            scores[label] -= TB_UNEXPLAINED_TILT;
        }
    }
}

static answer_t find_answer(const tb_rules_t *rules, const tb_observation_t *seen, const tb_recent_t *windows,
                            uint32_t count, const int32_t *scores) {
    int32_t tilted[TB_MAX_LABELS];
    memcpy(tilted, scores, rules->label_count * sizeof *scores);
    tilt(rules, seen, windows, count, tilted);
    answer_t answer = {.label = best_label(rules, tilted)};
    const bool is_fault = tb_is_fault_label(rules, answer.label);
    int32_t other_side = 0;
    for (int label = 0; label < rules->label_count; label++) {
        if (tb_is_fault_label(rules, label) != is_fault) {
            other_side = tb_larger(other_side, scores[label]);
        }
    }
    answer.lead = scores[answer.label] - other_side;
    answer.series = series_of(rules, seen, windows, count, answer.label);
    const bool is_deep =
        answer.series.depth_percent >= rules->developed_depth_percent && answer.lead >= rules->deep_margin;
    answer.is_clear = is_fault && (is_deep || answer.lead >= rules->clear_margin);
    return answer;
}

static bool lasts(const tb_state_t *state, int windows) {
    return 3 * windows > 2 * state->held;
}

static void credit_new_line(const tb_rules_t *rules, const tb_state_t *state, int32_t *scores) {
    const int label = state->recent[0].change.new_line;
    int windows = 0;
    for (int i = 0; i < state->held; i++) {
        windows += state->recent[i].change.new_line == label;
    }
    if (label != TB_NO_LABEL && lasts(state, windows)) {
        scores[label] = tb_larger(scores[label], scores[rules->healthy] + TB_BASELINE_LEAD);
    }
}

/* The window in hand is the first of `state->recent`. */
static void grade(const tb_rules_t *rules, const tb_observation_t *seen, const tb_state_t *state,
                  const tb_speed_range_t *known, tb_decision_t *decision) {
    const tb_recent_t *recent = state->recent;
    const bool is_settled = state->held == rules->span;
    int changes = 0;
    for (int i = 0; i < state->held; i++) {
        changes += recent[i].change.changed;
    }
    int32_t scores[TB_MAX_LABELS];
    mean_scores(rules, recent, state->held, scores);
    answer_t answer = find_answer(rules, seen, recent, state->held, scores);
    const bool is_clear = answer.is_clear;
    if (known && !is_clear) {
        tb_discount(rules, known, is_settled || lasts(state, changes) ? 0 : TB_BASELINE_LEAD, scores);
        credit_new_line(rules, state, scores);
        answer = find_answer(rules, seen, recent, state->held, scores);
    }

    int32_t carpet_db = UINT8_MAX, line_db = UINT8_MAX;
    for (int i = 0; i < state->held; i++) {
        carpet_db = tb_smaller(carpet_db, recent[i].change.carpet_db);
        line_db =
            tb_smaller(line_db, recent[i].change.new_line == answer.label ? recent[i].change.line_db : 0);
    }
    decision->growth_db = (uint8_t)tb_larger(carpet_db, line_db);
    softmax_q15(rules, scores, decision->probabilities_q15);
    uint32_t likelihood_q15 = decision->probabilities_q15[answer.label];
    decision->verdict = rules->verdicts[answer.label];
    decision->reason = decision->verdict == TB_VERDICT_UNKNOWN ? TB_REASON_UNEXPLAINED : TB_REASON_NONE;
    bool is_fault = tb_is_fault_label(rules, answer.label);
    const bool is_buried = recent[0].change.changed && seen->profile.tones < TB_RUNNING_SIGNS;
    if (answer.label == rules->healthy && (lasts(state, changes) || is_buried)) {
        decision->verdict = TB_VERDICT_UNKNOWN, decision->reason = TB_REASON_CHANGED, is_fault = true;
        likelihood_q15 = (uint32_t)changes * TB_PROBABILITY_ONE / state->held;
    }

    const bool is_sharp_and_deep =
        answer.series.depth_percent >= rules->severe_depth_percent && answer.series.lines >= TB_SEVERE_LINES;
    if (!is_fault) {
        decision->severity = TB_SEVERITY_NONE;
    } else if (!is_clear && decision->growth_db < TB_DEVELOPED_GROWTH_DB) {
        decision->severity = TB_SEVERITY_SUSPECTED;
    } else {
        decision->severity = is_sharp_and_deep || carpet_db >= TB_SEVERE_GROWTH_DB ? TB_SEVERITY_SEVERE
                                                                                   : TB_SEVERITY_DEVELOPED;
    }
    decision->status = (is_settled ? TB_STATUS_SETTLED : 0) | (known ? TB_STATUS_COMPARED : 0) |
                       (is_clear ? TB_STATUS_CLEAR_FAULT : 0);
    decision->confidence_q15 = (uint16_t)(likelihood_q15 * rules->confidence_ceiling_q15 >> 15);
    decision->series = answer.series;
}

static void rest(const tb_rules_t *rules, tb_state_t *state) {
    if (state->idle + 1 < rules->span) {
        state->idle++;
        return;
    }
    memset(state->recent, 0, sizeof state->recent);
    state->held = 0;
    if (!state->alarm.raised) {
        state->alarm = (tb_alarm_t){0};
    }
}

static bool is_steady(const tb_observation_t *seen, uint32_t speed_millirpm, const tb_state_t *state) {
    return !state->held || (tb_is_near(speed_millirpm, state->last_speed_millirpm, TB_STEADY_SPEED_PERCENT) &&
                            abs(seen->profile.level - state->last_level) <= TB_STEADY_LEVEL);
}

static void remember(const tb_rules_t *rules, const tb_recent_t *window, tb_state_t *state) {
    state->held = state->held < rules->span ? state->held + 1 : rules->span;
    memmove(&state->recent[1], &state->recent[0], (state->held - 1u) * sizeof state->recent[0]);
    state->recent[0] = *window;
    state->idle = 0;
}

/* 1 if this window alone shows anything of a fault, else 0. It discounts the window's `scores`. */
static int support(const tb_rules_t *rules, const tb_speed_range_t *known, tb_change_t change,
                   int32_t *scores) {
    tb_discount(rules, known, 0, scores);
    return change.changed || change.new_line != TB_NO_LABEL ||
           tb_is_fault_label(rules, best_label(rules, scores));
}

static void advance_alarm(const tb_rules_t *rules, const tb_decision_t *decision, int support,
                          tb_alarm_t *alarm) {
    const bool compared = decision->status & TB_STATUS_COMPARED;
    const bool is_developed = decision->severity >= TB_SEVERITY_DEVELOPED;
    const int32_t score = tb_smaller(alarm->score + support, TB_RAISE_SPANS * rules->span);
    if (!(is_developed || (decision->severity && (alarm->raised || support == 2)))) {
        if (alarm->needs_baseline && !compared) {
            return;
        }
        if (alarm->score > 1) {
            alarm->score--;
        } else {
            *alarm = (tb_alarm_t){0};
        }
    } else if (!(alarm->raised || (is_developed && score == TB_RAISE_SPANS * rules->span))) {
        alarm->score = (uint16_t)score;
    } else {
        const bool keeps_name = alarm->raised && (decision->verdict == TB_VERDICT_UNKNOWN ||
                                                  decision->severity == TB_SEVERITY_SUSPECTED);
        *alarm =
            (tb_alarm_t){TB_CLEAR_SPANS * rules->span, true, keeps_name ? alarm->verdict : decision->verdict,
                         alarm->needs_baseline || compared};
    }
}

void tb_decide(const tb_rules_t *rules, const tb_observation_t *seen, const tb_machine_t *machine,
               tb_state_t *state, tb_decision_t *decision) {
    const uint32_t speed = machine->speed_millirpm;
    tb_speed_range_t *range = rules->healthy == TB_NO_LABEL ? NULL : tb_speed_range(&state->baseline, speed);
    const tb_speed_range_t *known = range && range->complete ? range : NULL;
    tb_recent_t window = {.change = tb_compare(rules, known, seen)};
    memcpy(window.logits, seen->logits, rules->label_count);
    for (int kind = 0; kind < TB_KINDS; kind++) {
        window.depths_percent[kind] = (uint8_t)seen->signs.series[kind].depth_percent;
    }
    int32_t scores[TB_MAX_LABELS];
    mean_scores(rules, &window, 1, scores);
    const answer_t own = find_answer(rules, seen, &window, 1, scores);

    *decision = (tb_decision_t){
        .reason = tb_screen(rules, seen, machine, known, window.change, own.label, own.is_clear)};
    if (decision->reason) {
        decision->verdict = tb_screened_verdicts[decision->reason];
        decision->confidence_q15 = decision->verdict == TB_VERDICT_NO_VERDICT ? 0 : TB_PROBABILITY_ONE;
        rest(rules, state);
    } else {
        const bool may_learn = is_steady(seen, speed, state) && !state->alarm.raised && !own.is_clear;
        remember(rules, &window, state);
        grade(rules, seen, state, known, decision);
        const bool is_clear = decision->status & TB_STATUS_CLEAR_FAULT;
        if (range && !known && is_clear && (decision->status & TB_STATUS_SETTLED)) {
            memset(range, 0, sizeof *range);
        } else if (range && !known && !is_clear && may_learn) {
            tb_learn(rules, range, speed, seen, scores);
            decision->status |= TB_STATUS_LEARNING | (range->complete ? TB_STATUS_LEARNED : 0);
        }
        advance_alarm(rules, decision, own.is_clear ? 2 : support(rules, known, window.change, scores),
                      &state->alarm);
        state->last_speed_millirpm = speed, state->last_level = seen->profile.level;
    }
    decision->alarm = state->alarm.raised ? state->alarm.verdict : TB_VERDICT_NO_VERDICT;
    decision->status |= state->alarm.raised ? TB_STATUS_ALARM : 0;
}

void tb_relearn(tb_state_t *state) {
    memset(state, 0, sizeof *state);
}
