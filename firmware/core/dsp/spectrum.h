/* A window's spectrum, in 32-bit block floating point. Twin of dsp/spectrum.py. */
#ifndef TB_DSP_SPECTRUM_H
#define TB_DSP_SPECTRUM_H

#include <stdint.h>

#include "dsp/fft_q31.h"

/* bins * 2^exponent is the DFT of the samples, less their mean, padded with zeros to TB_WINDOW_SAMPLES.
 * Bin 0 is zero, and the bins' powers sum to about 2^60 at most. */
typedef struct {
    const tb_bin_t *bins;
    int32_t exponent;
    uint32_t sample_count;
    uint64_t energy; /* the sum of the samples' squares about their rounded mean, before any taper */
} tb_spectrum_t;

/* Transforms 1 to TB_WINDOW_SAMPLES samples into the TB_SPECTRUM_BINS of `bins`, with the view's taper. */
tb_spectrum_t tb_real_spectrum(const int16_t *samples, uint32_t count, tb_bin_t *bins);

static inline uint64_t tb_bin_power(tb_bin_t bin) {
    return (uint64_t)((int64_t)bin.real * bin.real + (int64_t)bin.imag * bin.imag);
}

#endif
