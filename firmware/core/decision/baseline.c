#include "decision/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "dsp/instructions.h"

static int32_t edge(const tb_speed_range_t *known, int trait, int side) {
    const int32_t scatter = TB_SPREADS * (known->spread_q8[trait] >> 8) + TB_UNSEEN_SCATTER / known->windows;
    return (known->mean_q8[trait] >> 8) + side * scatter;
}

static int32_t toward(int32_t mean_q8, int32_t value, int32_t count) {
    return mean_q8 + (tb_clamp_int16(value - (mean_q8 >> 8)) * (65536 / count) >> 8);
}

static bool holds(const tb_speed_range_t *range, uint32_t speed_millirpm) {
    return range->windows && tb_is_near(speed_millirpm, range->speed_millirpm, TB_SPEED_RANGE_PERCENT);
}

tb_speed_range_t *tb_speed_range(tb_baseline_t *baseline, uint32_t speed_millirpm) {
    tb_speed_range_t *spare = NULL;
    for (int i = 0; i < TB_SPEED_RANGES; i++) {
        tb_speed_range_t *range = &baseline->ranges[i];
        if (holds(range, speed_millirpm)) {
            return range;
        }
        if (!range->complete && (!spare || range->windows < spare->windows)) {
            spare = range;
        }
    }
    return spare;
}

static int32_t trait_of(const tb_rules_t *rules, const tb_observation_t *seen, const int32_t *scores,
                        int trait) {
    const tb_profile_t *profile = &seen->profile;
    if (trait < TB_FIRST_CARPET_TRAIT) {
        return trait < TB_FIRST_BAND_TRAIT ? profile->level : profile->bands[trait - TB_FIRST_BAND_TRAIT];
    }
    if (trait < TB_FIRST_LINE_TRAIT) {
        return profile->carpet[trait - TB_FIRST_CARPET_TRAIT];
    }
    if (trait < TB_FIRST_LEAD_TRAIT) {
        return seen->signs.line_heights[trait - TB_FIRST_LINE_TRAIT] * TB_LINE_HEIGHT_STEP;
    }
    const int label = trait - TB_FIRST_LEAD_TRAIT;
    return label < rules->label_count ? tb_clamp_int16(scores[label] - scores[rules->healthy]) : 0;
}

void tb_learn(const tb_rules_t *rules, tb_speed_range_t *range, uint32_t speed_millirpm,
              const tb_observation_t *seen, const int32_t *scores) {
    if (!holds(range, speed_millirpm)) {
        memset(range, 0, sizeof *range);
        range->speed_millirpm = speed_millirpm;
    }
    range->windows = range->windows < TB_MAX_LEARNED_WINDOWS ? range->windows + 1 : TB_MAX_LEARNED_WINDOWS;
    for (int trait = 0; trait < TB_TRAITS; trait++) {
        const int32_t value = trait_of(rules, seen, scores, trait);
        if (range->windows > 1) {
            const int32_t deviation = tb_clamp_int16(abs(value - (range->mean_q8[trait] >> 8)));
            range->spread_q8[trait] = toward(range->spread_q8[trait], deviation, range->windows - 1);
        }
        range->mean_q8[trait] = toward(range->mean_q8[trait], value, range->windows);
    }
    range->complete = range->windows >= rules->learning_windows;
}

void tb_discount(const tb_rules_t *rules, const tb_speed_range_t *known, int32_t least_lead,
                 int32_t *scores) {
    for (int label = 0; known && label < rules->label_count; label++) {
        const int32_t usual = edge(known, TB_FIRST_LEAD_TRAIT + label, +1);
        const int32_t lead = usual > least_lead ? usual : least_lead;
        if (label != rules->healthy) {
            scores[label] -= lead < rules->clear_margin ? lead : rules->clear_margin - 1;
        }
    }
}

