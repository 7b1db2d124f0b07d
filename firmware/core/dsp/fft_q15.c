#include "dsp/in_order.h"

#include <stdbool.h>

#include "dsp/fft_q15.h"
#include "dsp/logarithm.h"
#include "dsp/sum.h"

/* The stages of every length share one table: that of length 2 comes first, then 4, then 8... */
TB_INLINE const tb_pair_t *stage_twiddles(uint32_t length) {
    return (const tb_pair_t *)tb_stage_twiddles_q15 + TB_TWIDDLES_PER_BIN * (length - 2);
}

/* Single loads and stores in a row are quicker than the LDRD and STRD that the compiler would make of them.
 */
TB_INLINE tb_pair_t load(const tb_pair_t *at) {
    return *(const volatile tb_pair_t *)at;
}

TB_INLINE void store(tb_pair_t *at, tb_pair_t value) {
    *(volatile tb_pair_t *)at = value;
}

TB_INLINE tb_pair_t rotate_and_halve(tb_pair_t value, tb_pair_t twiddle, int32_t half) {
    const int32_t real = tb_smlad(value, twiddle, half);
    return tb_pack_highs(real, tb_smlsdx(twiddle, value, half));
}

TB_INLINE void butterfly(tb_pair_t *first, tb_pair_t *second, tb_pair_t *third, tb_pair_t *fourth,
                         const tb_pair_t *twiddles, int32_t half) {
    const tb_pair_t twiddle_b = twiddles[0], twiddle_c = twiddles[1], twiddle_d = twiddles[2];
    const tb_pair_t a = load(first);
    tb_pair_t c = load(second), b = load(third), d = load(fourth);
    b = rotate_and_halve(b, twiddle_b, half);
    d = rotate_and_halve(d, twiddle_d, half);
    c = rotate_and_halve(c, twiddle_c, half);
    /* Doubling c lets the halving addition halve a alone. */
    c = tb_sadd16(c, c);
    const tb_pair_t even_sum = tb_shadd16(a, c), even_difference = tb_shsub16(a, c);
    const tb_pair_t odd_sum = tb_sadd16(b, d), odd_difference = tb_ssub16(b, d);
    store(first, tb_sadd16(even_sum, odd_sum));
    store(third, tb_ssub16(even_sum, odd_sum));
    store(second, tb_ssax(even_difference, odd_difference));
    store(fourth, tb_sasx(even_difference, odd_difference));
}

/* Takes one bin of every transform before the next, so that its twiddles stay in registers. */
TB_INLINE void narrow_stage(tb_pair_t *bins, uint32_t points, uint32_t length) {
    const tb_pair_t *twiddles = stage_twiddles(length);
    int32_t half = 1 << 15;
    TB_HOLD(half);
    for (tb_pair_t *start = bins; start != bins + length; start++, twiddles += TB_TWIDDLES_PER_BIN) {
        const tb_pair_t held[] = {load(twiddles), load(twiddles + 1), load(twiddles + 2)};
        tb_pair_t *at = start;
        uint32_t remaining = points / (16 * length);
        do {
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                TB_HOLD_AT_REACH(at, i * 4 * length);
                butterfly(at, at + length, at + 2 * length, at + 3 * length, held, half);
                at += 4 * length;
            }
        } while (--remaining != 0);
    }
}

TB_NO_INLINE static void last_stage(tb_pair_t *first, uint32_t length) {
    const tb_pair_t *twiddles = stage_twiddles(length);
    tb_pair_t *second = first + length, *third = second + length, *fourth = third + length;
    const tb_pair_t *const end = second;
    int32_t half = 1 << 15;
    TB_HOLD(half);
    do {
        TB_UNROLL(8)
        for (int i = 0; i < 8; i++) {
            const tb_pair_t *row = twiddles + i * TB_TWIDDLES_PER_BIN;
            const tb_pair_t held[] = {load(row), load(row + 1), load(row + 2)};
            butterfly(first + i, second + i, third + i, fourth + i, held, half);
        }
        first += 8, second += 8, third += 8, fourth += 8;
        twiddles += 8 * TB_TWIDDLES_PER_BIN;
    } while (first != end);
}

