/* Base-2 logarithms from a count of leading zeros and one small table. Twin of dsp/logarithm.py. */
#ifndef TB_DSP_LOGARITHM_H
#define TB_DSP_LOGARITHM_H

#include "dsp/instructions.h"
#include "dsp/spectrum.h"

/* Logarithms are quicker in batches, whose table reads overlap. */
enum { TB_LOG2_BATCH = 4, TB_LOG2_TOP_Q8 = 31 << TB_LOG2_FRACTION_BITS };

TB_INLINE uint32_t tb_mantissa(uint32_t value, uint32_t zeros) {
    return (value << zeros >> (31 - TB_LOG2_MANTISSA_BITS)) % (1u << TB_LOG2_MANTISSA_BITS);
}

/* 256 * log2(value), within 2. No value here may be zero. */
TB_INLINE int32_t tb_log2_q8(uint32_t value) {
    const uint32_t zeros = tb_leading_zeros(value);
    return TB_LOG2_TOP_Q8 + tb_mantissa_log2[tb_mantissa(value, zeros)] -
           (int32_t)(zeros << TB_LOG2_FRACTION_BITS);
}

/* The same of up to 63 bits. Zero counts as one. */
static inline int32_t tb_log2_wide_q8(uint64_t value) {
    const int32_t shift = tb_bit_length(value >> 32);
    return tb_log2_q8(value ? (uint32_t)(value >> shift) : 1) + (shift << TB_LOG2_FRACTION_BITS);
}

/* Each mantissa's entry in `table`, less `octave` for each leading zero. */
TB_INLINE void tb_look_up_logs(const uint32_t values[TB_LOG2_BATCH], const uint8_t *table, int32_t octave,
                               int32_t logs[TB_LOG2_BATCH]) {
    uint32_t zeros[TB_LOG2_BATCH], mantissas[TB_LOG2_BATCH];
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        zeros[i] = tb_leading_zeros(values[i]);
        mantissas[i] = tb_mantissa(values[i], zeros[i]);
    }
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        logs[i] = table[mantissas[i]];
    }
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        logs[i] -= (int32_t)zeros[i] * octave;
    }
}

/* tb_log2_q8 less TB_LOG2_TOP_Q8, which the caller can take into an offset of its own. */
TB_INLINE void tb_log2_below_top(const uint32_t values[TB_LOG2_BATCH], int32_t logs_q8[TB_LOG2_BATCH]) {
    tb_look_up_logs(values, tb_mantissa_log2, 1 << TB_LOG2_FRACTION_BITS, logs_q8);
}

/* 8 * log2, which fits a byte. */
TB_INLINE void tb_log2_eighths(const uint32_t values[TB_LOG2_BATCH], uint8_t eighths[TB_LOG2_BATCH]) {
    int32_t logs[TB_LOG2_BATCH];
    tb_look_up_logs(values, tb_top_octave_eighths, 8, logs);
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        eighths[i] = (uint8_t)logs[i];
    }
}

/* Two additions that shift as they go, given a one in a register. */
TB_INLINE uint32_t tb_one_plus_shifted(uint64_t value, int shift, uint32_t one) {
    uint32_t low = one + ((uint32_t)value >> shift);
    TB_HOLD(low);
    return low + ((uint32_t)(value >> 32) << (32 - shift));
}

/* 1 + (power >> shift) of a batch of bins. */
TB_INLINE void tb_bin_powers(const tb_bin_t *bins, int shift, uint32_t powers[TB_LOG2_BATCH]) {
    uint32_t one = 1;
    TB_HOLD(one);
    tb_bin_t loaded[TB_LOG2_BATCH];
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        loaded[i] = tb_load_bin(bins + i);
    }
    TB_UNROLL(4)
    for (int i = 0; i < TB_LOG2_BATCH; i++) {
        powers[i] = tb_one_plus_shifted(tb_bin_power(loaded[i]), shift, one);
    }
}

#endif