static bool is_outside(const tb_speed_range_t *known, int first_trait, int last_trait, int32_t level,
                       int32_t rise) {
    bool above = true;
    bool below = true;
    for (int trait = first_trait; trait <= last_trait; trait++) {
        above &= level > edge(known, trait, +1) + rise;
        below &= level < edge(known, trait, -1) - TB_CHANGE_FALL;
    }
    return above || below;
}

static bool has_changed(const tb_speed_range_t *known, const tb_profile_t *profile) {
    bool changed = false;
    for (int band = TB_FIRST_BEARING_BAND; band < TB_BANDS; band++) {
        const int trait = TB_FIRST_BAND_TRAIT + band;
        const int first = trait - 1;
        const int last = trait + (band < TB_BANDS - 1);
        changed |= is_outside(known, first, last, profile->bands[band], TB_BAND_RISE);
    }
    for (int slice = 0; slice < TB_CARPETS; slice++) {
        const int trait = TB_FIRST_CARPET_TRAIT + slice;
        changed |= is_outside(known, trait, trait, profile->carpet[slice], TB_CARPET_RISE);
    }
    return changed;
}

static bool is_shaken(const tb_speed_range_t *known, const tb_profile_t *profile) {
    int32_t needed = TB_BAND_RISE, low_rises = 0;
    for (int slice = 1; slice < TB_CARPETS; slice++) {
        const int32_t rise = profile->carpet[slice] - (known->mean_q8[TB_FIRST_CARPET_TRAIT + slice] >> 8);
        needed = tb_larger(needed, rise + TB_SHAKING_LEAD);
    }
    for (int band = 0; band < TB_FIRST_BEARING_BAND; band++) {
        low_rises += profile->bands[band] - (known->mean_q8[TB_FIRST_BAND_TRAIT + band] >> 8);
    }
    return low_rises >= TB_FIRST_BEARING_BAND * needed;
}

static uint8_t whole_decibels(int32_t rise) {
    return (uint8_t)tb_clamp(rise / TB_DECIBEL, 0, UINT8_MAX);
}

tb_change_t tb_compare(const tb_rules_t *rules, const tb_speed_range_t *known, const tb_observation_t *seen) {
    tb_change_t change = {.new_line = TB_NO_LABEL};
    if (!known || is_shaken(known, &seen->profile)) {
        return change;
    }
    int32_t furthest = 0, carpet_rise = 0;
    for (int index = 0; index < TB_FOLLOWED_KINDS * TB_FOLLOWED_VOICES; index++) {
        const uint8_t label = rules->kind_labels[index / TB_FOLLOWED_VOICES];
        const int32_t usual = edge(known, TB_FIRST_LINE_TRAIT + index, +1);
        const int32_t excess = seen->signs.line_heights[index] * TB_LINE_HEIGHT_STEP -
                               tb_larger(usual + TB_LINE_RISE, TB_NOISE_LINE);
        if (label != TB_NO_LABEL && excess > furthest) {
            furthest = excess, change.new_line = label,
            change.line_db = whole_decibels(excess + TB_LINE_RISE);
        }
    }
    for (int slice = 1; slice < TB_CARPETS; slice++) {
        carpet_rise = tb_larger(carpet_rise,
                                seen->profile.carpet[slice] - edge(known, TB_FIRST_CARPET_TRAIT + slice, +1));
    }
    change.carpet_db = whole_decibels(carpet_rise);
    change.changed = has_changed(known, &seen->profile);
    return change;
}

void tb_forget_leads(tb_baseline_t *baseline) {
    for (tb_speed_range_t *range = baseline->ranges; range != baseline->ranges + TB_SPEED_RANGES; range++) {
        for (int trait = TB_FIRST_LEAD_TRAIT; trait < TB_TRAITS; trait++) {
            range->mean_q8[trait] = range->spread_q8[trait] = 0;
        }
    }
}

int32_t tb_level_drop(const tb_speed_range_t *known, const tb_profile_t *profile) {
    return known ? edge(known, 0, -1) - profile->level : 0;
}
