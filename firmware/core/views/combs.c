/* The harmonic series in the envelopes of plain and whitened S-transform voices. */
#include "views/view.h"

#ifdef TB_VIEW_COMBS

#include "dsp/instructions.h"

_Static_assert(sizeof(tb_comb_spectra_t) <= sizeof(tb_bin_t) * TB_SPECTRUM_BINS, "it replaces the bins");

/* A channel's highest value over the voices, in the first `flavours` of white and plain. */
static int32_t highest(const tb_comb_spectra_t *spectra, int comb, int channel, int flavours) {
    int32_t top = INT8_MIN;
    for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
        for (int flavour = 0; flavour < flavours; flavour++) {
            top = tb_larger(top, spectra->values[voice][comb][flavour * TB_COMBS_FLAVOUR_CHANNELS + channel]);
        }
    }
    return top;
}

/* A comb's depth as a train of mechanical impacts: 0 for white pickup, and less for tones that beat. */
static uint16_t impact_depth_percent(const tb_comb_spectra_t *spectra, int comb) {
    int32_t first = 0, second = 0, lowest_white = INT8_MAX;
    for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
        const int8_t *channels = spectra->values[voice][comb];
        const int32_t depth = tb_larger(channels[TB_COMBS_READ_LINES],
                                        channels[TB_COMBS_FLAVOUR_CHANNELS + TB_COMBS_READ_LINES]);
        second = tb_larger(second, tb_smaller(first, depth));
        first = tb_larger(first, depth);
        lowest_white = tb_smaller(lowest_white, channels[0]);
    }
    const int32_t highest_white = highest(spectra, comb, 0, 1);
    if (lowest_white >= TB_LINES_CLEAR_LINE &&
        spectra->values[0][comb][0] >= highest_white - TB_COMBS_WHITE_TOLERANCE) {
        return 0;
    }
    return tb_lines_depth_percent[(highest_white >= TB_LINES_CLEAR_LINE ? first : second) >> 1];
}

static void offer(tb_series_t *deepest, tb_series_t series, uint16_t depth_percent) {
    if (depth_percent > deepest->depth_percent) {
        *deepest = series;
        deepest->depth_percent = depth_percent;
    }
}

static void add_signs(const tb_comb_spectra_t *spectra, int index, tb_comb_t comb,
                      const tb_comb_setting_t *setting, tb_signs_t *signs) {
    const int32_t position_q16 = comb.frequency_q2 << 14;
    const int32_t off_shaft_q16 = tb_distance(position_q16, setting->shaft_q16);
    const int32_t off_mains_q16 = tb_smaller(tb_distance(position_q16, TB_COMBS_MAINS_50_HZ_Q16),
                                             tb_distance(position_q16, TB_COMBS_MAINS_60_HZ_Q16));
    const bool is_on_mains = off_mains_q16 <= TB_COMBS_MAINS_REACH_Q16;
    tb_series_t series = {.frequency_mhz = (uint32_t)comb.frequency_q2 * TB_LINES_MILLIHERTZ_PER_BIN >> 2};
    for (int harmonic = 0; harmonic < TB_COMBS_HARMONICS; harmonic++) {
        series.lines += highest(spectra, index, harmonic, TB_FLAVOURS) >= TB_LINES_CLEAR_LINE;
    }
    if (comb.kind != TB_KIND_UNKNOWN) {
        offer(&signs->series[comb.kind], series,
              tb_lines_depth_percent[highest(spectra, index, TB_COMBS_READ_LINES, TB_FLAVOURS) >> 1]);
    }
    if (comb.kind != TB_KIND_UNKNOWN || !is_on_mains) {
        offer(&signs->series[TB_KIND_UNKNOWN], series, impact_depth_percent(spectra, index));
    }

    if (comb.kind < TB_FOLLOWED_KINDS && setting->has_orders && off_shaft_q16 > TB_COMBS_OFF_SHAFT_Q16) {
        int8_t *heights = &signs->line_heights[comb.kind * TB_FOLLOWED_VOICES];
        for (int voice = 0; voice < TB_FOLLOWED_VOICES; voice++) {
            heights[voice] = (int8_t)tb_larger(heights[voice], spectra->values[voice][index][0]);
        }
    }

    signs->modulated |= highest(spectra, index, 0, 1) >= TB_COMBS_MODULATION_LINE && !is_on_mains;
}

tb_signs_t tb_read_combs(tb_comb_spectra_t *spectra, const tb_raw_lines_t raw, const tb_analysis_t *analysis,
                         const tb_machine_t *machine, uint32_t sample_count) {
    tb_highest_lines(spectra->lines[0][0], TB_FLAVOURS * TB_LINES_VOICES, spectra->highest);
    tb_count_lines(spectra);

    const uint32_t typed = machine->speed_millirpm;
    const tb_machine_t speed_alone = {.speed_millirpm = typed};
    const uint32_t found = tb_find_speed_millirpm(
        raw, spectra->highest, tb_has_orders(machine) ? machine : &speed_alone, spectra->scratch);
    const int32_t shaft_q16 = tb_shaft_bins_q16(found);
    const tb_comb_setting_t setting = {
        .shaft_q16 = shaft_q16,
        .cage_q16 = (int32_t)((int64_t)tb_cage_order_q16(machine) * shaft_q16 >> 16),
        .sample_count = sample_count,
        .speed_error = (found > typed ? found - typed : typed - found) / (typed / 500),
        .speed_is_confirmed = tb_has_own_lines(raw, spectra->highest, found),
        .has_orders = tb_has_orders(machine),
    };
    tb_comb_t combs[TB_COMBS_COUNT];
    tb_find_combs(spectra, machine, &setting, combs);
    tb_describe_combs(spectra, raw, analysis, combs, &setting);

    tb_signs_t signs = {
        .shaft_millirpm = tb_measured_millirpm(found, typed, setting.speed_is_confirmed),
        .resolved = true,
        .smeared = analysis->smeared,
        .unsteady = analysis->unsteady,
    };
    for (int index = 0; index < TB_COMBS_COUNT; index++) {
        add_signs(spectra, index, combs[index], &setting, &signs);
    }
    return signs;
}

tb_features_t tb_view_features(const tb_spectrum_t *spectrum, const tb_machine_t *machine,
                               tb_view_workspace_t *workspace) {
    tb_comb_spectra_t *spectra = (tb_comb_spectra_t *)workspace->bins;
    tb_features_t features = {.values = (const int8_t *)&spectra->values};
    const uint32_t count = spectrum->sample_count;
    if (!(tb_has_orders(machine) ? tb_can_resolve(machine, count) : tb_can_resolve_speed(machine, count))) {
        memset(spectra->values, 0, sizeof spectra->values);
        return features;
    }
    tb_analysis_t analysis;
    tb_analyse_voices(workspace->bins, count, &workspace->scratch, &analysis);
    features.signs = tb_read_combs(spectra, workspace->scratch.raw, &analysis, machine, count);
    return features;
}

#endif
