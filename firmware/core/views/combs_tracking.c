/* Finds how the speed moves within a window, and undoes that. Twin of views/combs/tracking.py. */
#include "views/view.h"

#ifdef TB_VIEW_COMBS

#include <stdlib.h>

#include "dsp/fft_q15.h"
#include "dsp/logarithm.h"
#include "dsp/sum.h"
#include "views/floor.h"

enum {
    SAMPLES = TB_TRACKING_PROBE_SAMPLES,
    SEGMENT_BINS = TB_TRACKING_SEGMENT_SAMPLES / 2,
    SEGMENTS = SAMPLES / TB_TRACKING_SEGMENT_SAMPLES,
    BANDS = TB_TRACKING_BANDS,
    KNOTS = TB_TRACKING_KNOTS,
    KNOT_Q8 = TB_TRACKING_KNOT_SAMPLES << 8,
    MIXED_PER_KNOT = TB_TRACKING_KNOT_SAMPLES / TB_TRACKING_MIXED_SAMPLES,
};

typedef struct {
    int16_t prominence, loss, centre_bin, floor;
} band_line_t;

typedef struct {
    union {
        tb_pair_t fft[SAMPLES / 2];
        uint32_t second_sums[SAMPLES / TB_TRACKING_MIXED_SAMPLES + 2][2];
    };
    int16_t steady[SAMPLES];
    uint8_t logs[SAMPLES / 2];
    uint8_t segment_logs[SEGMENTS][SEGMENT_BINS];
    tb_warp_t trial;
    int32_t steps[KNOTS], gains_q8[KNOTS];
    band_line_t lines[2 * BANDS];
} scratch_t;

_Static_assert(sizeof(scratch_t) <= 3072 * sizeof(uint32_t), "as the header promises");

static int32_t floor_divide(int32_t value, int32_t divisor) {
    return value / divisor - (value % divisor < 0);
}

void tb_undo_warp(const int16_t *samples, uint32_t size, uint32_t count, const tb_warp_t *warp,
                  int16_t *steady) {
    const uint32_t per_knot = size / KNOTS, last_q8 = ((count - 1) << 8) - 1;
    for (uint32_t knot = 0; knot * per_knot < count; knot++) {
        const uint32_t step = (uint32_t)(warp->knots_q8[knot + 1] - warp->knots_q8[knot]);
        uint32_t position = (uint32_t)warp->knots_q8[knot] * per_knot;
        for (const int16_t *const end = steady + per_knot; steady != end; steady += 8) {
            TB_UNROLL(8)
            for (int i = 0; i < 8; i++, position += step) {
                uint32_t at_q8 = position / TB_TRACKING_KNOT_SAMPLES;
                at_q8 = at_q8 < last_q8 ? at_q8 : last_q8;
                /* Both weights in one word: 3 * (256 - fraction) below, and 3 * fraction above. */
                const tb_pair_t weights = 768 + (at_q8 & 255) * (3 * 0xFFFFu);
                steady[i] = (int16_t)(tb_smuad(tb_load_pair(samples + (at_q8 >> 8)), weights) >> 10);
            }
        }
    }
}

/* Leaves the probe's spectrum in `logs`, and gives the samples that it is of. */
static int16_t *take_spectrum(int16_t *probe, uint32_t count, const tb_warp_t *warp, scratch_t *scratch,
                              uint8_t *logs) {
    if (warp) {
        tb_undo_warp(probe, SAMPLES, count, warp, scratch->steady);
        probe = scratch->steady;
    }
    tb_real_log_power_q15(probe, SAMPLES, count, scratch->fft, logs);
    return probe;
}

static int32_t window_gain(uint32_t count) {
    const int32_t halvings = tb_stage_count(SAMPLES / 2) - tb_stage_count(SEGMENT_BINS);
    return (tb_log2_q8(count) >> (TB_LOG2_EIGHTHS_SHIFT - 1)) - 16 * (tb_bit_length(SEGMENT_BINS) + halvings);
}

static int32_t band_peak(const uint8_t *logs, int band) {
    const int32_t first = SEGMENTS * tb_tracking_bands[band];
    tb_quad_t top = tb_repeat_byte(128);
    for (int32_t bin = first - SEGMENTS / 2; bin < 2 * first; bin += 4) {
        top = tb_max8(top, tb_flip_signs(tb_load_quad(logs + bin)));
    }
    return tb_highest_byte(top) + 128;
}

