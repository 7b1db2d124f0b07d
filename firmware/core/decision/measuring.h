/* A spectrum in brief: its levels, and the signs that it shows of a running machine and a working sensor. */
#ifndef TB_DECISION_MEASURING_H
#define TB_DECISION_MEASURING_H

#include <stdbool.h>
#include <stdint.h>

#include "dsp/spectrum.h"
#include "tb_decision_constants.h"

void tb_measure_profile(const tb_spectrum_t *spectrum, float scale, uint32_t speed_millirpm,
                        tb_profile_t *profile);

static inline int16_t tb_clamp_int16(int32_t value) {
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value);
}

static inline bool tb_is_near(uint32_t speed, uint32_t reference, uint32_t percent) {
    const uint64_t apart = speed > reference ? speed - reference : reference - speed;
    return apart * 100 <= (uint64_t)reference * percent;
}

static inline bool tb_is_fault_label(const tb_rules_t *rules, int label) {
    return (rules->fault_labels >> label) & 1;
}

#endif
