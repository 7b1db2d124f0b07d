#include "decision/measuring.h"

#include <stdlib.h>

#include "dsp/logarithm.h"
#include "scale.h"

enum {
    MILLI = 1000,
    CARPET_BLOCK_BINS = TB_WINDOW_SAMPLES / TB_CARPET_BLOCKS_PER_SAMPLE_RATE,
    HALF_SLICES = 2 * TB_CARPETS,
    HALF_SLICE_BLOCKS = TB_CARPET_BLOCKS / 2,
};

/* The sum of the powers of `count` bins. */
static uint64_t energy_of(const tb_bin_t *bins, uint32_t count) {
    int64_t energy = 0;
    TB_UNROLL(8)
    for (const tb_bin_t *bin = bins; bin != bins + count; bin++) {
        energy += (int64_t)bin->real * bin->real;
        energy += (int64_t)bin->imag * bin->imag;
    }
    return (uint64_t)energy;
}

static uint32_t band_edge(int band, uint32_t previous) {
    const uint32_t edge = (uint32_t)tb_band_edges_q16[band] * TB_WINDOW_SAMPLES >> 16;
    return edge > previous ? edge : previous + 1;
}

static bool turns_at(uint32_t speed_millirpm, uint32_t rate_mhz) {
    return tb_is_near(speed_millirpm, rate_mhz * 60, TB_SHAFT_NEAR_MAINS_PERCENT);
}

static bool is_hum(int32_t frequency_mhz, int32_t resolution_mhz, uint32_t speed_millirpm) {
    const int32_t tolerance_mhz = resolution_mhz * 3 / 5 + frequency_mhz * TB_MAINS_DRIFT_PER_MILLE / MILLI;
    for (int grid = 0; grid < 2; grid++) {
        const int32_t mains_mhz = tb_mains_mhz[grid],
                      harmonic = tb_larger((frequency_mhz + mains_mhz / 2) / mains_mhz, 1);
        const bool shaft_explains_it =
            harmonic % 2 == 0 && (turns_at(speed_millirpm, (uint32_t)mains_mhz) ||
                                  turns_at(speed_millirpm, (uint32_t)frequency_mhz));
        if (abs(frequency_mhz - harmonic * mains_mhz) <= tolerance_mhz && !shaft_explains_it) {
            return true;
        }
    }
    return false;
}

static bool is_overtone(int32_t frequency_mhz, int32_t first_mhz, int32_t resolution_mhz,
                        uint32_t speed_millirpm) {
    if (!first_mhz || tb_is_near((uint32_t)first_mhz * 60, speed_millirpm, TB_SHAFT_NEAR_TONE_PERCENT)) {
        return false;
    }
    const int32_t harmonic = (frequency_mhz + first_mhz / 2) / first_mhz;
    const int32_t apart_mhz = abs(frequency_mhz - harmonic * first_mhz);
    return apart_mhz <= first_mhz / 8 && apart_mhz <= (int64_t)(harmonic + 1) * resolution_mhz / 2;
}

static uint32_t peak_of_block(const tb_bin_t *bins, uint32_t first) {
    uint32_t peak = first;
    uint64_t peak_power = 0;
    TB_UNROLL(4)
    for (uint32_t index = first; index < first + TB_TONE_BLOCK_BINS; index++) {
        const uint64_t power = tb_bin_power(bins[index]);
        if (power > peak_power) {
            peak = index;
            peak_power = power;
        }
    }
    return peak;
}

/* Whether half of them lie under the floor. It stops as soon as that cannot be. */
static bool mostly_under(const tb_bin_t *bins, uint32_t count, uint64_t floor) {
    uint32_t spare = count / 2;
    for (const tb_bin_t *bin = bins; bin != bins + count; bin++) {
        if (tb_bin_power(*bin) >= floor && !spare--) {
            return false;
        }
    }
    return true;
}

static bool is_tone(const tb_bin_t *bins, uint32_t peak, uint64_t faintest) {
    const uint64_t power = tb_bin_power(bins[peak]), floor = power >> TB_TONE_RATIO_BITS;
    const uint32_t left = peak > TB_TONE_NEIGHBOURS ? TB_TONE_NEIGHBOURS : peak - 1;
    return power > faintest && mostly_under(&bins[peak + 1], TB_TONE_NEIGHBOURS, floor) &&
           mostly_under(&bins[peak - left], left, floor) && power > tb_bin_power(bins[peak - 1]) &&
           power >= tb_bin_power(bins[peak + 1]);
}

