/* The steps that the CMSIS-DSP baselines share. */
#ifndef TB_BENCH_CMSIS_SPECTRUM_H
#define TB_BENCH_CMSIS_SPECTRUM_H

#include "arm_const_structs.h"
#include "arm_math.h"
#include "harness.h"

/* TB_SPECTRUM_BINS interleaved bins of a full window, in memory that the caller may reuse. */
float32_t *cmsis_real_spectrum(const int16_t *samples);

/* 256 * log2, from a float's own fields. arm_vlog_f32 calls logf, which takes several times longer. */
static inline int32_t float_log2_q8(float32_t value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t mantissa = (bits >> (23 - TB_LOG2_MANTISSA_BITS)) % (1u << TB_LOG2_MANTISSA_BITS);
    return ((int32_t)(bits >> 23) - 127) * (1 << TB_LOG2_FRACTION_BITS) + tb_mantissa_log2[mantissa];
}

#endif