/* The value that would stand at `rank` if they were sorted. */
static int32_t ranked(const uint8_t *values, uint32_t count, uint32_t rank) {
    int32_t found = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t smaller = 0;
        for (uint32_t other = 0; other < count; other++) {
            smaller += values[other] < values[i];
        }
        found = smaller <= rank ? tb_larger(found, values[i]) : found;
    }
    return found;
}

static void find_band_lines(int16_t *probe, uint32_t count, const uint8_t *logs, scratch_t *scratch,
                            band_line_t *lines) {
    const uint32_t segments = count / TB_TRACKING_SEGMENT_SAMPLES;
    for (uint32_t segment = 0; segment < segments; segment++, probe += TB_TRACKING_SEGMENT_SAMPLES) {
        tb_real_log_power_q15(probe, TB_TRACKING_SEGMENT_SAMPLES, TB_TRACKING_SEGMENT_SAMPLES, scratch->fft,
                              scratch->segment_logs[segment]);
    }
    for (int band = 0; band < BANDS; band++) {
        const int32_t first = tb_tracking_bands[band];
        const int32_t from = tb_larger(first - 4, 2), end = tb_smaller(2 * first + 8, SEGMENT_BINS);
        uint8_t peaks[SEGMENTS], places[SEGMENTS];
        uint32_t sum = 0;
        for (uint32_t segment = 0; segment < segments; segment++) {
            const uint8_t *row = scratch->segment_logs[segment];
            /* One number holds a bin's level and its place, so that the first of equals wins. */
            int32_t best = 0;
            TB_UNROLL(4)
            for (int32_t bin = first; bin < 2 * first; bin++) {
                best = tb_larger(best, (row[bin] << 8) + 255 - bin);
            }
            peaks[segment] = (uint8_t)(best >> 8), places[segment] = (uint8_t)~best;
            int32_t bin = from;
            for (; bin % 4; bin++) {
                sum += row[bin];
            }
            for (; bin < end; bin += 4) {
                sum = tb_add_bytes(sum, tb_load_quad(row + bin));
            }
        }
        const int32_t peak = ranked(peaks, segments, segments / 3),
                      floor = (int32_t)(sum / segments) / (end - from);
        lines[band] = (band_line_t){
            .prominence = (int16_t)(peak - floor),
            .loss = (int16_t)(peak + window_gain(count) - band_peak(logs, band)),
            .centre_bin = (int16_t)(ranked(places, segments, segments / 2) * SEGMENTS),
            .floor = (int16_t)floor,
        };
    }
}

static int32_t sharpness(const uint8_t *logs, int32_t made_good, const band_line_t *lines, uint32_t count) {
    const int32_t noise_peak = TB_TRACKING_NOISE_PEAK + ((window_gain(count) - 16) >> 1);
    int32_t sum = 0;
    for (int band = 0; band < BANDS; band++) {
        sum += tb_larger(band_peak(logs, band) + made_good - lines[band].floor, noise_peak);
    }
    return sum;
}

static bool is_smeared(const band_line_t *lines) {
    int majority = 0;
    for (int band = 0; band < BANDS; band++) {
        if (lines[band].prominence >= TB_TRACKING_SMEARED_PROMINENT) {
            majority += lines[band].loss >= TB_TRACKING_SMEARED_LOSS ? 1 : -1;
        }
    }
    return majority > 0;
}

static int32_t angle_q16(int32_t real, int32_t imaginary) {
    const int32_t quarter =
        (int32_t)(((uint64_t)abs(imaginary) << 14) / (uint32_t)tb_larger(abs(real) + abs(imaginary), 1));
    const int32_t half = real < 0 ? (1 << 15) - quarter : quarter;
    return imaginary < 0 ? -half : half;
}