/* Each length has code of its own, in which the legs lie at fixed offsets from one pointer. */
TB_NO_INLINE static void twiddled_stages(tb_pair_t *bins, uint32_t points) {
    _Static_assert(TB_Q15_MAX_POINTS == 16 * 256, "every stage but the last has its case");
    for (uint32_t length = tb_first_radix(points); 4 * length < points; length *= 4) {
        /* clang-format off */
        switch (length) {
        case 2: narrow_stage(bins, points, 2); break;
        case 4: narrow_stage(bins, points, 4); break;
        case 8: narrow_stage(bins, points, 8); break;
        case 16: narrow_stage(bins, points, 16); break;
        case 32: narrow_stage(bins, points, 32); break;
        case 64: narrow_stage(bins, points, 64); break;
        case 128: narrow_stage(bins, points, 128); break;
        default: narrow_stage(bins, points, 256); break;
        }
        /* clang-format on */
    }
    last_stage(bins, points / 4);
}

/* What the first pass does to a value as it loads it. */
typedef enum { UNCHANGED, WEIGHTED, CENTRED_AND_HALVED } input_form_t;

TB_INLINE tb_pair_t first_sum(tb_pair_t a, tb_pair_t b, input_form_t form) {
    return form == CENTRED_AND_HALVED ? tb_shadd16(a, b) : tb_sadd16(a, b);
}

TB_INLINE tb_pair_t first_difference(tb_pair_t a, tb_pair_t b, input_form_t form) {
    return form == CENTRED_AND_HALVED ? tb_shsub16(a, b) : tb_ssub16(a, b);
}

/* The result has its parts swapped, which makes the transform an inverse one but for the phase. */
TB_INLINE tb_pair_t weigh_by_low(tb_pair_t value, tb_pair_t weights, int32_t half) {
    const int32_t imag = tb_smlabt(weights, value, half);
    return tb_pack_highs(imag, tb_smlabb(weights, value, half));
}

TB_INLINE tb_pair_t weigh_by_high(tb_pair_t value, tb_pair_t weights, int32_t half) {
    const int32_t imag = tb_smlatt(value, weights, half);
    return tb_pack_highs(imag, tb_smlabt(value, weights, half));
}

TB_INLINE void first_pass_of(uint32_t radix, input_form_t form, const int16_t *values, const int16_t *weights,
                             tb_pair_t means, uint32_t points, tb_pair_t *bins) {
    /* Counting in the top bits makes the reversed count a plain index. Neighbours in the input go to the
     * two halves of the output, so one reversal serves both. */
    const uint32_t step = 1u << (36 - tb_bit_length(points));
    uint32_t quarter = points / 2, three_quarters = 3 * quarter;
    uint32_t count = 0;
    int32_t half = 1 << 15;
    do {
        tb_pair_t *out = bins + 4 * tb_reverse_bits(count);
        TB_UNROLL(2)
        for (int i = 0; i < 2; i++) {
            TB_HOLD(values);
            tb_pair_t b = tb_load_pair(values + quarter), c = tb_load_pair(values + 2 * quarter);
            tb_pair_t d = tb_load_pair(values + three_quarters), a = tb_load_pair(values);
            if (form == WEIGHTED) {
                const tb_pair_t weights_ab = tb_load_pair(weights), weights_cd = tb_load_pair(weights + 2);
                a = weigh_by_low(a, weights_ab, half), b = weigh_by_high(b, weights_ab, half);
                c = weigh_by_low(c, weights_cd, half), d = weigh_by_high(d, weights_cd, half);
                weights += 4;
            }
            tb_pair_t even_sum = first_sum(a, c, form), even_difference = first_difference(a, c, form);
            tb_pair_t odd_sum = first_sum(b, d, form), odd_difference = first_difference(b, d, form);
            if (form == CENTRED_AND_HALVED) {
                even_sum = tb_ssub16(even_sum, means), odd_sum = tb_ssub16(odd_sum, means);
            }
            TB_HOLD(out);
            store(out, radix == 2 ? even_sum : tb_sadd16(even_sum, odd_sum));
            store(out + 1, radix == 2 ? even_difference : tb_ssax(even_difference, odd_difference));
            store(out + 2, radix == 2 ? odd_sum : tb_ssub16(even_sum, odd_sum));
            store(out + 3, radix == 2 ? odd_difference : tb_sasx(even_difference, odd_difference));
            values += 2;
            out += quarter;
        }
        count += step;
    } while (count != 0);
}

