/* The S-transform as a picture whose brightest cell is 127. Twin of views/image.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_VIEW_IMAGE

#include "dsp/instructions.h"

enum { CELLS = TB_IMAGE_SIDE * TB_IMAGE_SIDE };

_Static_assert(CELLS <= sizeof(tb_bin_t) * TB_SPECTRUM_BINS, "the picture replaces the bins");

void tb_shade_image(const int16_t *logs, int8_t *values) {
    tb_pair_t brightest = tb_pack(INT16_MIN, INT16_MIN);
    for (const int16_t *at = logs; at != logs + CELLS; at += 8) {
        const tb_pair_t a = tb_load_pair(at), b = tb_load_pair(at + 2), c = tb_load_pair(at + 4),
                        d = tb_load_pair(at + 6);
        brightest = tb_max16(brightest, tb_max16(tb_max16(a, b), tb_max16(c, d)));
    }
    const int32_t top = tb_low(tb_max16(brightest, tb_swap(brightest)));
    const int32_t offset = (INT8_MAX << TB_IMAGE_STEP_SHIFT) + (1 << (TB_IMAGE_STEP_SHIFT - 1)) - top;
    for (const int8_t *const end = values + CELLS; values != end; values += 8, logs += 8) {
        TB_UNROLL(8)
        for (int i = 0; i < 8; i++) {
            values[i] = TB_SHIFT_TO_INT8(logs[i] + offset, TB_IMAGE_STEP_SHIFT);
        }
    }
}

tb_features_t tb_view_features(const tb_spectrum_t *spectrum, const tb_machine_t *machine,
                               tb_view_workspace_t *workspace) {
    (void)machine;
    int8_t *values = (int8_t *)workspace->bins;
    if (spectrum->energy == 0) {
        memset(values, INT8_MIN, CELLS);
    } else {
        tb_shade_image(tb_log_image(spectrum, &workspace->scratch), values);
    }
    return (tb_features_t){.values = values, .signs.resolved = true};
}

#endif
