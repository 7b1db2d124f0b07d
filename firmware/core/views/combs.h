/* The memory of the `combs` view, and the steps that its files share. Twin of views/combs/. */
#ifndef TB_VIEWS_COMBS_H
#define TB_VIEWS_COMBS_H

#include "views/lines.h"

enum { TB_WHITE, TB_PLAIN, TB_FLAVOURS };
enum { TB_COMBS_BLOCKS = TB_SPECTRUM_BINS / TB_COMBS_BLOCK_BINS };

/* What does not fit into the bins' own memory. The probe is spent before the raw lines are made. */
typedef union {
    uint8_t envelope_probe[TB_TRACKING_PROBE_SAMPLES];
    tb_raw_lines_t raw;
    uint32_t alignment;
} tb_view_scratch_t;

/* Where each of the shaft's even steps falls among a probe's samples, in Q8. */
typedef struct {
    int32_t knots_q8[TB_TRACKING_KNOTS + 1];
} tb_warp_t;

typedef struct {
    tb_warp_t warp; /* only if `is_tracked` */
    bool is_tracked, smeared, unsteady;
} tb_tracking_t;

/* The floors of the envelope spectra. */
typedef struct {
    uint8_t means[TB_LINES_VOICES][TB_LINES_BLOCKS];
    int16_t depth_offsets[TB_LINES_VOICES];
} tb_floors_t;

/* What a window shows before anything is known of the machine. */
typedef struct {
    tb_floors_t floors[TB_FLAVOURS];
    int16_t carpet[TB_COMBS_BLOCKS];
    bool is_tracked, smeared, unsteady;
} tb_analysis_t;

/* The bins' memory once the envelope spectra are made, with room for the steps that read them. */
typedef struct {
    tb_envelope_lines_t lines[TB_FLAVOURS][TB_LINES_VOICES];
    tb_envelope_lines_t highest;
    uint8_t counts[sizeof(tb_envelope_lines_t)];
    int8_t values[TB_LINES_VOICES][TB_COMBS_COUNT][TB_COMBS_CHANNELS];
    uint32_t scratch[TB_LINES_ENVELOPE_BINS];
} tb_comb_spectra_t;

/* `low_q2` and `high_q2` are the ends of the range that it was found in, in quarters of a bin. */
typedef struct {
    int16_t kind, frequency_q2, low_q2, high_q2;
} tb_comb_t;

/* What holds for every comb. */
typedef struct {
    int32_t shaft_q16, cage_q16;
    uint32_t sample_count, speed_error;
    bool speed_is_confirmed, has_orders;
} tb_comb_setting_t;

/* Turns the bins into the `lines` of a tb_comb_spectra_t, and leaves the signal's own in `scratch->raw`. */
void tb_analyse_voices(tb_bin_t *bins, uint32_t sample_count, tb_view_scratch_t *scratch,
                       tb_analysis_t *analysis);

/* `probes` are the envelopes' and the signal's, `count` of whose samples are real. `scratch` holds 3,072
 * words. */
void tb_track_speed(int16_t probes[2][TB_TRACKING_PROBE_SAMPLES], uint32_t count, uint32_t *scratch,
                    tb_raw_lines_t raw, tb_tracking_t *tracking);

/* The first `count` of `size` samples, at even steps of the shaft. */
void tb_undo_warp(const int16_t *samples, uint32_t size, uint32_t count, const tb_warp_t *warp,
                  int16_t *steady);

/* Whether the sensor reaches a voice's band. */
bool tb_voice_is_live(const int16_t *carpet, int voice);

/* The features and signs of the spectra, for a machine that the window can resolve. */
tb_signs_t tb_read_combs(tb_comb_spectra_t *spectra, const tb_raw_lines_t raw, const tb_analysis_t *analysis,
                         const tb_machine_t *machine, uint32_t sample_count);

int32_t tb_cage_order_q16(const tb_machine_t *machine);
void tb_count_lines(tb_comb_spectra_t *spectra);
void tb_find_combs(tb_comb_spectra_t *spectra, const tb_machine_t *machine, const tb_comb_setting_t *setting,
                   tb_comb_t combs[TB_COMBS_COUNT]);
void tb_describe_combs(tb_comb_spectra_t *spectra, const tb_raw_lines_t raw, const tb_analysis_t *analysis,
                       const tb_comb_t combs[TB_COMBS_COUNT], const tb_comb_setting_t *setting);

/* A `tooth` has half harmonics, a shaft sideband and a cage sideband. */
static inline int32_t tb_tooth_position_q16(int32_t frequency_q2, const int8_t *tooth,
                                            const tb_comb_setting_t *setting) {
    return (frequency_q2 << 13) * tooth[0] + tooth[1] * setting->shaft_q16 + tooth[2] * setting->cage_q16;
}

/* From a position that is not negative to the nearest whole multiple of the period. */
static inline int32_t tb_distance(int32_t position, int32_t period) {
    const int32_t past = position % period;
    return 2 * past < period ? past : period - past;
}

#endif
