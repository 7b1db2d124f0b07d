/* Reads the envelope spectra where each kind of defect puts its lines. Twin of views/orders/order_map.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_VIEW_ORDERS

#include "dsp/logarithm.h"

/* One place on the map: a voice at one slip. */
typedef struct {
    int8_t harmonics[TB_ORDERS_SHAFT_HARMONICS];
    int8_t feet[TB_ORDERS_FEET];
    int8_t speed;
    int8_t shortness;
} voice_channels_t;

typedef struct {
    int8_t peaks[TB_ORDERS_LINES];
    int8_t nearness[TB_ORDERS_SUSPECT_LINES];
    voice_channels_t of_voice;
    int8_t slip;
} cell_t;

typedef cell_t voice_cells_t[TB_ORDERS_SLIPS];

_Static_assert(TB_LINES_VOICES * sizeof(voice_cells_t) == TB_FEATURE_BYTES, "the channels are Python's");

/* A row of tb_orders_lines. */
typedef struct {
    int8_t family;
    int8_t half_harmonics;
    int8_t shaft_sideband;
    int8_t cage_sideband;
} line_t;

/* Where a line's first cell starts, and how wide each is. */
typedef struct {
    int32_t start_q16;
    int32_t cell_q16;
} span_t;

/* Slip stretches all but the shaft's sidebands. */
static span_t line_span(const line_t *line, const int32_t *rates_q16, int32_t shaft_q16) {
    const int32_t slipping_q16 =
        (rates_q16[line->family] * line->half_harmonics >> 1) + line->cage_sideband * rates_q16[TB_KIND_CAGE];
    const int32_t cell_q16 =
        tb_smulwb(tb_larger(slipping_q16, -slipping_q16), (tb_pair_t)tb_orders_slip_cell_q16[line->family]);
    return (span_t){slipping_q16 + line->shaft_sideband * shaft_q16 - cell_q16 * (TB_ORDERS_SLIPS / 2),
                    cell_q16};
}

/* The highest bin in each cell, both edges included. */
TB_NO_INLINE static void read_peaks(const tb_envelopes_t *envelopes, span_t span, uint32_t line,
                                    voice_cells_t *map) {
    int32_t bin = tb_nearest_bin(span.start_q16, TB_LINES_ENVELOPE_BINS);
    for (int32_t slip = 0; slip < TB_ORDERS_SLIPS; slip++) {
        span.start_q16 += span.cell_q16;
        const int32_t last = tb_nearest_bin(span.start_q16, TB_LINES_ENVELOPE_BINS);
        int32_t peaks[TB_LINES_VOICES];
        TB_UNROLL(8)
        for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
            peaks[voice] = TB_ORDERS_LOWEST_LINE;
        }
        for (;; bin++) {
            TB_UNROLL(8)
            for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
                peaks[voice] = tb_larger(peaks[voice], envelopes->lines[voice][bin]);
            }
            if (bin == last) {
                break;
            }
        }
        TB_UNROLL(8)
        for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
            map[voice][slip].peaks[line] = (int8_t)peaks[voice];
        }
    }
}

static void mark_nearness_to_shaft_harmonics(span_t span, int32_t shaft_q16, uint32_t line,
                                             voice_cells_t *map) {
    for (int32_t slip = 0; slip < TB_ORDERS_SLIPS; slip++) {
        const int32_t past_q16 = (span.start_q16 + slip * span.cell_q16 + (span.cell_q16 >> 1)) % shaft_q16;
        const int32_t distance = tb_smaller(past_q16, shaft_q16 - past_q16) >> TB_ORDERS_NEARNESS_SHIFT;
        TB_UNROLL(8)
        for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
            map[voice][slip].nearness[line] = (int8_t)tb_positive_part(TB_ORDERS_ON_HARMONIC - distance);
        }
    }
}

/* `blocks` is the first block and the one after the last. */
static int32_t level(const uint8_t *block_means, const uint8_t blocks[2]) {
    int32_t sum = 0;
    for (uint32_t block = blocks[0]; block < blocks[1]; block++) {
        sum += block_means[block];
    }
    return TB_ORDERS_FOOT_GAIN * sum / (blocks[1] - blocks[0]);
}

static voice_channels_t describe_voice(const int8_t *lines, const uint8_t *block_means, int32_t shaft_q16,
                                       uint32_t sample_count) {
    voice_channels_t channels = {
        .speed = tb_saturate_int8((tb_log2_q8((uint32_t)shaft_q16) >> TB_ORDERS_SPEED_SHIFT) -
                                  TB_ORDERS_SPEED_OFFSET),
        .shortness =
            tb_saturate_int8((int32_t)(TB_WINDOW_SAMPLES - sample_count) >> TB_ORDERS_SHORTNESS_SHIFT),
    };
    for (int32_t index = 0; index < TB_ORDERS_SHAFT_HARMONICS; index++) {
        const int8_t *at = lines + tb_nearest_bin((index + 1) * shaft_q16, TB_LINES_ENVELOPE_BINS - 1);
        channels.harmonics[index] = (int8_t)tb_larger(at[0], tb_larger(at[-1], at[1]));
    }
    const int32_t reference = level(block_means, tb_orders_reference_blocks);
    for (uint32_t foot = 0; foot < TB_ORDERS_FEET; foot++) {
        channels.feet[foot] =
            tb_saturate_int8(level(block_means, tb_orders_foot_blocks + 2 * foot) - reference);
    }
    return channels;
}

void tb_order_map(const tb_envelopes_t *envelopes, const tb_machine_t *machine, uint32_t shaft_millirpm,
                  uint32_t sample_count, int8_t *values) {
    voice_cells_t *map = (voice_cells_t *)values;
    const int32_t shaft_q16 = tb_shaft_bins_q16(shaft_millirpm);
    int32_t rates_q16[TB_KIND_UNKNOWN];
    for (int family = TB_KIND_OUTER; family < TB_KIND_UNKNOWN; family++) {
        rates_q16[family] = (int32_t)tb_strike_bins_q16(machine, family, shaft_q16);
    }
    for (uint32_t line = 0; line < TB_ORDERS_LINES; line++) {
        const span_t span = line_span((const line_t *)tb_orders_lines + line, rates_q16, shaft_q16);
        read_peaks(envelopes, span, line, map);
        if (line < TB_ORDERS_SUSPECT_LINES) {
            mark_nearness_to_shaft_harmonics(span, shaft_q16, line, map);
        }
    }
    for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
        const voice_channels_t channels =
            describe_voice(envelopes->lines[voice], envelopes->block_means[voice], shaft_q16, sample_count);
        for (int32_t slip = 0; slip < TB_ORDERS_SLIPS; slip++) {
            const int32_t half_cells = 2 * slip + 1 - TB_ORDERS_SLIPS;
            map[voice][slip].of_voice = channels;
            map[voice][slip].slip =
                tb_saturate_int8(TB_ORDERS_SLIP_GAIN * tb_larger(half_cells, -half_cells));
        }
    }
}

#endif