/* Gives the bin of the strongest, which matters only for a lone one. */
static uint32_t count_tones(const tb_spectrum_t *spectrum, uint32_t top, uint64_t total,
                            uint32_t speed_millirpm, tb_profile_t *profile) {
    const int32_t resolution_mhz = TB_SAMPLE_RATE_HZ * MILLI / (int32_t)spectrum->sample_count;
    const bool at_mains_speed =
        turns_at(speed_millirpm, tb_mains_mhz[0]) || turns_at(speed_millirpm, tb_mains_mhz[1]);
    uint64_t hum_power = 0;
    uint32_t strongest = 0;
    int32_t first_mhz = 0;
    for (uint32_t first = TB_TONE_FIRST_BIN; first + TB_TONE_BLOCK_BINS <= top; first += TB_TONE_BLOCK_BINS) {
        const uint32_t peak = peak_of_block(spectrum->bins, first);
        if (!is_tone(spectrum->bins, peak, total >> TB_SPUR_BITS)) {
            continue;
        }
        const uint64_t power = tb_bin_power(spectrum->bins[peak]);
        const int32_t frequency_mhz =
            (int32_t)((uint64_t)peak * TB_SAMPLE_RATE_HZ * MILLI / TB_WINDOW_SAMPLES);
        strongest = !strongest || power > tb_bin_power(spectrum->bins[strongest]) ? peak : strongest;
        const bool overtone = is_overtone(frequency_mhz, first_mhz, resolution_mhz, speed_millirpm);
        if (frequency_mhz >= TB_MECHANICAL_TOP_HZ * MILLI) {
            profile->high_tone |= power > hum_power && !overtone;
        } else if (is_hum(frequency_mhz, resolution_mhz, speed_millirpm)) {
            hum_power = power > hum_power ? power : hum_power;
        } else if (at_mains_speed || power > hum_power >> TB_TONE_RATIO_BITS) {
            profile->tones += !overtone;
            first_mhz = first_mhz ? first_mhz : frequency_mhz;
        }
        if (profile->tones > TB_RUNNING_SIGNS || (profile->tones && profile->high_tone)) {
            break;
        }
    }
    return strongest;
}

/* `lone_bin` is that of a tone which is all there is, or 0. `whole_level` is the signal's. */
static void measure_carpet(const tb_spectrum_t *spectrum, int32_t offset, uint32_t lone_bin,
                           int32_t whole_level, tb_profile_t *profile) {
    const tb_bin_t *bins = spectrum->bins + 1;
    int32_t last_logs = 0, sum = 0, rise = 0, lowest = INT32_MAX, top_of_low = 0, top_of_high = 0,
            foot_of_high = INT32_MAX;
    for (int half = 0; half < HALF_SLICES; half++) {
        int32_t logs = 0, highest = 0, second = 0;
        for (int block = 0; block < HALF_SLICE_BLOCKS; block++, bins += CARPET_BLOCK_BINS) {
            const int32_t log = tb_log2_wide_q8(energy_of(bins, CARPET_BLOCK_BINS));
            logs += log, second = tb_larger(second, tb_smaller(highest, log)),
                         highest = tb_larger(highest, log);
        }
        profile->carpet[half / 2] = tb_clamp_int16((last_logs + logs) / TB_CARPET_BLOCKS + offset);
        const int32_t level = (logs - highest - second) / (HALF_SLICE_BLOCKS - 2);
        last_logs = logs, sum += level;
        if ((uint32_t)half >= lone_bin / (HALF_SLICE_BLOCKS * CARPET_BLOCK_BINS)) {
            lowest = tb_smaller(lowest, level), rise = tb_larger(rise, level - lowest);
        }
        if (half >= HALF_SLICES / 2) {
            top_of_high = tb_larger(top_of_high, level), foot_of_high = tb_smaller(foot_of_high, level);
        } else if (half > 0) {
            top_of_low = tb_larger(top_of_low, level);
        }
    }
    profile->is_coarse = TB_SAMPLE_RATE_HZ > TB_COARSE_RESOLUTION_HZ * spectrum->sample_count;
    profile->resonance = rise >= (profile->is_coarse ? TB_COARSE_RESONANCE_RISE : TB_RESONANCE_RISE);
    profile->is_pure_tone = lone_bin && whole_level - sum / HALF_SLICES >= TB_PURE_TONE_DROP;
    const int32_t spread = top_of_high - foot_of_high;
    profile->is_narrow = top_of_low - top_of_high >= (spread <= TB_WHITE_RANGE  ? TB_WHITE_DEAF_DROP
                                                      : spread <= TB_FLAT_RANGE ? TB_FLAT_DEAF_DROP
                                                                                : TB_DEAF_DROP);
}

void tb_measure_profile(const tb_spectrum_t *spectrum, float scale, uint32_t speed_millirpm,
                        tb_profile_t *profile) {
    int scale_power;
    const int32_t scale_log = tb_log2_wide_q8(tb_split_scale(scale, &scale_power));
    const int32_t offset = 2 * (scale_log + (scale_power + spectrum->exponent) * TB_LOG_ONE) -
                           tb_log2_wide_q8(TB_SPECTRUM_BINS * spectrum->sample_count);
    *profile = (tb_profile_t){0};

    uint64_t total = 0;
    uint32_t first = band_edge(0, 0);
    for (int band = 0; band < TB_BANDS; band++) {
        const uint32_t stop = band_edge(band + 1, first);
        const uint64_t power = energy_of(spectrum->bins + first, stop - first);
        profile->bands[band] = tb_clamp_int16(tb_log2_wide_q8(power) + offset);
        total += power;
        first = stop;
    }
    const int32_t level = tb_log2_wide_q8(total);
    profile->level = tb_clamp_int16(level + offset);

    const uint32_t strongest = count_tones(spectrum, first, total, speed_millirpm, profile);
    const bool is_alone = profile->tones + profile->high_tone <= 1 &&
                          tb_bin_power(spectrum->bins[strongest]) > total >> TB_DOMINANT_TONE_BITS;
    measure_carpet(spectrum, offset, is_alone ? strongest : 0, level, profile);
}
