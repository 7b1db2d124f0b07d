/* Describes each comb in each voice. Twin of views/combs/description.py. */
#include "views/view.h"

#ifdef TB_VIEW_COMBS

#include <stdlib.h>

#include "dsp/logarithm.h"
#include "views/floor.h"

enum { CLOSE = TB_COMBS_CLOSE_HARMONICS, SHAFT = TB_COMBS_SHAFT_HARMONICS, LINE_BYTES = 3, RIVAL_LINES = 4 };

/* The channels, in their order. */
typedef struct {
    int8_t shaft[SHAFT], feet[TB_COMBS_FEET], tallest, crowding;
} of_voice_t;

typedef struct {
    int8_t heights[TB_COMBS_READ_LINES], depths[CLOSE], neighbours[CLOSE], broad[CLOSE];
    of_voice_t of_voice;
} flavour_t;

typedef struct {
    int8_t raw[SHAFT], rivals[TB_COMBS_RIVAL_CHANNELS], near_shaft[SHAFT], near_mains;
    int8_t off_centre, width, order, kinds[TB_KINDS];
    int8_t raw_shaft[SHAFT], speed, shortness, speed_error, measured, tracked, has_orders;
} of_comb_t;

typedef struct {
    flavour_t flavours[TB_FLAVOURS];
    int8_t colour[3];
    of_comb_t of_comb;
} cell_t;

_Static_assert(sizeof(cell_t) == TB_COMBS_CHANNELS && sizeof(flavour_t) == TB_COMBS_FLAVOUR_CHANNELS,
               "as in Python");

/* Bins `first` to `last`. */
typedef struct {
    int16_t first, last;
} span_t;

/* Where a comb is read, in every voice alike. */
typedef struct {
    span_t lines[TB_COMBS_READ_LINES], broad[CLOSE];
    int16_t blocks[CLOSE], neighbours[CLOSE];
} places_t;

static cell_t *cell_at(tb_comb_spectra_t *spectra, int voice, int comb) {
    return (cell_t *)spectra->values[voice][comb];
}

static span_t around(int32_t position_q16, int32_t reach_q16, int32_t last_bin) {
    return (span_t){(int16_t)tb_nearest_bin(position_q16 - reach_q16, last_bin),
                    (int16_t)tb_nearest_bin(position_q16 + reach_q16, last_bin)};
}

static span_t line_span(int32_t position_q16, int32_t last_bin) {
    return around(position_q16, TB_COMBS_REACH_Q16 + (abs(position_q16) >> TB_COMBS_REACH_SHIFT), last_bin);
}

TB_INLINE int8_t peak(const int8_t *lines, span_t span) {
    int32_t top = tb_larger(tb_larger(lines[span.first], lines[span.last]), TB_COMBS_LOWEST_LINE);
    for (int32_t bin = span.first + 1; bin < span.last; bin++) {
        top = tb_larger(top, lines[bin]);
    }
    return (int8_t)top;
}

static int32_t highest_carpet(const int16_t *carpet, int32_t first, int32_t end) {
    int32_t top = 0;
    for (int32_t block = first; block < tb_smaller(end, TB_COMBS_END_CARPET_BLOCK); block++) {
        top = tb_larger(top, carpet[block]);
    }
    return top;
}

bool tb_voice_is_live(const int16_t *carpet, int voice) {
    return highest_carpet(carpet, tb_combs_centre_blocks[voice], TB_COMBS_BLOCKS) >
           highest_carpet(carpet, TB_COMBS_FIRST_CARPET_BLOCK, TB_COMBS_BLOCKS) - TB_COMBS_DEAD_DROP;
}

static int32_t foot_level(const uint8_t *means, int foot) {
    const int32_t first = tb_combs_foot_blocks[2 * foot], end = tb_combs_foot_blocks[2 * foot + 1];
    int32_t sum = 0;
    for (int32_t block = first; block < end; block++) {
        sum += means[block];
    }
    return 4 * sum / (end - first);
}

static of_voice_t describe_voice(const int8_t *lines, const uint8_t *means, int32_t shaft_q16) {
    of_voice_t voice;
    for (int harmonic = 0; harmonic < SHAFT; harmonic++) {
        voice.shaft[harmonic] = peak(lines, line_span((harmonic + 1) * shaft_q16, TB_LINES_ENVELOPE_BINS));
    }
    for (int foot = 0; foot < TB_COMBS_FEET; foot++) {
        voice.feet[foot] = tb_saturate_int8(foot_level(means, foot) - foot_level(means, TB_COMBS_FEET));
    }
    tb_quad_t tallest = tb_repeat_byte(128);
    uint32_t crowd = 1;
    const int32_t quads = tb_smaller(TB_COMBS_FOREST_ORDERS * shaft_q16 >> 16, TB_LINES_ENVELOPE_BINS) / 4;
    TB_UNROLL(4)
    for (int32_t index = 0; index < quads; index++) {
        const tb_quad_t quad = tb_load_quad(lines + 4 * index);
        tallest = tb_max8(tallest, quad);
        crowd = tb_add_bytes(crowd, tb_heights(quad, TB_COMBS_FOREST_LINE, 1));
    }
    voice.tallest = (int8_t)tb_highest_byte(tallest);
    voice.crowding = tb_saturate_int8(3 * (tb_log2_q8(crowd) >> 6));
    return voice;
}

