/* The 32-bit FFT of TB_SPECTRUM_BINS points, after its first pass. Twin of dsp/spectrum.py. */
#ifndef TB_DSP_FFT_Q31_H
#define TB_DSP_FFT_Q31_H

#include <stdint.h>

#include "tb_tables.h"

#define TB_SPECTRUM_BINS (TB_WINDOW_SAMPLES / 2)

typedef struct {
    int32_t real;
    int32_t imag;
} tb_bin_t;

/* Loads that the compiler must leave side by side, where each after the first takes one cycle. */
static inline tb_bin_t tb_load_bin(const tb_bin_t *bin) {
    const volatile tb_bin_t *ordered = bin;
    tb_bin_t value;
    value.real = ordered->real;
    value.imag = ordered->imag;
    return value;
}

/* Finishes the transform of even + i * odd samples in place, and makes it that of the samples. */
void tb_finish_real_fft_q31(tb_bin_t *bins);

#endif