TB_INLINE void transform(input_form_t form, const int16_t *values, const int16_t *weights, tb_pair_t means,
                         uint32_t points, tb_pair_t *bins) {
    if (tb_first_radix(points) == 2) {
        first_pass_of(2, form, values, weights, means, points, bins);
    } else {
        first_pass_of(4, form, values, weights, means, points, bins);
    }
    twiddled_stages(bins, points);
}

void tb_fft_q15(const tb_pair_t *values, uint32_t points, tb_pair_t *bins) {
    transform(UNCHANGED, (const int16_t *)values, NULL, 0, points, bins);
}

void tb_weighted_fft_q15(const tb_pair_t *values, const int16_t *weights, uint32_t points, tb_pair_t *bins) {
    transform(WEIGHTED, (const int16_t *)values, weights, 0, points, bins);
}

/* From the transform of even + i * odd samples to that of the samples: 1 + the power of a bin and its mirror.
 */
TB_INLINE void split(tb_pair_t low, tb_pair_t high, tb_pair_t twiddle, uint32_t powers[2]) {
    const tb_pair_t sum = tb_shadd16(low, high), difference = tb_shsub16(low, high);
    const tb_pair_t even = tb_pack_low_high(sum, difference);
    tb_pair_t odd = tb_pack_low_high(difference, sum);
    odd = tb_pack_q15(tb_smlad(odd, twiddle, 1 << 14), (uint32_t)tb_smlsdx(twiddle, odd, 1 << 14));
    low = tb_sadd16(even, odd), high = tb_ssub16(even, odd);
    powers[0] = (uint32_t)tb_smlad(low, low, 1);
    powers[1] = (uint32_t)tb_smlad(high, high, 1);
}

/* Leaves 1 + the power of each bin in its place. */
TB_NO_INLINE static void split_to_powers(tb_pair_t *bins, uint32_t points) {
    const uint32_t stride = TB_Q15_MAX_POINTS / 2 / points;
    const tb_pair_t *twiddles = (const tb_pair_t *)tb_split_twiddles_q15;
    tb_pair_t *low = bins, *high = bins + points;
    do {
        TB_UNROLL(8)
        for (int i = 1; i <= 8; i++) {
            twiddles += stride;
            const tb_pair_t twiddle = load(twiddles), low_bin = load(low + i), high_bin = load(high - i);
            uint32_t powers[2];
            split(low_bin, high_bin, twiddle, powers);
            store(low + i, powers[0]);
            store(high - i, powers[1]);
        }
        low += 8, high -= 8;
    } while (low != high);
    bins[0] = 1;
}

/* A pass of its own, so that the logarithm's table has the flash cache to itself. */
TB_NO_INLINE static void take_logs(const uint32_t *powers, uint32_t count, uint8_t *eighths) {
    for (const uint32_t *const end = powers + count; powers != end; powers += 16, eighths += 16) {
        TB_UNROLL(4)
        for (int first = 0; first < 16; first += TB_LOG2_BATCH) {
            uint32_t loaded[TB_LOG2_BATCH];
            TB_UNROLL(4)
            for (int i = 0; i < TB_LOG2_BATCH; i++) {
                loaded[i] = load(powers + first + i);
            }
            tb_log2_eighths(loaded, eighths + first);
        }
    }
}

void tb_real_log_power_q15(int16_t *samples, uint32_t size, uint32_t count, tb_pair_t *scratch,
                           uint8_t *logs) {
    tb_centred_log_power_q15(samples, tb_sum_int16(samples, count) / (int32_t)count, size, count, scratch,
                             logs);
}

void tb_centred_log_power_q15(int16_t *samples, int32_t mean, uint32_t size, uint32_t count,
                              tb_pair_t *scratch, uint8_t *logs) {
    for (uint32_t i = count; i < size; i++) {
        samples[i] = (int16_t)mean;
    }
    transform(CENTRED_AND_HALVED, samples, NULL, tb_pack(mean, mean), size / 2, scratch);
    split_to_powers(scratch, size / 2);
    take_logs(scratch, size / 2, logs);
}
