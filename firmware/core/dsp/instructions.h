/* The Cortex-M4's DSP instructions, each beside portable C that gives the same bits.
 * Like all of this library, it takes a little-endian machine whose >> keeps the sign. */
#ifndef TB_DSP_INSTRUCTIONS_H
#define TB_DSP_INSTRUCTIONS_H

#include <stdint.h>
#include <string.h>

/* Two int16 in one word. As a complex number, the low half is the real part. */
typedef uint32_t tb_pair_t;

#ifdef __GNUC__
#define TB_INLINE static inline __attribute__((always_inline))
#define TB_NO_INLINE __attribute__((noinline))
#define TB_PRAGMA(text) _Pragma(#text)
#define TB_UNROLL(times) TB_PRAGMA(GCC unroll times)
#else
#define TB_INLINE static inline
#define TB_NO_INLINE
#define TB_UNROLL(times)
#endif

/* The body of a function whose parameters are named a, b and c. */
#if defined(__ARM_FEATURE_DSP) && defined(__GNUC__)
#define TB_ASM(text, ...)                                                                                    \
    uint32_t result;                                                                                         \
    __asm__(text : "=r"(result) : __VA_ARGS__);                                                              \
    return result
#define TB_OF_A(text, portable) TB_ASM(text, "r"(a))
#define TB_OF_AB(text, portable) TB_ASM(text, "r"(a), "r"(b))
#define TB_OF_ABC(text, portable) TB_ASM(text, "r"(a), "r"(b), "r"(c))
/* For SEL, which reads its operands after the result's register is written. */
#define TB_SELECT_AB(text, portable)                                                                         \
    uint32_t result;                                                                                         \
    __asm__(text : "=&r"(result) : "r"(a), "r"(b));                                                          \
    return result
/* Hides a value's origin, so that the compiler keeps it in a register instead of working it out again. */
#define TB_HOLD(value) __asm__("" : "+r"(value))
#else
#define TB_OF_A(text, portable) return portable
#define TB_OF_AB(text, portable) return portable
#define TB_OF_ABC(text, portable) return portable
#define TB_SELECT_AB(text, portable) return portable
#define TB_HOLD(value) (void)(value)
#endif

/* clang-format off */
TB_INLINE int32_t tb_low(tb_pair_t a) { return (int16_t)a; }
TB_INLINE int32_t tb_high(tb_pair_t a) { return (int32_t)a >> 16; }
TB_INLINE tb_pair_t tb_swap(tb_pair_t a) { return a >> 16 | a << 16; }
TB_INLINE int32_t tb_larger(int32_t a, int32_t b) { return a > b ? a : b; }
TB_INLINE int32_t tb_smaller(int32_t a, int32_t b) { return a < b ? a : b; }
TB_INLINE int32_t tb_clamp(int32_t a, int32_t low, int32_t high) { return a < low ? low : a > high ? high : a; }

/* A pair from the low halves of two words, from their high halves, and from one of each. */
TB_INLINE tb_pair_t tb_pack(int32_t a, int32_t b) {
    TB_OF_AB("pkhbt %0, %1, %2, lsl #16", (uint16_t)a | (uint32_t)b << 16); }
TB_INLINE tb_pair_t tb_pack_highs(int32_t a, int32_t b) {
    TB_OF_AB("pkhtb %0, %2, %1, asr #16", tb_pack(a >> 16, b >> 16)); }
TB_INLINE tb_pair_t tb_pack_low_high(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("pkhbt %0, %1, %2", tb_pack(tb_low(a), tb_high(b))); }
/* The pair (a >> 15, b >> 15), and the pair (a >> 8, b >> 8). */
TB_INLINE tb_pair_t tb_pack_q15(int32_t a, uint32_t b) {
    b <<= 1; TB_OF_AB("pkhtb %0, %2, %1, asr #15", tb_pack(a >> 15, tb_high(b))); }
TB_INLINE tb_pair_t tb_pack_q8(int32_t a, uint32_t b) {
    b <<= 8; TB_OF_AB("pkhtb %0, %2, %1, asr #8", tb_pack(a >> 8, tb_high(b))); }