/* Mixes the line down to 0 Hz, and sums the result twice over. The sums may wrap, but no triangle does. */
TB_NO_INLINE static void mix(const int16_t *probe, int32_t mean, int32_t length, int32_t rate_q16,
                             uint32_t (*sums)[2]) {
    uint32_t phase = 0, real = 0, imaginary = 0, second_real = 0, second_imaginary = 0;
    const tb_pair_t means = tb_pack(mean, mean);
    sums[0][0] = sums[0][1] = 0;
    for (const int16_t *const end = probe + length * TB_TRACKING_MIXED_SAMPLES; probe != end;) {
        TB_UNROLL(2)
        for (int i = 0; i < TB_TRACKING_MIXED_SAMPLES; i += 2, probe += 2) {
            const tb_pair_t centred = tb_ssub16(tb_load_pair(probe), means);
            const uint32_t next_phase = phase + ((uint32_t)rate_q16 << 16);
            const tb_pair_t first =
                (tb_pair_t)tb_tracking_oscillator[phase >> (32 - TB_TRACKING_OSCILLATOR_BITS)];
            const tb_pair_t second =
                (tb_pair_t)tb_tracking_oscillator[next_phase >> (32 - TB_TRACKING_OSCILLATOR_BITS)];
            real += (uint32_t)((tb_smlabb(centred, first, 0) >> 12) + (tb_smlabt(second, centred, 0) >> 12));
            imaginary +=
                (uint32_t)((tb_smlabt(centred, first, 0) >> 12) + (tb_smlatt(centred, second, 0) >> 12));
            phase = next_phase + ((uint32_t)rate_q16 << 16);
        }
        sums++;
        (*sums)[0] = second_real += real, (*sums)[1] = second_imaginary += imaginary;
    }
    sums[1][0] = real, sums[1][1] = imaginary;
}

/* A triangle's weighted sum is the second difference of those sums. Past the end they rise by the last row.
 */
static int32_t triangle(const scratch_t *scratch, int part, int32_t length, int32_t centre, int32_t half) {
    const uint32_t past =
        (uint32_t)tb_positive_part(centre + half - length) * scratch->second_sums[length + 1][part];
    return (int32_t)(scratch->second_sums[tb_smaller(centre + half, length)][part] + past -
                     2 * scratch->second_sums[centre][part] +
                     scratch->second_sums[tb_positive_part(centre - half)][part]);
}

/* Leaves them in `steps`, and gives their sum. */
static int32_t find_phase_steps(const int16_t *probe, int32_t mean, int32_t knots, int32_t rate_q16,
                                scratch_t *scratch) {
    const int32_t length = knots * MIXED_PER_KNOT;
    mix(probe, mean, length, rate_q16, scratch->second_sums);
    const int32_t half =
        TB_TRACKING_TRIANGLE_WIDTH / ((rate_q16 * SAMPLES >> 16) + TB_TRACKING_TRIANGLE_EXTRA_BINS);
    int32_t last_angle = 0, sum = 0;
    for (int32_t knot = 0; knot < knots; knot++) {
        const int32_t centre = knot * MIXED_PER_KNOT + MIXED_PER_KNOT / 2;
        const int32_t angle =
            angle_q16(triangle(scratch, 0, length, centre, half), triangle(scratch, 1, length, centre, half));
        if (knot) {
            sum += scratch->steps[knot - 1] = (int16_t)(angle - last_angle);
        }
        last_angle = angle;
    }
    return sum;
}

/* Leaves the warp that holds one line steady in `trial`, unless the line is lost. */
static bool follow(const int16_t *probe, uint32_t count, int32_t centre_bin, scratch_t *scratch) {
    const int32_t knots = (int32_t)count / TB_TRACKING_KNOT_SAMPLES, last = knots - 2;
    const int32_t mean = tb_sum_int16(probe, count) / (int32_t)count;
    int32_t rate_q16 = centre_bin * 65536 / SAMPLES, mean_step = 0;
    for (int pass = 0; pass < 2; pass++) {
        mean_step = floor_divide(find_phase_steps(probe, mean, knots, rate_q16, scratch), knots - 1);
        rate_q16 = tb_larger(rate_q16 + floor_divide(mean_step, TB_TRACKING_KNOT_SAMPLES),
                             TB_TRACKING_LOWEST_RATE_Q16);
    }
    int32_t *rough = scratch->steps, *gains = scratch->gains_q8, *warp = scratch->trial.knots_q8;
    for (int32_t i = 0; i <= last; i++) {
        rough[i] = floor_divide((rough[i] - mean_step) * 256, rate_q16);
    }
    for (int32_t i = 0; i <= last; i++) {
        gains[i] = (rough[i - (i > 0)] + 2 * rough[i] + rough[i + (i < last)] + 2) >> 2;
        if (abs(gains[i]) > TB_TRACKING_MAX_STEP_Q8) {
            return false;
        }
    }
    warp[0] = 0;
    for (int32_t knot = 0; knot < KNOTS; knot++) {
        const int32_t nearest = tb_smaller(warp[knot] / KNOT_Q8, KNOTS - 1);
        const int32_t past_q8 = tb_smaller(warp[knot] + KNOT_Q8 / 2 - nearest * KNOT_Q8, KNOT_Q8);
        const int32_t here = gains[tb_clamp(nearest - 1, 0, last)], there = gains[tb_smaller(nearest, last)];
        warp[knot + 1] = warp[knot] + KNOT_Q8 * KNOT_Q8 /
                                          (KNOT_Q8 + here + floor_divide((there - here) * past_q8, KNOT_Q8));
    }
    return true;
}

