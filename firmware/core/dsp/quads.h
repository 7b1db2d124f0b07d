/* The Cortex-M4's instructions on four bytes at once, each beside portable C that gives the same bits. */
#ifndef TB_DSP_QUADS_H
#define TB_DSP_QUADS_H

#include "dsp/instructions.h"

typedef uint32_t tb_quad_t;

/* The portable form of an instruction: `result` of each byte x of a, and y of b. */
#define TB_EACH_BYTE(name, type, result)                                                                     \
    static inline tb_quad_t name(tb_quad_t a, tb_quad_t b) {                                                 \
        tb_quad_t quad = 0;                                                                                  \
        for (int shift = 0; shift < 32; shift += 8) {                                                        \
            const int32_t x = (type)(a >> shift), y = (type)(b >> shift);                                    \
            quad |= (tb_quad_t)(uint8_t)(result) << shift;                                                   \
        }                                                                                                    \
        return quad;                                                                                         \
    }

/* clang-format off */
TB_EACH_BYTE(tb_portable_qsub8, int8_t, tb_clamp(x - y, INT8_MIN, INT8_MAX))
TB_EACH_BYTE(tb_portable_uqsub8, uint8_t, tb_positive_part(x - y))
TB_EACH_BYTE(tb_portable_uqadd8, uint8_t, tb_smaller(x + y, UINT8_MAX))
TB_EACH_BYTE(tb_portable_shadd8, int8_t, (x + y) >> 1)
TB_EACH_BYTE(tb_portable_max8, int8_t, tb_larger(x, y))

/* Differences that saturate, signed and unsigned, and the signed maximum. */
TB_INLINE tb_quad_t tb_qsub8(tb_quad_t a, tb_quad_t b) { TB_OF_AB("qsub8 %0, %1, %2", tb_portable_qsub8(a, b)); }
TB_INLINE tb_quad_t tb_uqsub8(tb_quad_t a, tb_quad_t b) { TB_OF_AB("uqsub8 %0, %1, %2", tb_portable_uqsub8(a, b)); }
TB_INLINE tb_quad_t tb_max8(tb_quad_t a, tb_quad_t b) {
    TB_SELECT_AB("ssub8 %0, %1, %2\n\tsel %0, %1, %2", tb_portable_max8(a, b)); }
/* An unsigned sum that saturates, and half of a signed one. */
TB_INLINE tb_quad_t tb_uqadd8(tb_quad_t a, tb_quad_t b) { TB_OF_AB("uqadd8 %0, %1, %2", tb_portable_uqadd8(a, b)); }
TB_INLINE tb_quad_t tb_shadd8(tb_quad_t a, tb_quad_t b) { TB_OF_AB("shadd8 %0, %1, %2", tb_portable_shadd8(a, b)); }
/* c plus the four unsigned bytes of a. */
TB_INLINE uint32_t tb_add_bytes(uint32_t c, tb_quad_t a) {
    const tb_quad_t b = 0;
    TB_OF_ABC("usada8 %0, %1, %2, %3", b + c + (a & 255) + (a >> 8 & 255) + (a >> 16 & 255) + (a >> 24)); }

TB_INLINE tb_quad_t tb_repeat_byte(uint32_t byte) { return byte * 0x01010101u; }
/* Adds or takes 128, which turns signed bytes into unsigned ones in the same order, or back. */
TB_INLINE tb_quad_t tb_flip_signs(tb_quad_t a) { return a ^ 0x80808080u; }
/* clang-format on */

TB_INLINE int32_t tb_highest_byte(tb_quad_t a) {
    a = tb_max8(a, a >> 16);
    return (int8_t)tb_max8(a, a >> 8);
}

TB_INLINE tb_quad_t tb_load_quad(const void *first) {
    tb_quad_t quad;
    memcpy(&quad, first, sizeof quad);
    return quad;
}

TB_INLINE void tb_store_quad(void *first, tb_quad_t quad) {
    memcpy(first, &quad, sizeof quad);
}

#endif
