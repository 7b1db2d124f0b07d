/* Finds the ten combs that a fault is likeliest to be. Twin of views/combs/search.py. */
#include "views/view.h"

#ifdef TB_VIEW_COMBS

#include <stdlib.h>

#include "views/floor.h"

enum { TOOTH_BYTES = 4, HIGHEST_Q2 = 4 * TB_LINES_HIGHEST_STRIKE_BIN, RULED_OUT = INT16_MIN };

/* The best fundamental within one bin, and its comb's score. */
typedef struct {
    int16_t frequency_q2, score;
} candidate_t;

typedef struct {
    candidate_t *first, *end;
} candidates_t;

void tb_count_lines(tb_comb_spectra_t *spectra) {
    for (uint32_t bin = 0; bin < sizeof spectra->counts; bin += 4) {
        tb_quad_t white[TB_LINES_VOICES];
        TB_UNROLL(8)
        for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
            white[voice] = tb_load_quad(&spectra->lines[TB_WHITE][voice][bin]);
        }
        const tb_quad_t shared =
            tb_shadd8(tb_shadd8(tb_shadd8(white[0], white[4]), white[2]), tb_shadd8(white[1], white[3]));
        tb_store_quad(spectra->counts + bin,
                      tb_heights(tb_load_quad(spectra->highest + bin), TB_COMBS_HIGHEST_THRESHOLD,
                                 TB_COMBS_HIGHEST_CAP) +
                          tb_heights(shared, TB_COMBS_SHARED_THRESHOLD, TB_COMBS_SHARED_CAP));
    }
}

static bool is_estimated(const tb_machine_t *machine) {
    return !tb_has_orders(machine) && machine->ftf_q16 > TB_COMBS_ESTIMATED_CAGE_LOW_Q16 &&
           machine->ftf_q16 < TB_COMBS_ESTIMATED_CAGE_HIGH_Q16 && machine->bsf_q16 &&
           machine->bsf_q16 < TB_COMBS_ESTIMATED_MAX_BSF_Q16;
}

int32_t tb_cage_order_q16(const tb_machine_t *machine) {
    return tb_has_orders(machine) || is_estimated(machine) ? (int32_t)machine->ftf_q16
                                                           : TB_COMBS_ANY_CAGE_Q16;
}

/* The lowest (`end` 0) or highest (1) order of a kind of defect. */
static int64_t order_limit_q16(const tb_machine_t *machine, int kind, int end) {
    int64_t nominal_q16 = tb_strike_order_q16(machine, kind);
    if (tb_has_orders(machine)) {
        return nominal_q16 * tb_combs_slip_q16[2 * kind + end] >> 16;
    }
    if (!is_estimated(machine)) {
        return tb_combs_any_orders_q16[2 * kind + end];
    }
    if (kind < TB_KIND_BALL) {
        const int64_t cage_q16 = machine->ftf_q16;
        const int64_t most_balls_q16 = ((int64_t)TB_COMBS_PI_Q16 << 16) / ((1 << 16) - 2 * cage_q16);
        nominal_q16 = (kind == TB_KIND_OUTER ? cage_q16 : (1 << 16) - cage_q16) * most_balls_q16 >> 16;
    }
    return nominal_q16 * tb_combs_estimated_q16[2 * kind + end] >> 16;
}

static int16_t range_end_q2(const tb_machine_t *machine, int kind, int end, int32_t shaft_q16) {
    return (int16_t)tb_clamp((int32_t)((order_limit_q16(machine, kind, end) * shaft_q16 + (1 << 29)) >> 30),
                             1, HIGHEST_Q2);
}

/* Scores the four quarters of a bin at once, since they share each tooth's sidebands. */
static candidate_t best_in_bin(const uint8_t *counts, tb_comb_t range, int32_t bin,
                               const tb_comb_setting_t *setting) {
    static const int8_t quarters[] = {0, 1, -1, -2};
    int32_t tried_q2[4], scores[4] = {0};
    TB_UNROLL(4)
    for (int i = 0; i < 4; i++) {
        tried_q2[i] = tb_clamp(4 * bin + quarters[i], range.low_q2, range.high_q2);
    }
    const int8_t *tooth = tb_combs_teeth + range.kind * TB_COMBS_TEETH * TOOTH_BYTES;
    for (const int8_t *const end = tooth + TB_COMBS_TEETH * TOOTH_BYTES; tooth != end && tooth[3];
         tooth += TOOTH_BYTES) {
        const int32_t rounded_q16 = tb_tooth_position_q16(0, tooth, setting) + (1 << 15),
                      step_q16 = tooth[0] << 13, weight = tooth[3];
        TB_UNROLL(4)
        for (int i = 0; i < 4; i++) {
            const uint32_t at = TB_SHIFT_TO_INDEX(rounded_q16 + tried_q2[i] * step_q16, 16, 15);
            scores[i] += at < TB_LINES_ENVELOPE_BINS ? weight * counts[at] : 0;
        }
    }
    candidate_t best = {(int16_t)tried_q2[0], (int16_t)scores[0]};
    TB_UNROLL(4)
    for (int i = 1; i < 4; i++) {
        best = scores[i] > best.score ? (candidate_t){(int16_t)tried_q2[i], (int16_t)scores[i]} : best;
    }
    return best;
}

