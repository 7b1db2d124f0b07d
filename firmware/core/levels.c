#include "levels.h"

#include "dsp/sum.h"
#include "scale.h"

enum {
    MICRO = 1000000,
    ZONE_LIMITS = 3,
    FIRST_BIN = (TB_VELOCITY_LOW_HZ * TB_WINDOW_SAMPLES + TB_SAMPLE_RATE_HZ - 1) / TB_SAMPLE_RATE_HZ,
    LAST_BIN = TB_VELOCITY_HIGH_HZ * TB_WINDOW_SAMPLES / TB_SAMPLE_RATE_HZ,
};

static uint32_t square_root(uint64_t value) {
    uint32_t root = 0;
    for (uint32_t bit = 1u << 31; bit; bit >>= 1) {
        if ((uint64_t)(root | bit) * (root | bit) <= value) {
            root |= bit;
        }
    }
    return root;
}

/* Where the view has no taper, three taps make Hann's. */
static tb_bin_t tapered_bin(const tb_bin_t *bin) {
    if (TB_TAPER_SAMPLES) {
        return *bin;
    }
    return (tb_bin_t){(bin->real >> 1) - (bin[-1].real >> 2) - (bin[1].real >> 2),
                      (bin->imag >> 1) - (bin[-1].imag >> 2) - (bin[1].imag >> 2)};
}

/* How many samples' power the taper leaves. */
static uint32_t tapered_count(int32_t count) {
    const int32_t left = TB_TAPER_SAMPLES ? count - 2 * TB_TAPER_SAMPLES * 5 / 8 : count * 3 / 8;
    return left > 1 ? (uint32_t)left : 1;
}

/* RMS in um/s, were a step of the bins 1 g. */
static uint64_t velocity(const tb_spectrum_t *spectrum) {
    int64_t power = 0;
    for (uint32_t index = FIRST_BIN; index <= LAST_BIN; index++) {
        const tb_bin_t bin = tapered_bin(&spectrum->bins[index]);
        const int32_t weight = (int32_t)(((uint32_t)FIRST_BIN << TB_VELOCITY_WEIGHT_BITS) / index);
        const int32_t real = (int32_t)((int64_t)bin.real * weight >> TB_VELOCITY_WEIGHT_BITS);
        const int32_t imag = (int32_t)((int64_t)bin.imag * weight >> TB_VELOCITY_WEIGHT_BITS);
        power += (int64_t)real * real + (int64_t)imag * imag;
    }
    const uint64_t first_bin_um_s_q8 =
        ((uint64_t)TB_UM_S_PER_G_AT_1_HZ * TB_WINDOW_SAMPLES << 8) / (TB_SAMPLE_RATE_HZ * FIRST_BIN);
    return square_root((uint64_t)power) * first_bin_um_s_q8 /
           square_root((uint64_t)TB_WINDOW_SAMPLES * tapered_count((int32_t)spectrum->sample_count) << 15);
}

/* The sum of the squares' squares, each square less `shift` bits. Also gives the largest square. */
static uint64_t fourth_powers(const tb_window_t *window, int shift, uint32_t *peak_square) {
    const uint32_t raised_sum =
        (uint32_t)tb_sum_int16(window->samples, window->count) + 0x8000 * window->count;
    const int32_t mean = (int32_t)((raised_sum + window->count / 2) / window->count) - 0x8000;
    uint64_t sum = 0;
    uint32_t largest = 0;
#pragma GCC unroll 8
    for (const int16_t *sample = window->samples; sample != window->samples + window->count; sample++) {
        const uint32_t square = (uint32_t)(*sample - mean) * (uint32_t)(*sample - mean);
        largest = square > largest ? square : largest;
        sum += (uint64_t)(square >> shift) * (square >> shift);
    }
    *peak_square = largest;
    return sum;
}

void tb_measure_levels(const tb_window_t *window, const tb_spectrum_t *spectrum, tb_levels_t *levels) {
    *levels = (tb_levels_t){.in_g = (window->flags & TB_WINDOW_SCALE_IS_G) != 0};
    if (!spectrum->energy) {
        return;
    }
    const int shift = tb_excess_bits(spectrum->energy, TB_LEVELS_ENERGY_BITS);
    const uint64_t energy = spectrum->energy >> shift;
    uint32_t peak_square;
    levels->kurtosis_q8 =
        (uint32_t)((fourth_powers(window, shift, &peak_square) << 8) / energy * window->count / energy);

    const uint64_t peak = square_root(peak_square);
    const uint64_t rms_q8 = square_root((spectrum->energy << 16) / window->count);
    levels->crest_factor_q8 = (uint32_t)((peak << 16) / rms_q8);
    if (levels->in_g) {
        levels->velocity_rms_um_s = tb_scaled(velocity(spectrum), spectrum->exponent, window->scale);
        levels->acceleration_rms_ug = tb_scaled(rms_q8 * MICRO, -8, window->scale);
        levels->acceleration_peak_ug = tb_scaled(peak * MICRO, 0, window->scale);
    }
}

char tb_zone(const tb_levels_t *levels, uint8_t machine_class) {
    const uint32_t classes = sizeof tb_zone_limits_um_s / sizeof *tb_zone_limits_um_s / ZONE_LIMITS;
    if (!levels->in_g || machine_class == TB_MACHINE_CLASS_NONE || machine_class > classes) {
        return 0;
    }
    char zone = 'A';
    for (int i = 0; i < ZONE_LIMITS; i++) {
        zone += levels->velocity_rms_um_s > tb_zone_limits_um_s[(machine_class - 1) * ZONE_LIMITS + i];
    }
    return zone;
}
