/* Each bin's share of the window's energy, as a logarithm. Twin of views/spectrum.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_VIEW_SPECTRUM

#include "dsp/logarithm.h"

tb_features_t tb_view_features(const tb_spectrum_t *spectrum, const tb_machine_t *machine,
                               tb_view_workspace_t *workspace) {
    (void)machine;
    const uint64_t bins_energy = (spectrum->energy * TB_SPECTRUM_BINS) << (-2 * spectrum->exponent);
    const uint32_t total = (uint32_t)(bins_energy >> TB_SPECTRUM_POWER_SHIFT);
    const int32_t total_below_top = tb_log2_q8(total != 0 ? total : 1u << 31) - TB_LOG2_TOP_Q8;
    const int32_t offset = (INT8_MAX << TB_LOG2_FRACTION_BITS) + (1 << (TB_LOG2_FRACTION_BITS - 1)) -
                           TB_SPECTRUM_STEPS_PER_OCTAVE * total_below_top;
    const tb_bin_t *bins = spectrum->bins;
    int8_t *const values = workspace->scratch.values;
    for (int8_t *out = values; out != values + TB_SPECTRUM_BINS; out += 16, bins += 16) {
        TB_UNROLL(4)
        for (int first = 0; first < 16; first += TB_LOG2_BATCH) {
            uint32_t powers[TB_LOG2_BATCH];
            int32_t logs[TB_LOG2_BATCH];
            tb_bin_powers(bins + first, TB_SPECTRUM_POWER_SHIFT, powers);
            tb_log2_below_top(powers, logs);
            TB_UNROLL(4)
            for (int i = 0; i < TB_LOG2_BATCH; i++) {
                const int32_t steps_q8 = tb_smlabb((tb_pair_t)logs[i], TB_SPECTRUM_STEPS_PER_OCTAVE, offset);
                out[first + i] = TB_SHIFT_TO_INT8(steps_q8, TB_LOG2_FRACTION_BITS);
            }
        }
    }
    return (tb_features_t){.values = values, .signs.resolved = true};
}

#endif