/* Half by half. SSAX is the complex a - ib, and SASX is a + ib. */
TB_INLINE tb_pair_t tb_sadd16(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("sadd16 %0, %1, %2", tb_pack(tb_low(a) + tb_low(b), tb_high(a) + tb_high(b))); }
TB_INLINE tb_pair_t tb_ssub16(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("ssub16 %0, %1, %2", tb_pack(tb_low(a) - tb_low(b), tb_high(a) - tb_high(b))); }
TB_INLINE tb_pair_t tb_shadd16(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("shadd16 %0, %1, %2", tb_pack((tb_low(a) + tb_low(b)) >> 1, (tb_high(a) + tb_high(b)) >> 1)); }
TB_INLINE tb_pair_t tb_shsub16(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("shsub16 %0, %1, %2", tb_pack((tb_low(a) - tb_low(b)) >> 1, (tb_high(a) - tb_high(b)) >> 1)); }
TB_INLINE tb_pair_t tb_uqsub16(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("uqsub16 %0, %1, %2", tb_pack(tb_larger((uint16_t)tb_low(a) - (uint16_t)tb_low(b), 0),
                                           tb_larger((uint16_t)tb_high(a) - (uint16_t)tb_high(b), 0))); }
TB_INLINE tb_pair_t tb_ssax(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("ssax %0, %1, %2", tb_pack(tb_low(a) + tb_high(b), tb_high(a) - tb_low(b))); }
TB_INLINE tb_pair_t tb_sasx(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("sasx %0, %1, %2", tb_pack(tb_low(a) - tb_high(b), tb_high(a) + tb_low(b))); }
TB_INLINE tb_pair_t tb_max16(tb_pair_t a, tb_pair_t b) {
    TB_SELECT_AB("ssub16 %0, %1, %2\n\tsel %0, %1, %2",
                 tb_pack(tb_larger(tb_low(a), tb_low(b)), tb_larger(tb_high(a), tb_high(b)))); }
TB_INLINE tb_pair_t tb_abs16(tb_pair_t a) {
    const tb_pair_t b = 0;
    TB_SELECT_AB("ssub16 %0, %2, %1\n\tsel %0, %0, %1", tb_max16(a, tb_ssub16(b, a))); }
/* Of two halves that are not negative, the larger goes low. */
TB_INLINE tb_pair_t tb_sort16(tb_pair_t a) {
#ifdef TB_ASM
    __asm__("cmp %0, %0, ror #16\n\tit hi\n\trorhi %0, %0, #16" : "+r"(a) : : "cc"); return a;
#else
    return a > tb_swap(a) ? tb_swap(a) : a;
#endif
}

