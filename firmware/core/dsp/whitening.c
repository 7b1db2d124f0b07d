#include "dsp/in_order.h"

#include "dsp/fft_q15.h"
#include "dsp/magnitude.h"
#include "dsp/whitening.h"

/* Bins whose loads, and then whose table reads, come in one run. */
enum { BLOCK = 4 };

/* The top halves of both parts, after the largest shift that overflows neither. */
TB_INLINE tb_pair_t normalise(uint32_t real, uint32_t imag) {
    const uint32_t spare_bits = tb_leading_zeros((real ^ real << 1) | (imag ^ imag << 1) | 1);
    return tb_pack_highs((int32_t)(real << spare_bits), (int32_t)(imag << spare_bits));
}

TB_INLINE void whiten_loaded(const tb_bin_t loaded[BLOCK], volatile tb_pair_t *white) {
    tb_pair_t values[BLOCK];
    uint32_t gains[BLOCK];
    TB_UNROLL(4)
    for (int i = 0; i < BLOCK; i++) {
        values[i] = normalise((uint32_t)loaded[i].real, (uint32_t)loaded[i].imag);
        gains[i] = (uint32_t)tb_smuad(values[i], values[i]) >> 24;
    }
    TB_UNROLL(4)
    for (int i = 0; i < BLOCK; i++) {
        gains[i] = tb_inverse_root[gains[i]];
    }
    TB_UNROLL(4)
    for (int i = 0; i < BLOCK; i++) {
        white[i] = tb_pack_q8(tb_smlabb(gains[i], values[i], 0), (uint32_t)tb_smlabt(gains[i], values[i], 0));
    }
}

TB_INLINE void whiten_block(const tb_bin_t *bins, volatile tb_pair_t *white) {
    tb_bin_t loaded[BLOCK];
    TB_UNROLL(4)
    for (int i = 0; i < BLOCK; i++) {
        loaded[i] = tb_load_bin(bins + i);
    }
    whiten_loaded(loaded, white);
}

TB_INLINE void whiten_pairs(volatile tb_pair_t *pairs) {
    const tb_pair_t held[BLOCK] = {pairs[0], pairs[1], pairs[2], pairs[3]};
    tb_bin_t loaded[BLOCK];
    TB_UNROLL(4)
    for (int i = 0; i < BLOCK; i++) {
        loaded[i] = (tb_bin_t){(int32_t)(held[i] << 16), (int32_t)(held[i] & 0xFFFF0000u)};
    }
    whiten_loaded(loaded, pairs);
}

void tb_whiten_pairs(tb_pair_t *pairs, uint32_t count) {
    for (const tb_pair_t *const end = pairs + count; pairs != end; pairs += 2 * BLOCK) {
        whiten_pairs(pairs);
        whiten_pairs(pairs + BLOCK);
    }
}

void tb_whiten(const tb_bin_t *bins, uint32_t count, tb_pair_t *white) {
    for (const tb_pair_t *const end = white + count; white != end; white += 2 * BLOCK, bins += 2 * BLOCK) {
        whiten_block(bins, white);
        whiten_block(bins + BLOCK, white + BLOCK);
    }
}

int16_t *tb_weighted_envelope(const tb_pair_t *band, const int16_t *weights, uint32_t points,
                              tb_pair_t *scratch) {
    tb_weighted_fft_q15(band, weights, points, scratch);
    int16_t *envelope = (int16_t *)scratch;
    for (const tb_pair_t *at = scratch, *const end = at + points; at != end; at += 16, envelope += 16) {
        TB_UNROLL(4)
        for (int i = 0; i < 16; i += 4) {
            const volatile tb_pair_t *ordered = at + i;
            const tb_pair_t a = ordered[0], b = ordered[1], c = ordered[2], d = ordered[3];
            tb_store_pair(envelope + i, tb_pack_q15(tb_magnitude_q15(a), (uint32_t)tb_magnitude_q15(b)));
            tb_store_pair(envelope + i + 2, tb_pack_q15(tb_magnitude_q15(c), (uint32_t)tb_magnitude_q15(d)));
        }
    }
    return (int16_t *)scratch;
}
