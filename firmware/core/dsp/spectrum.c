#include "dsp/in_order.h"

#include <stdbool.h>

#include "dsp/radix4.h"
#include "dsp/spectrum.h"

/* The first pass takes one pair of samples from each quarter of the window. */
enum { POINTS = TB_SPECTRUM_BINS, GROUPS = POINTS / 4, QUARTER_SAMPLES = TB_WINDOW_SAMPLES / 4 };

_Static_assert(TB_TAPER_SAMPLES % 4 == 0 && TB_TAPER_SAMPLES < GROUPS, "plain groups come in fours");

typedef struct {
    int32_t mean;
    uint64_t energy;
} moments_t;

TB_NO_INLINE static moments_t measure(const int16_t *samples, uint32_t count) {
    int32_t sum = 0;
    uint64_t squares = 0;
    const int16_t *const end = samples + count;
    for (const int16_t *blocks_end = end - count % 32; samples != blocks_end; samples += 32) {
        TB_UNROLL(2)
        for (int first = 0; first < 32; first += 16) {
            tb_pair_t pairs[8];
            TB_UNROLL(8)
            for (int i = 0; i < 8; i++) {
                pairs[i] = tb_load_pair(samples + first + 2 * i);
            }
            TB_UNROLL(8)
            for (int i = 0; i < 8; i++) {
                sum = tb_smlad(pairs[i], 0x00010001, sum);
                squares = tb_add_squares(squares, pairs[i]);
            }
        }
    }
    for (; samples != end; samples++) {
        sum += *samples;
        squares += (uint32_t)(*samples * *samples);
    }
    /* Raised above zero, so that the division rounds down. */
    const int32_t mean = (int32_t)(((uint32_t)sum + 0x8000 * count + count / 2) / count) - 0x8000;
    return (moments_t){mean, squares - (uint64_t)((int64_t)mean * (2 * sum - mean * (int32_t)count))};
}

/* The sum and the difference of two pairs of samples. */
typedef struct {
    uint32_t sum_real, sum_imag, difference_real, difference_imag;
} halves_t;

TB_INLINE halves_t sum_and_difference(tb_pair_t a, tb_pair_t b) {
    uint32_t a_real = (uint32_t)tb_low(a), a_imag = (uint32_t)tb_high(a);
    TB_HOLD(a_real);
    halves_t halves = {.sum_real = a_real + (uint32_t)tb_low(b)};
    TB_HOLD(halves.sum_real);
    halves.difference_real = 2 * a_real - halves.sum_real;
    TB_HOLD(a_imag);
    halves.sum_imag = a_imag + (uint32_t)tb_high(b);
    TB_HOLD(b);
    halves.difference_imag = a_imag - (uint32_t)tb_high(b);
    return halves;
}

/* Transforms of 2 or 4 points, times `gain`. `offset` takes the mean out. Sums may wrap, but no result does.
 */
TB_INLINE void first_butterfly(tb_bin_t *bins, uint32_t place, const tb_pair_t legs[4], uint32_t gain,
                               uint32_t offset) {
    const halves_t even = sum_and_difference(legs[0], legs[2]), odd = sum_and_difference(legs[1], legs[3]);
    volatile tb_bin_t *out = bins + 4 * tb_reverse_bits(place);
    TB_HOLD(out);
    if (tb_first_radix(POINTS) == 2) {
        out[0].real = even.sum_real * gain + offset;
        out[0].imag = even.sum_imag * gain + offset;
        out[1].real = even.difference_real * gain;
        out[1].imag = even.difference_imag * gain;
        out[2].real = odd.sum_real * gain + offset;
        out[2].imag = odd.sum_imag * gain + offset;
        out[3].real = odd.difference_real * gain;
        out[3].imag = odd.difference_imag * gain;
        return;
    }
    /* The differences come from the sums, so that no third register is needed. */
    uint32_t real = even.sum_real + odd.sum_real, imag = even.sum_imag + odd.sum_imag;
    TB_HOLD(real);
    TB_HOLD(imag);
    out[2].real = (real - 2 * odd.sum_real) * gain;
    out[2].imag = (imag - 2 * odd.sum_imag) * gain;
    out[0].real = real * gain + offset;
    out[0].imag = imag * gain + offset;
    const uint32_t even_real = even.difference_real * gain;
    out[1].real = even_real + odd.difference_imag * gain;
    out[3].real = even_real - odd.difference_imag * gain;
    const uint32_t even_imag = even.difference_imag * gain;
    out[1].imag = even_imag - odd.difference_real * gain;
    out[3].imag = even_imag + odd.difference_real * gain;
}