static void find_places(int32_t frequency_q2, const tb_comb_setting_t *setting, places_t *places) {
    for (int line = 0; line < TB_COMBS_READ_LINES; line++) {
        const int32_t position_q16 =
            tb_tooth_position_q16(frequency_q2, tb_combs_read_lines + line * LINE_BYTES, setting);
        places->lines[line] = line_span(position_q16, TB_LINES_ENVELOPE_BINS);
        if (line < CLOSE) {
            const int32_t harmonic =
                tb_larger((position_q16 + setting->shaft_q16 / 2) / setting->shaft_q16, 1);
            const int32_t reach_q16 = TB_COMBS_BROAD_EXTRA_Q16 + (position_q16 >> TB_COMBS_BROAD_SHIFT);
            places->neighbours[line] =
                (int16_t)tb_nearest_bin(harmonic * setting->shaft_q16, TB_LINES_ENVELOPE_BINS);
            places->blocks[line] = (int16_t)(tb_nearest_bin(position_q16, TB_LINES_ENVELOPE_BINS - 1) /
                                             TB_LINES_ENVELOPE_FLOOR_BINS);
            places->broad[line] = around(position_q16, reach_q16, TB_LINES_ENVELOPE_BINS);
        }
    }
}

static void describe_flavour(const int8_t *lines, const uint8_t *means, int32_t depth_offset,
                             const places_t *places, flavour_t *flavour) {
    TB_UNROLL(4)
    for (int line = 0; line < TB_COMBS_READ_LINES; line++) {
        flavour->heights[line] = peak(lines, places->lines[line]);
    }
    for (int line = 0; line < CLOSE; line++) {
        const int32_t floor =
            (int32_t)tb_block_floor(means, (uint32_t)places->blocks[line], TB_LINES_BLOCKS) + depth_offset;
        flavour->depths[line] =
            tb_saturate_int8(2 * tb_positive_part(flavour->heights[line] + floor + TB_LINES_DEPTH_OFFSET));
        flavour->neighbours[line] = (int8_t)tb_larger(lines[places->neighbours[line]], TB_COMBS_LOWEST_LINE);
        const span_t broad = places->broad[line];
        uint32_t sum = 0;
        int32_t bin = broad.first;
        for (; bin + 4 <= broad.last; bin += 4) {
            sum = tb_add_bytes(sum, tb_max8(tb_load_quad(lines + bin), 0));
        }
        for (; bin < broad.last; bin++) {
            sum += (uint32_t)tb_positive_part(lines[bin]);
        }
        flavour->broad[line] = tb_saturate_int8(4 * (int32_t)sum / tb_larger(broad.last - broad.first, 1));
    }
}

static int8_t nearness(int32_t position_q16, int32_t period_q16) {
    return (int8_t)tb_positive_part(TB_COMBS_ON_HARMONIC -
                                    (tb_distance(position_q16, period_q16) >> TB_COMBS_NEARNESS_SHIFT));
}

static void find_rivals(const uint8_t *counts, int32_t position_q16, int8_t *rivals) {
    for (int rival = 0; rival < TB_COMBS_RIVALS; rival++) {
        int32_t sum = 0;
        for (int line = 0; line < RIVAL_LINES; line++) {
            const int32_t at_q16 =
                position_q16 / (rival + 2) * tb_combs_rival_lines[rival * RIVAL_LINES + line];
            sum += counts[tb_nearest_bin(at_q16, TB_LINES_ENVELOPE_BINS)];
        }
        int8_t *channel = &rivals[tb_smaller(rival, TB_COMBS_RIVAL_CHANNELS - 1)];
        *channel = tb_saturate_int8(tb_larger(*channel, sum >> 1));
    }
}