static candidates_t score_range(tb_comb_spectra_t *spectra, tb_comb_t range,
                                const tb_comb_setting_t *setting) {
    candidates_t found = {(candidate_t *)spectra->scratch, (candidate_t *)spectra->scratch};
    const int32_t first = (range.low_q2 + 2) >> 2, end = ((range.high_q2 + 2) >> 2) + 1;
    const uint8_t threshold = end - first > TB_COMBS_NARROW_BINS ? TB_COMBS_WIDE_THRESHOLD : 0;
    for (int32_t bin = first; bin < end; bin++) {
        if (spectra->counts[bin] < threshold) {
            continue;
        }
        candidate_t best = best_in_bin(spectra->counts, range, bin, setting);
        if (range.kind != TB_KIND_UNKNOWN) {
            best.score -= TB_COMBS_EDGE_COST * abs(2 * best.frequency_q2 - range.low_q2 - range.high_q2) /
                          (range.high_q2 - range.low_q2 + 1);
        }
        *found.end++ = best;
    }
    return found;
}

/* The best that is not ruled out, and lies more than `off_shaft_q16` from any shaft harmonic. */
static tb_comb_t best_comb(candidates_t found, tb_comb_t otherwise, int32_t off_shaft_q16,
                           int32_t shaft_q16) {
    int32_t top = RULED_OUT;
    for (const candidate_t *one = found.first; one != found.end; one++) {
        if (one->score > top && tb_distance(one->frequency_q2 << 14, shaft_q16) > off_shaft_q16) {
            top = one->score, otherwise.frequency_q2 = one->frequency_q2;
        }
    }
    return otherwise;
}

static void rule_out(candidates_t found, int32_t low_q2, int32_t high_q2) {
    for (candidate_t *one = found.first; one != found.end; one++) {
        if (one->frequency_q2 >= low_q2 && one->frequency_q2 <= high_q2) {
            one->score = RULED_OUT;
        }
    }
}

void tb_find_combs(tb_comb_spectra_t *spectra, const tb_machine_t *machine, const tb_comb_setting_t *setting,
                   tb_comb_t combs[TB_COMBS_COUNT]) {
    enum { ANYWHERE = -1, APART_Q2 = TB_COMBS_APART_Q16 >> 14 };
    const int32_t shaft_q16 = setting->shaft_q16;
    tb_comb_t *next = combs;
    for (int16_t kind = TB_KIND_OUTER; kind <= TB_KIND_CAGE; kind++) {
        tb_comb_t range = {kind, 0, range_end_q2(machine, kind, 0, shaft_q16),
                           range_end_q2(machine, kind, 1, shaft_q16)};
        range.frequency_q2 = (int16_t)((range.low_q2 + range.high_q2) / 2);
        candidates_t found = score_range(spectra, range, setting);
        tb_comb_t best = *next++ = best_comb(found, range, ANYWHERE, shaft_q16);
        if (kind != TB_KIND_CAGE) {
            if (is_estimated(machine)) {
                static const tb_machine_t no_bearing;
                best.low_q2 = range_end_q2(&no_bearing, kind, 0, shaft_q16);
                best.high_q2 = range_end_q2(&no_bearing, kind, 1, shaft_q16);
                found = score_range(spectra, best, setting);
            }
            rule_out(found, best.frequency_q2 - APART_Q2, best.frequency_q2 + APART_Q2);
            *next++ = best_comb(found, best, TB_COMBS_OFF_SHAFT_Q16, shaft_q16);
        }
    }

    const int32_t low_q2 = tb_larger((int32_t)((int64_t)TB_COMBS_LOWEST_STRAY_Q16 * shaft_q16 >> 30),
                                     4 * TB_COMBS_LOWEST_STRAY_BIN);
    const tb_comb_t range = {TB_KIND_UNKNOWN, HIGHEST_Q2, (int16_t)low_q2, HIGHEST_Q2};
    const candidates_t found = score_range(spectra, range, setting);
    for (int kind = TB_KIND_OUTER; setting->has_orders && kind < TB_KIND_CAGE; kind++) {
        rule_out(found, combs[2 * kind].low_q2, combs[2 * kind].high_q2);
    }
    for (int stray = 0; next != combs + TB_COMBS_COUNT; stray++, next++) {
        *next = best_comb(found, range, stray == 1 ? TB_COMBS_STRAY_OFF_SHAFT_Q16 : ANYWHERE, shaft_q16);
        for (candidate_t *one = found.first; one != found.end; one++) {
            if (tb_distance(one->frequency_q2, next->frequency_q2) <= 4 + (one->frequency_q2 >> 8)) {
                one->score = RULED_OUT;
            }
        }
    }
}

#endif
