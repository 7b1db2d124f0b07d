#include "dsp/in_order.h"

#include "drivers/resampler.h"

#include "dsp/instructions.h"

#define ONE_Q16 65536u

static int16_t filter_output(const int16_t *samples, const int16_t *row_q15, size_t taps) {
    int32_t accumulator_q15 = 1 << 14; /* So that the final shift rounds. */
    for (const int16_t *end = row_q15 + taps; row_q15 != end; row_q15 += TB_RESAMPLER_TAP_STEP) {
        TB_UNROLL(8)
        for (size_t tap = 0; tap < TB_RESAMPLER_TAP_STEP; tap += 4) {
            tb_pair_t first = tb_load_pair(samples + tap), second = tb_load_pair(samples + tap + 2);
            tb_pair_t first_taps = tb_load_pair(row_q15 + tap), second_taps = tb_load_pair(row_q15 + tap + 2);
            accumulator_q15 = tb_smlad(second, second_taps, tb_smlad(first, first_taps, accumulator_q15));
        }
        samples += TB_RESAMPLER_TAP_STEP;
    }
    return (int16_t)tb_clamp(accumulator_q15 >> 15, INT16_MIN, INT16_MAX);
}

/* Forwards, so it may move samples down within one array. The C library's copies go byte by byte here. */
static void copy_samples(int16_t *to, const int16_t *from, size_t count) {
    for (; count >= 4; count -= 4, to += 4, from += 4) {
        tb_pair_t first = tb_load_pair(from), second = tb_load_pair(from + 2);
        tb_store_pair(to, first);
        tb_store_pair(to + 2, second);
    }
    while (count-- > 0) {
        *to++ = *from++;
    }
}

void tb_resampler_start(tb_resampler_t *resampler, const tb_resampler_filter_t *filter, float ratio) {
    uint32_t sample_q16 = filter->phases * ONE_Q16; /* One input sample's length, in phases. */
    uint32_t step_q16 = (uint32_t)(ratio * (float)sample_q16);
    resampler->filter = filter;
    resampler->step_samples = step_q16 / sample_q16;
    resampler->step_phases_q16 = step_q16 % sample_q16;
    tb_resampler_reset(resampler);
}

void tb_resampler_reset(tb_resampler_t *resampler) {
    resampler->buffered = 0;
    resampler->phase_q16 = ONE_Q16 / 2; /* So that truncating picks the nearest phase. */
}

size_t tb_resample(tb_resampler_t *resampler, const int16_t *input, size_t count, int16_t *output) {
    const tb_resampler_filter_t filter = *resampler->filter;
    copy_samples(&resampler->input[resampler->buffered], input, count);
    size_t buffered = resampler->buffered + count, first = 0, written = 0;
    uint32_t phase_q16 = resampler->phase_q16;

    while (first + filter.taps <= buffered) {
        const int16_t *row_q15 = &filter.rows_q15[phase_q16 / ONE_Q16 * filter.taps];
        output[written++] = filter_output(&resampler->input[first], row_q15, filter.taps);
        first += resampler->step_samples;
        phase_q16 += resampler->step_phases_q16;
        if (phase_q16 >= filter.phases * ONE_Q16) {
            phase_q16 -= filter.phases * ONE_Q16;
            first++;
        }
    }

    resampler->buffered = buffered - first;
    resampler->phase_q16 = phase_q16;
    copy_samples(resampler->input, &resampler->input[first], resampler->buffered);
    return written;
}