static bool is_unsteady(const tb_warp_t *warp, uint32_t count) {
    int32_t shortest = INT32_MAX, longest = 0;
    for (uint32_t knot = TB_TRACKING_SWING_KNOTS; knot < count / TB_TRACKING_KNOT_SAMPLES;
         knot += TB_TRACKING_SWING_KNOTS) {
        const int32_t span = warp->knots_q8[knot] - warp->knots_q8[knot - TB_TRACKING_SWING_KNOTS];
        shortest = tb_smaller(shortest, span), longest = tb_larger(longest, span);
    }
    return longest - shortest > TB_TRACKING_SWING_KNOTS * TB_TRACKING_UNSTEADY_SWING_Q8;
}

/* The most prominent drifting line that has not been tried, or -1. */
static int next_trial(const band_line_t *lines, uint32_t tried) {
    int best = -1;
    for (int index = 0; index < 2 * BANDS; index++) {
        const band_line_t line = lines[index];
        if (!(tried >> index & 1) && line.prominence >= TB_TRACKING_PROMINENT &&
            line.loss >= TB_TRACKING_LOSS_TO_FOLLOW &&
            (best < 0 || line.prominence > lines[best].prominence)) {
            best = index;
        }
    }
    return best;
}

/* `raw` holds unsigned logarithms on entry. A block's floor is its own mean. */
static void subtract_raw_floor(tb_raw_lines_t raw) {
    raw[0] = raw[1];
    for (int8_t *block = raw; block != raw + TB_LINES_RAW_BINS; block += TB_COMBS_RAW_FLOOR_BINS) {
        tb_subtract_from_block(block, TB_COMBS_RAW_FLOOR_BINS, tb_block_mean(block, TB_COMBS_RAW_FLOOR_BINS));
    }
    memset(raw + TB_LINES_RAW_BINS, 0, TB_LINES_END_BINS);
}

void tb_track_speed(int16_t probes[2][SAMPLES], uint32_t count, uint32_t *memory, tb_raw_lines_t raw,
                    tb_tracking_t *tracking) {
    scratch_t *scratch = (scratch_t *)memory;
    uint8_t *logs[] = {scratch->logs, (uint8_t *)raw};
    int32_t sharpest = TB_TRACKING_MIN_SHARPENING;
    for (int probe = 0; probe < 2; probe++) {
        take_spectrum(probes[probe], count, NULL, scratch, logs[probe]);
        find_band_lines(probes[probe], count, logs[probe], scratch, scratch->lines + probe * BANDS);
        sharpest += sharpness(logs[probe], 0, scratch->lines + probe * BANDS, count);
    }

    tracking->is_tracked = false;
    uint32_t tried = 0;
    for (int trial = 0, index;
         trial < TB_TRACKING_MAX_TRIALS && (index = next_trial(scratch->lines, tried)) >= 0; trial++) {
        tried |= 1u << index;
        if (!follow(probes[index / BANDS], count, scratch->lines[index].centre_bin, scratch)) {
            continue;
        }
        int32_t sum = 0;
        for (int probe = 0; probe < 2; probe++) {
            take_spectrum(probes[probe], count, &scratch->trial, scratch, scratch->logs);
            sum +=
                sharpness(scratch->logs, TB_TRACKING_RESAMPLING_LOSS, scratch->lines + probe * BANDS, count);
        }
        if (sum > sharpest) {
            sharpest = sum, tracking->warp = scratch->trial, tracking->is_tracked = true;
            memcpy(raw, scratch->logs, sizeof scratch->logs);
        }
    }
    if (tracking->is_tracked) {
        int16_t *steady = take_spectrum(probes[0], count, &tracking->warp, scratch, scratch->logs);
        find_band_lines(steady, count, scratch->logs, scratch, scratch->lines);
    }
    tracking->smeared = is_smeared(scratch->lines);
    tracking->unsteady = tracking->is_tracked && is_unsteady(&tracking->warp, count);
    subtract_raw_floor(raw);
}

#endif
