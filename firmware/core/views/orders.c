/* Envelope spectra of whitened S-transform voices, read at the fault frequencies. */
#include "views/view.h"

#ifdef TB_VIEW_ORDERS

#include "dsp/whitening.h"

/* What the bins' memory holds once they are whitened. */
typedef struct {
    tb_pair_t white[TB_SPECTRUM_BINS];
    uint32_t scratch[TB_LINES_MAX_POINTS];
    tb_envelopes_t envelopes;
    int8_t values[TB_FEATURE_BYTES];
} whitened_t;

_Static_assert(sizeof(whitened_t) <= sizeof(tb_bin_t) * TB_SPECTRUM_BINS, "it all replaces the bins");

static void read_fault_lines(const int8_t *values, tb_signs_t *signs) {
    enum { CHANNELS = TB_FEATURE_BYTES / (TB_LINES_VOICES * TB_ORDERS_SLIPS) };
    for (int kind = 0; kind < TB_FOLLOWED_KINDS; kind++) {
        const int8_t *value = values + tb_orders_fault_channels[kind];
        int32_t tallest = INT8_MIN;
        for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
            int32_t height = INT8_MIN;
            for (int slip = 0; slip < TB_ORDERS_SLIPS; slip++, value += CHANNELS) {
                height = tb_larger(height, *value);
            }
            signs->line_heights[kind * TB_FOLLOWED_VOICES + voice] = (int8_t)height;
            tallest = tb_larger(tallest, height);
        }
        signs->series[kind].depth_percent = tb_lines_depth_percent[tb_clamp(
            tallest - TB_ORDERS_FLOOR_UNDER_DEPTH, 0, TB_LINES_DEPTH_OFFSET - 1)];
    }
}

tb_features_t tb_view_features(const tb_spectrum_t *spectrum, const tb_machine_t *machine,
                               tb_view_workspace_t *workspace) {
    whitened_t *memory = (whitened_t *)workspace->bins;
    if (!tb_can_resolve(machine, spectrum->sample_count)) {
        memset(memory->values, 0, sizeof memory->values);
        return (tb_features_t){.values = memory->values};
    }
    tb_find_raw_lines(spectrum->bins, workspace->scratch.raw);
    tb_whiten(spectrum->bins, TB_SPECTRUM_BINS, memory->white);
    tb_find_envelope_lines(memory->white, spectrum->sample_count, memory->scratch, &memory->envelopes);
    /* The features' own memory is not needed yet. */
    int8_t *highest = memory->values;
    tb_highest_lines(memory->envelopes.lines[0], TB_LINES_VOICES, highest);
    const uint32_t shaft_millirpm =
        tb_find_speed_millirpm(workspace->scratch.raw, highest, machine, memory->scratch);
    tb_features_t features = {.values = memory->values, .signs.resolved = true};
    features.signs.shaft_millirpm =
        tb_measured_millirpm(shaft_millirpm, machine->speed_millirpm,
                             tb_has_own_lines(workspace->scratch.raw, highest, shaft_millirpm));
    tb_order_map(&memory->envelopes, machine, shaft_millirpm, spectrum->sample_count, memory->values);
    read_fault_lines(memory->values, &features.signs);
    return features;
}

#endif
