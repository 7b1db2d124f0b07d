/* The steps that the baselines of the `orders` and `combs` views share. */
#ifndef TB_BENCH_CMSIS_VOICES_H
#define TB_BENCH_CMSIS_VOICES_H

#include "cmsis_spectrum.h"
#include "dsp/logarithm.h"
#include "dsp/radix4.h"

/* One loop, as it beats arm_cmplx_mag_f32, a division, arm_cmplx_mult_real_f32 and arm_float_to_q15.
 * Swapping the parts lets the voices use the forward FFT. */
static void whiten(const float32_t *bins, q15_t *white) {
    for (uint32_t i = 0; i < 2 * TB_SPECTRUM_BINS; i += 2) {
        const float32_t real = bins[i], imag = bins[i + 1];
        const float32_t gain = 32000.0f / sqrtf(real * real + imag * imag + 1e-20f);
        tb_store_pair(white + i, tb_pack((int32_t)(imag * gain), (int32_t)(real * gain)));
    }
}

/* The FPU's square root beats arm_cmplx_mag_q15, and arm_cmplx_mag_fast_q15 drops 17 bits first. */
static void take_magnitudes(const q15_t *voice, uint32_t points, q15_t *envelope) {
#pragma GCC unroll 4
    for (uint32_t i = 0; i < points; i++) {
        const tb_pair_t value = tb_load_pair(voice + 2 * i);
        envelope[i] = (q15_t)sqrtf((float32_t)(int32_t)__SMUAD(value, value));
    }
}

/* `voice` holds 2 * `points` values. */
static void take_envelope(const q15_t *band, const q15_t *weights, uint32_t points, q15_t *voice,
                          q15_t *envelope) {
    arm_cmplx_mult_real_q15(band, weights, voice, points);
    arm_cfft_q15(points == 4096 ? &arm_cfft_sR_q15_len4096 : &arm_cfft_sR_q15_len2048, voice, 0, 1);
    take_magnitudes(voice, points, envelope);
}

/* As tb_real_log_power_q15, and at its scale. The library's real FFT divides by its length, so its input is
 * first raised to fill 16 bits. `raised` holds `points` values and may be `samples`; `bins` holds twice that.
 * Gives the mean. */
static int32_t take_log_power(const q15_t *samples, uint32_t points, q15_t *raised, q15_t *bins,
                              uint8_t *logs) {
    q15_t mean, peak;
    arm_mean_q15(samples, points, &mean);
    arm_max_no_idx_q15(samples, points, &peak);
    const int32_t shift = __CLZ(peak | 1) - 17;
    arm_offset_q15(samples, -mean, raised, points);
    arm_shift_q15(raised, shift, raised, points);

    arm_rfft_instance_q15 fft;
    (points == 4096   ? arm_rfft_init_4096_q15
     : points == 2048 ? arm_rfft_init_2048_q15
                      : arm_rfft_init_256_q15)(&fft, 0, 1);
    arm_rfft_q15(&fft, raised, bins);
    const int32_t offset = 16 * (tb_bit_length(points) - 2 - tb_stage_count(points / 2) - shift);
#pragma GCC unroll 4
    for (uint32_t bin = 0; bin < points / 2; bin++) {
        const tb_pair_t value = tb_load_pair(bins + 2 * bin);
        logs[bin] = __USAT((tb_log2_q8(__SMLAD(value, value, 1)) >> TB_LOG2_EIGHTHS_SHIFT) + offset, 8);
    }
    return mean;
}

#endif