TB_INLINE uint32_t mean_offset(int32_t mean, uint32_t gain) {
    return (uint32_t)-mean * gain * tb_first_radix(POINTS);
}

/* A group's number in the top bits of a word, so that reversing the word gives a plain index. */
TB_INLINE uint32_t place_of(uint32_t group) {
    return group << (33 - tb_bit_length(GROUPS));
}

/* The groups of a full window that no taper touches. */
TB_NO_INLINE static void plain_first_pass(const int16_t *samples, tb_bin_t *bins, uint32_t gain,
                                          uint32_t offset) {
    samples += TB_TAPER_SAMPLES;
    uint32_t place = place_of(TB_TAPER_SAMPLES / 2);
    do {
        TB_UNROLL(4)
        for (int i = 0; i < 4; i++) {
            TB_HOLD(samples);
            tb_pair_t legs[4];
            TB_UNROLL(4)
            for (int leg = 3; leg >= 0; leg--) {
                legs[leg] = tb_load_pair(samples + leg * QUARTER_SAMPLES);
            }
            first_butterfly(bins, place, legs, gain, offset);
            samples += 2, place += place_of(1);
            TB_HOLD(place);
        }
    } while (place != place_of(GROUPS - TB_TAPER_SAMPLES / 2));
}

/* The mean stands for zero, as it has not been taken out yet. */
TB_INLINE int32_t tapered_sample(const int16_t *samples, uint32_t count, int32_t mean, uint32_t index) {
    if (index >= count) {
        return mean;
    }
#if TB_TAPER_SAMPLES > 0
    const uint32_t depth = (uint32_t)tb_smaller((int32_t)index, (int32_t)(count - 1 - index));
    if (depth < TB_TAPER_SAMPLES && depth < count / 2) {
        return mean + (((samples[index] - mean) * tb_taper[depth] + (1 << 14)) >> 15);
    }
#endif
    return samples[index];
}

static void padded_first_pass(const int16_t *samples, uint32_t count, tb_bin_t *bins, int32_t mean,
                              uint32_t gain, uint32_t first_group, uint32_t end_group) {
    for (uint32_t group = first_group; group != end_group; group++) {
        tb_pair_t legs[4];
        TB_UNROLL(4)
        for (uint32_t leg = 0; leg < 4; leg++) {
            const uint32_t index = 2 * group + leg * QUARTER_SAMPLES;
            const bool is_plain = index + 1 > TB_TAPER_SAMPLES && index + 1 + TB_TAPER_SAMPLES < count;
            legs[leg] = is_plain ? tb_load_pair(samples + index)
                                 : tb_pack(tapered_sample(samples, count, mean, index),
                                           tapered_sample(samples, count, mean, index + 1));
        }
        first_butterfly(bins, place_of(group), legs, gain, mean_offset(mean, gain));
    }
}

tb_spectrum_t tb_real_spectrum(const int16_t *samples, uint32_t count, tb_bin_t *bins) {
    const moments_t moments = measure(samples, count);
    const int32_t shift =
        (2 * TB_SPECTRUM_NORM_BITS - tb_bit_length(moments.energy * tb_first_radix(POINTS))) / 2;
    const uint32_t gain = 1u << shift;
    if (count == TB_WINDOW_SAMPLES) {
        padded_first_pass(samples, count, bins, moments.mean, gain, 0, TB_TAPER_SAMPLES / 2);
        plain_first_pass(samples, bins, gain, mean_offset(moments.mean, gain));
        padded_first_pass(samples, count, bins, moments.mean, gain, GROUPS - TB_TAPER_SAMPLES / 2, GROUPS);
    } else {
        padded_first_pass(samples, count, bins, moments.mean, gain, 0, GROUPS);
    }
    tb_finish_real_fft_q31(bins);
    return (tb_spectrum_t){bins, tb_stage_count(POINTS) - shift, count, moments.energy};
}
