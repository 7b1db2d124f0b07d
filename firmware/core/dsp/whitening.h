/* Keeps each bin's phase and drops its size, and takes voices of the result.
 * Twin of dsp/whitening.py and of `weighted_envelope` in dsp/voice.py. */
#ifndef TB_DSP_WHITENING_H
#define TB_DSP_WHITENING_H

#include "dsp/instructions.h"
#include "dsp/spectrum.h"

/* `count` is a multiple of 8. `white` may be the bins' own memory, whose second half is then free. */
void tb_whiten(const tb_bin_t *bins, uint32_t count, tb_pair_t *white);

/* The same of 16-bit bins, in place. */
void tb_whiten_pairs(tb_pair_t *pairs, uint32_t count);

/* The envelope of `points` bins from `band` on, with weights as tb_weighted_fft_q15 takes them.
 * It is left at the start of `scratch`, which holds `points` pairs. */
int16_t *tb_weighted_envelope(const tb_pair_t *band, const int16_t *weights, uint32_t points,
                              tb_pair_t *scratch);

#endif
