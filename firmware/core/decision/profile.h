/* A spectrum in brief: its level, overall and in third octaves, and the carpet under its tones. */
#ifndef TB_DECISION_PROFILE_H
#define TB_DECISION_PROFILE_H

#include <stdbool.h>
#include <stdint.h>

#include "dsp/spectrum.h"
#include "tb_decision_constants.h"

/* log2 of the mean square in the window's unit, in Q8. */
typedef struct {
    int16_t level;
    int16_t bands[TB_BANDS];
    int16_t carpet[TB_CARPETS];
} tb_profile_t;

void tb_measure_profile(const tb_spectrum_t *spectrum, float scale, tb_profile_t *profile);

/* The bin where the last band ends. */
#define TB_TOP_BIN ((uint32_t)tb_band_edges_q16[TB_BANDS] * TB_WINDOW_SAMPLES >> 16)

/* The sum of the powers of bins `first` to `stop` - 1. */
uint64_t tb_power(const tb_spectrum_t *spectrum, uint32_t first, uint32_t stop);

static inline int16_t tb_clamp_int16(int32_t value) {
    return (int16_t)(value < INT16_MIN ? INT16_MIN : value > INT16_MAX ? INT16_MAX : value);
}

/* All that the decision is told of a window. */
typedef struct {
    tb_profile_t profile;
    uint32_t sample_count;
    uint32_t kurtosis_q8; /* 0 for constant samples */
    uint8_t lines;        /* TB_LINES_ */
    uint8_t flags;
    bool resolved;
    int16_t line_heights[TB_FAULT_LINES * TB_LINE_VOICES];
    int8_t logits[TB_MAX_LABELS];
} tb_observation_t;

#endif
