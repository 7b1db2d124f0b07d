/* FFTs of 16-bit values, which the M4 adds and multiplies two at a time. Twin of dsp/fft_q15.py.
 * Points are a power of two from 32 to 4096, and no norm may pass the limit that dsp/fft_q15.py states. */
#ifndef TB_DSP_FFT_Q15_H
#define TB_DSP_FFT_Q15_H

#include "dsp/radix4.h"

/* The transform of `points` values, halved tb_stage_count times. */
void tb_fft_q15(const tb_pair_t *values, uint32_t points, tb_pair_t *bins);

/* The inverse transform, but for its phase, of values * weights / 2^16. `weights` holds the first weight of
 * each quarter, then the second... */
void tb_weighted_fft_q15(const tb_pair_t *values, const int16_t *weights, uint32_t points, tb_pair_t *bins);

/* 8 * log2(1 + power) of the first size / 2 bins of the first `count` samples, less their mean.
 * The samples past `count` are overwritten, and `scratch` holds size / 2 pairs. */
void tb_real_log_power_q15(int16_t *samples, uint32_t size, uint32_t count, tb_pair_t *scratch,
                           uint8_t *logs);

/* The same, for a caller that has the mean already. */
void tb_centred_log_power_q15(int16_t *samples, int32_t mean, uint32_t size, uint32_t count,
                              tb_pair_t *scratch, uint8_t *logs);

#endif
