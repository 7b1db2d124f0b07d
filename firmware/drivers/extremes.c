#include "drivers/extremes.h"

#include "dsp/instructions.h"

/* Flipping the sign bits turns a pair of signed samples into unsigned ones in the same order, and back. */
#define SIGN_BITS ((tb_pair_t)0x80008000u)

/* Half by half. UQSUB16 gives the amount by which its first operand exceeds its second, or 0. */
static tb_pair_t unsigned_max(tb_pair_t a, tb_pair_t b) {
    return a + tb_uqsub16(b, a);
}

static tb_pair_t unsigned_min(tb_pair_t a, tb_pair_t b) {
    return a - tb_uqsub16(a, b);
}

/* Two samples at a time. Starting from the last one covers an odd count. */
tb_extremes_t tb_find_extremes(const int16_t *samples, size_t count) {
    tb_pair_t lowest = tb_pack(samples[count - 1], samples[count - 1]) ^ SIGN_BITS, highest = lowest;
    TB_UNROLL(4)
    for (size_t index = 0; index < count / 2; index++) {
        tb_pair_t pair = tb_load_pair(&samples[2 * index]) ^ SIGN_BITS;
        lowest = unsigned_min(lowest, pair);
        highest = unsigned_max(highest, pair);
    }
    lowest = unsigned_min(lowest, tb_swap(lowest)) ^ SIGN_BITS;
    highest = unsigned_max(highest, tb_swap(highest)) ^ SIGN_BITS;
    return (tb_extremes_t){(int16_t)tb_low(lowest), (int16_t)tb_low(highest)};
}
