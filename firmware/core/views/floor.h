/* Turns a spectrum's logarithms into lines over their local floor, four bins at a time. */
#ifndef TB_VIEWS_FLOOR_H
#define TB_VIEWS_FLOOR_H

#include "dsp/quads.h"

/* Of unsigned logarithms. `count` is a multiple of 8. */
TB_INLINE uint32_t tb_block_mean(const int8_t *logs, uint32_t count) {
    uint32_t sum = 0;
    TB_UNROLL(8)
    for (uint32_t bin = 0; bin < count; bin += 8) {
        const tb_quad_t first = tb_load_quad(logs + bin), second = tb_load_quad(logs + bin + 4);
        sum = tb_add_bytes(tb_add_bytes(sum, first), second);
    }
    return sum / count;
}

/* Unsigned logarithms become signed lines. */
TB_INLINE void tb_subtract_from_block(int8_t *lines, uint32_t count, uint32_t floor) {
    const tb_quad_t floors = tb_flip_signs(tb_repeat_byte(floor));
    TB_UNROLL(8)
    for (uint32_t bin = 0; bin < count; bin += 8) {
        const tb_quad_t first = tb_load_quad(lines + bin), second = tb_load_quad(lines + bin + 4);
        tb_store_quad(lines + bin, tb_qsub8(tb_flip_signs(first), floors));
        tb_store_quad(lines + bin + 4, tb_qsub8(tb_flip_signs(second), floors));
    }
}

/* A block's floor is its mean, smoothed with its neighbours'. */
TB_INLINE uint32_t tb_block_floor(const uint8_t *means, uint32_t block, uint32_t blocks) {
    return (means[block - (block > 0)] + 2u * means[block] + means[block + (block + 1 < blocks)]) / 4;
}

/* `lines` holds unsigned logarithms on entry. */
TB_INLINE void tb_subtract_floor(int8_t *lines, uint32_t blocks, uint32_t block_bins, uint8_t *means) {
    lines[0] = lines[1]; /* bin 0 is empty */
    for (uint32_t block = 0; block < blocks; block++) {
        means[block] = (uint8_t)tb_block_mean(lines + block * block_bins, block_bins);
    }
    for (uint32_t block = 0; block < blocks; block++, lines += block_bins) {
        tb_subtract_from_block(lines, block_bins, tb_block_floor(means, block, blocks));
    }
}

/* A line counts from a threshold, and only so far. */
TB_INLINE tb_quad_t tb_heights(tb_quad_t lines, uint32_t threshold, uint32_t cap) {
    const tb_quad_t over = tb_uqsub8(tb_flip_signs(lines), tb_flip_signs(tb_repeat_byte(threshold)));
    return over - tb_uqsub8(over, tb_repeat_byte(cap));
}

#endif
