/* Lowers a sample rate by any ratio of 2 or more, with a polyphase low-pass filter in fixed point. */
#ifndef TB_RESAMPLER_H
#define TB_RESAMPLER_H

#include <stddef.h>
#include <stdint.h>

/* For one call: a little over a tick's samples of the fastest sensor, so that one call is usually enough. */
#define TB_RESAMPLER_MAX_INPUT 288
#define TB_RESAMPLER_MAX_OUTPUT (TB_RESAMPLER_MAX_INPUT / 2 + 1)

/* The filter's loop is unrolled by TB_RESAMPLER_TAP_STEP, so a filter's length must be a multiple of that. */
#define TB_RESAMPLER_TAP_STEP 32
#define TB_RESAMPLER_MAX_TAPS 128
#define TB_RESAMPLER_SUPPORTS(taps) ((taps) % TB_RESAMPLER_TAP_STEP == 0 && (taps) <= TB_RESAMPLER_MAX_TAPS)

/* A row of taps for each of `phases` instants between two input samples. A row sums to exactly one, so a
 * steady input such as gravity comes out steady at every phase. Its magnitudes sum to under two, so the
 * accumulator cannot overflow. */
typedef struct {
    const int16_t *rows_q15;
    uint16_t taps, phases;
} tb_resampler_filter_t;

typedef struct {
    const tb_resampler_filter_t *filter;
    uint32_t step_samples, step_phases_q16; /* From one output to the next: whole inputs, and the rest. */
    uint32_t phase_q16;
    size_t buffered; /* Samples in `input` that later outputs still need. */
    int16_t input[TB_RESAMPLER_MAX_TAPS + TB_RESAMPLER_MAX_INPUT];
} tb_resampler_t;

/* `ratio` is the input's rate over the output's. */
void tb_resampler_start(tb_resampler_t *resampler, const tb_resampler_filter_t *filter, float ratio);

/* Call it after a gap, so that no output mixes samples from before and after. */
void tb_resampler_reset(tb_resampler_t *resampler);

/* Takes TB_RESAMPLER_MAX_INPUT samples at most. Returns how many it wrote. */
size_t tb_resample(tb_resampler_t *resampler, const int16_t *input, size_t count, int16_t *output);

#endif
