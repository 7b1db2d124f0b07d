#include "dsp/in_order.h"

#include <stdbool.h>

#include "dsp/fft_q31.h"
#include "dsp/radix4.h"

enum { POINTS = TB_SPECTRUM_BINS };

/* A twiddle's low half is its Q15 cosine, and the whole word is its Q31 sine. */
TB_INLINE tb_bin_t rotate_and_halve(tb_bin_t value, int32_t twiddle) {
    const int32_t real = tb_smmla(value.imag, twiddle, tb_smulwb(value.real, twiddle));
    return (tb_bin_t){real, tb_smmls(value.real, twiddle, tb_smulwb(value.imag, twiddle))};
}

TB_INLINE tb_bin_t add_turned_half(tb_bin_t sum, tb_bin_t value, int32_t twiddle) {
    const int32_t real = tb_smmla(value.imag, twiddle, tb_smlawb(value.real, twiddle, sum.real));
    return (tb_bin_t){real, tb_smmls(value.real, twiddle, tb_smlawb(value.imag, twiddle, sum.imag))};
}

/* Two single stores are a cycle quicker than the STRD that the compiler would make of them. */
TB_INLINE void store(tb_bin_t *bin, int32_t real, int32_t imag) {
    volatile tb_bin_t *ordered = bin;
    ordered->real = real;
    ordered->imag = imag;
}

/* Twiddles that are `held` in registers leave room to load all four legs in one run, which saves two cycles.
 * Otherwise pointers fill the registers, and each value is loaded only when it is needed. */
TB_INLINE void butterfly(tb_bin_t *first, tb_bin_t *second, tb_bin_t *third, tb_bin_t *fourth,
                         const int32_t *twiddles, bool held) {
    const int32_t twiddle_b = twiddles[0], twiddle_d = twiddles[2];
    tb_bin_t b = tb_load_bin(third);
    const tb_bin_t d = tb_load_bin(fourth);
    tb_bin_t c = held ? tb_load_bin(second) : b, a = held ? tb_load_bin(first) : b;
    b = rotate_and_halve(b, twiddle_b);
    const tb_bin_t odd_sum = add_turned_half(b, d, twiddle_d);
    const tb_bin_t odd_difference = {2 * b.real - odd_sum.real, 2 * b.imag - odd_sum.imag};
    const int32_t twiddle_c = twiddles[1];
    c = rotate_and_halve(held ? c : tb_load_bin(second), twiddle_c);
    a = held ? a : tb_load_bin(first);
    /* One part at a time, so that each frees its registers for the next. */
    tb_bin_t even_sum, even_difference;
    even_sum.real = c.real + (a.real >> 1);
    even_difference.real = even_sum.real - 2 * c.real;
    even_sum.imag = c.imag + (a.imag >> 1);
    even_difference.imag = even_sum.imag - 2 * c.imag;

    volatile tb_bin_t *out0 = first, *out1 = second, *out2 = third, *out3 = fourth;
    out0->real = even_sum.real + odd_sum.real;
    out2->real = even_sum.real - odd_sum.real;
    out0->imag = even_sum.imag + odd_sum.imag;
    out2->imag = even_sum.imag - odd_sum.imag;
    out1->real = even_difference.real + odd_difference.imag;
    out3->real = even_difference.real - odd_difference.imag;
    out1->imag = even_difference.imag - odd_difference.real;
    out3->imag = even_difference.imag + odd_difference.real;
}

/* Takes one bin of every transform before the next, so that its twiddles stay in registers. */
TB_INLINE void narrow_stage(tb_bin_t *bins, uint32_t length, const int32_t *twiddles) {
    for (tb_bin_t *start = bins; start != bins + length; start++, twiddles += TB_TWIDDLES_PER_BIN) {
        const volatile int32_t *row = twiddles;
        const int32_t held[] = {row[0], row[1], row[2]};
        tb_bin_t *at = start;
        uint32_t remaining = POINTS / (16 * length);
        do {
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                TB_HOLD_AT_REACH(at, i * 4 * length);
                butterfly(at, at + length, at + 2 * length, at + 3 * length, held, true);
                at += 4 * length;
            }
        } while (--remaining != 0);
    }
}

/* For transforms too long to reach all four legs from one pointer. */
TB_NO_INLINE static void wide_stage(tb_bin_t *first, uint32_t length, const int32_t *twiddles) {
    tb_bin_t *second = first + length, *third = second + length, *fourth = third + length;
    const tb_bin_t *const end = second;
    do {
        TB_UNROLL(4)
        for (int i = 0; i < 4; i++) {
            butterfly(first + i, second + i, third + i, fourth + i, twiddles + i * TB_TWIDDLES_PER_BIN,
                      false);
        }
        first += 4, second += 4, third += 4, fourth += 4;
        twiddles += 4 * TB_TWIDDLES_PER_BIN;
    } while (first != end);
}

TB_NO_INLINE static void split(tb_bin_t *bins) {
    const int32_t *twiddles = tb_split_twiddles_q31;
    tb_bin_t *low = bins, *high = bins + POINTS;
    do {
        TB_UNROLL(8)
        for (int i = 1; i <= 8; i++) {
            const int32_t twiddle = twiddles[i - 1];
            const tb_bin_t a = tb_load_bin(low + i), b = tb_load_bin(high - i);
            const tb_bin_t sum = {a.real + b.real, a.imag - b.imag};
            const tb_bin_t odd = rotate_and_halve((tb_bin_t){a.real - b.real, a.imag + b.imag}, twiddle);
            store(low + i, odd.real + (sum.real >> 1), odd.imag + (sum.imag >> 1));
            store(high - i, (sum.real >> 1) - odd.real, odd.imag - (sum.imag >> 1));
        }
        low += 8, high -= 8, twiddles += 8;
    } while (low != high);
    store(bins, 0, 0);
}

/* Does nothing where `length` is past the last stage. Earlier stages' twiddles come first in the table. */
TB_INLINE void stage(tb_bin_t *bins, uint32_t earlier_stages) {
    const uint32_t length = tb_first_radix(POINTS) << (2 * earlier_stages);
    const int32_t *twiddles =
        tb_stage_twiddles_q31 + tb_smaller((int32_t)length, POINTS) - tb_first_radix(POINTS);
    if (4 * length * sizeof(tb_bin_t) <= TB_LOAD_REACH_BYTES && 16 * length <= POINTS) {
        narrow_stage(bins, length, twiddles);
        return;
    }
    for (uint32_t start = 0; start + 4 * length <= POINTS; start += 4 * length) {
        wide_stage(bins + start, length, twiddles);
    }
}

void tb_finish_real_fft_q31(tb_bin_t *bins) {
    _Static_assert(POINTS <= 2 << (2 * 6), "six stages are enough");
    /* Not a loop, so that each stage is compiled for its own length. */
    stage(bins, 0), stage(bins, 1), stage(bins, 2), stage(bins, 3), stage(bins, 4), stage(bins, 5);
    split(bins);
}