/* 16 x 16 bits. B and T choose the bottom or top half of each operand. */
TB_INLINE int32_t tb_smlabb(tb_pair_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlabb %0, %1, %2, %3", c + tb_low(a) * tb_low(b)); }
TB_INLINE int32_t tb_smlabt(tb_pair_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlabt %0, %1, %2, %3", c + tb_low(a) * tb_high(b)); }
TB_INLINE int32_t tb_smlatt(tb_pair_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlatt %0, %1, %2, %3", c + tb_high(a) * tb_high(b)); }
TB_INLINE int32_t tb_smuad(tb_pair_t a, tb_pair_t b) {
    TB_OF_AB("smuad %0, %1, %2", (int32_t)((int64_t)tb_low(a) * tb_low(b) + tb_high(a) * tb_high(b))); }
TB_INLINE int32_t tb_smlad(tb_pair_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlad %0, %1, %2, %3", c + tb_smuad(a, b)); }
TB_INLINE int32_t tb_smlsdx(tb_pair_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlsdx %0, %1, %2, %3", c + tb_low(a) * tb_high(b) - tb_high(a) * tb_low(b)); }

/* The top 32 bits of a 32 x 16-bit or a 32 x 32-bit product. */
TB_INLINE int32_t tb_smulwb(int32_t a, tb_pair_t b) {
    TB_OF_AB("smulwb %0, %1, %2", (int32_t)((int64_t)a * tb_low(b) >> 16)); }
TB_INLINE int32_t tb_smulwt(int32_t a, tb_pair_t b) {
    TB_OF_AB("smulwt %0, %1, %2", (int32_t)((int64_t)a * tb_high(b) >> 16)); }
TB_INLINE int32_t tb_smlawb(int32_t a, tb_pair_t b, int32_t c) {
    TB_OF_ABC("smlawb %0, %1, %2, %3", c + tb_smulwb(a, b)); }
TB_INLINE int32_t tb_smmla(int32_t a, int32_t b, int32_t c) {
    TB_OF_ABC("smmla %0, %1, %2, %3", c + (int32_t)((int64_t)a * b >> 32)); }
TB_INLINE int32_t tb_smmls(int32_t a, int32_t b, int32_t c) {
    TB_OF_ABC("smmls %0, %1, %2, %3", c + (int32_t)(-(int64_t)a * b >> 32)); }
TB_INLINE int32_t tb_smmulr(int32_t a, int32_t b) {
    TB_OF_AB("smmulr %0, %1, %2", (int32_t)(((int64_t)a * b + 0x80000000) >> 32)); }

TB_INLINE int32_t tb_positive_part(int32_t a) { TB_OF_A("bic %0, %1, %1, asr #31", tb_larger(a, 0)); }
TB_INLINE int8_t tb_saturate_int8(int32_t a) { return (int8_t)tb_clamp(a, INT8_MIN, INT8_MAX); }
/* clang-format on */

/* The sum of the squares of both halves, added to a 64-bit total. */
TB_INLINE uint64_t tb_add_squares(uint64_t total, tb_pair_t a) {
#ifdef TB_ASM
    /* One SMLALD would do, but Renode 1.16 wraps its sum when both halves are -32768. */
    __asm__("smlalbb %Q0, %R0, %1, %1\n\tsmlaltt %Q0, %R0, %1, %1" : "+&r"(total) : "r"(a));
    return total;
#else
    return total + (uint32_t)tb_smuad(a, a);
#endif
}

/* a >> shift, kept to a signed byte or to an index of `bits` bits. `shift` and `bits` must be constants. */
#ifdef TB_ASM
#define TB_SATURATE(instruction, a, shift, bits)                                                             \
    __extension__({                                                                                          \
        int32_t kept_;                                                                                       \
        __asm__(instruction " %0, %3, %1, asr %2" : "=r"(kept_) : "r"(a), "n"(shift), "n"(bits));            \
        kept_;                                                                                               \
    })
#define TB_SHIFT_TO_INT8(a, shift) ((int8_t)TB_SATURATE("ssat", a, shift, 8))
#define TB_SHIFT_TO_INDEX(a, shift, bits) ((uint32_t)TB_SATURATE("usat", a, shift, bits))
#else
#define TB_SHIFT_TO_INT8(a, shift) tb_saturate_int8((a) >> (shift))
#define TB_SHIFT_TO_INDEX(a, shift, bits) ((uint32_t)tb_clamp((a) >> (shift), 0, (1 << (bits)) - 1))
#endif

/* `a` must not be zero. */
TB_INLINE uint32_t tb_leading_zeros(uint32_t a) {
#ifdef __GNUC__
    return (uint32_t)__builtin_clz(a);
#else
    uint32_t count = 0;
    for (; a < 0x80000000u; a <<= 1) {
        count++;
    }
    return count;
#endif
}

TB_INLINE int32_t tb_bit_length(uint64_t a) {
    const uint32_t high = (uint32_t)(a >> 32);
    if (high != 0) {
        return 64 - (int32_t)tb_leading_zeros(high);
    }
    return a != 0 ? 32 - (int32_t)tb_leading_zeros((uint32_t)a) : 0;
}

TB_INLINE uint32_t tb_reverse_bits(uint32_t a) {
#ifndef TB_ASM
    a = (a >> 1 & 0x55555555u) | (a & 0x55555555u) << 1;
    a = (a >> 2 & 0x33333333u) | (a & 0x33333333u) << 2;
    a = (a >> 4 & 0x0F0F0F0Fu) | (a & 0x0F0F0F0Fu) << 4;
    a = (a >> 8 & 0x00FF00FFu) | (a & 0x00FF00FFu) << 8;
#endif
    TB_OF_A("rbit %0, %1", tb_swap(a));
}

/* Two neighbouring int16, at any even address. */
TB_INLINE tb_pair_t tb_load_pair(const int16_t *first) {
    tb_pair_t pair;
    memcpy(&pair, first, sizeof pair);
    return pair;
}

TB_INLINE void tb_store_pair(int16_t *first, tb_pair_t pair) {
    memcpy(first, &pair, sizeof pair);
}

#endif