static of_comb_t describe_comb(const uint8_t *counts, const tb_raw_lines_t raw, tb_comb_t comb,
                               const tb_comb_setting_t *setting, bool is_tracked) {
    const int32_t position_q16 = comb.frequency_q2 << 14,
                  shaft_log = tb_log2_q8((uint32_t)setting->shaft_q16);
    const int32_t width_q2 = comb.high_q2 - comb.low_q2 + 1, sum_q2 = comb.high_q2 + comb.low_q2;
    of_comb_t of = {
        .near_mains = (int8_t)tb_larger(nearness(position_q16, TB_COMBS_MAINS_50_HZ_Q16),
                                        nearness(position_q16, TB_COMBS_MAINS_60_HZ_Q16)),
        .off_centre =
            (int8_t)(comb.kind == TB_KIND_UNKNOWN ? 0 : 48 * abs(2 * comb.frequency_q2 - sum_q2) / width_q2),
        .width =
            tb_saturate_int8(80 + ((tb_log2_q8((uint32_t)width_q2) - tb_log2_q8((uint32_t)sum_q2)) >> 4)),
        .order = tb_saturate_int8(
            (3 * (tb_log2_q8((uint32_t)position_q16) - shaft_log) >> TB_LOG2_EIGHTHS_SHIFT) - 32),
        .speed = tb_saturate_int8((shaft_log >> 4) - 16 * 19),
        .shortness = (int8_t)((TB_WINDOW_SAMPLES - setting->sample_count) >> 7),
        .speed_error = (int8_t)setting->speed_error,
        .measured = 48 * setting->speed_is_confirmed,
        .tracked = 48 * is_tracked,
        .has_orders = 48 * setting->has_orders,
    };
    of.kinds[comb.kind] = 64;
    for (int harmonic = 1; harmonic <= SHAFT; harmonic++) {
        of.raw[harmonic - 1] = peak(raw, line_span(harmonic * position_q16, TB_LINES_RAW_BINS));
        of.raw_shaft[harmonic - 1] = peak(raw, line_span(harmonic * setting->shaft_q16, TB_LINES_RAW_BINS));
        of.near_shaft[harmonic - 1] = nearness(harmonic * position_q16, setting->shaft_q16);
    }
    find_rivals(counts, position_q16, of.rivals);
    return of;
}

static void describe_voices(tb_comb_spectra_t *spectra, const tb_analysis_t *analysis, int32_t shaft_q16) {
    const int16_t *carpet = analysis->carpet;
    const int32_t highest = highest_carpet(carpet, TB_COMBS_FIRST_CARPET_BLOCK, TB_COMBS_BLOCKS);
    int32_t lowest = INT32_MAX;
    for (int block = TB_COMBS_FIRST_CARPET_BLOCK; block + 4 <= TB_COMBS_END_CARPET_BLOCK; block += 4) {
        lowest = tb_smaller(lowest,
                            (carpet[block] + carpet[block + 1] + carpet[block + 2] + carpet[block + 3]) >> 2);
    }
    for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
        const int32_t centre = tb_combs_centre_blocks[voice];
        const int32_t level =
            highest_carpet(carpet, centre - TB_COMBS_COLOUR_BLOCKS, centre + TB_COMBS_COLOUR_BLOCKS);
        const int8_t colour[] = {tb_saturate_int8(level - lowest),
                                 tb_saturate_int8(32 + ((level - highest) >> 1)), (int8_t)(16 * voice - 32)};
        for (int flavour = 0; flavour < TB_FLAVOURS; flavour++) {
            const of_voice_t of_voice = describe_voice(spectra->lines[flavour][voice],
                                                       analysis->floors[flavour].means[voice], shaft_q16);
            for (int comb = 0; comb < TB_COMBS_COUNT; comb++) {
                cell_at(spectra, voice, comb)->flavours[flavour].of_voice = of_voice;
                memcpy(cell_at(spectra, voice, comb)->colour, colour, sizeof colour);
            }
        }
    }
}

void tb_describe_combs(tb_comb_spectra_t *spectra, const tb_raw_lines_t raw, const tb_analysis_t *analysis,
                       const tb_comb_t combs[TB_COMBS_COUNT], const tb_comb_setting_t *setting) {
    describe_voices(spectra, analysis, setting->shaft_q16);
    for (int comb = 0; comb < TB_COMBS_COUNT; comb++) {
        const of_comb_t of_comb =
            describe_comb(spectra->counts, raw, combs[comb], setting, analysis->is_tracked);
        places_t places;
        find_places(combs[comb].frequency_q2, setting, &places);
        for (int voice = 0; voice < TB_LINES_VOICES; voice++) {
            cell_t *cell = cell_at(spectra, voice, comb);
            cell->of_comb = of_comb;
            for (int flavour = 0; flavour < TB_FLAVOURS; flavour++) {
                const tb_floors_t *floors = &analysis->floors[flavour];
                describe_flavour(spectra->lines[flavour][voice], floors->means[voice],
                                 floors->depth_offsets[voice], &places, &cell->flavours[flavour]);
            }
        }
    }
}

#endif
