/* The `orders` view with CMSIS-DSP. A whitened voice has no tones, so the quick Q15 FFTs suit it.
 * The library has nothing for floors, the speed search or the map, so those are the tuned code. */
#include "cmsis_spectrum.h"
#include "cmsis_tables.h"
#include "dsp/logarithm.h"
#include "views/orders_floor.h"

/* The offset brings the log power of a loud window's bins into a byte. */
enum { RAW_BLOCKS = TB_ORDERS_RAW_BINS / TB_ORDERS_RAW_FLOOR_BINS, RAW_OFFSET_EIGHTHS = 8 * 28 };

/* What the bins' memory holds once they are whitened. */
typedef struct {
    q15_t white[2 * TB_SPECTRUM_BINS];
    q15_t voice[2 * TB_ORDERS_MAX_POINTS];
    q15_t envelope[TB_ORDERS_MAX_POINTS];
    int8_t values[TB_FEATURE_BYTES];
} whitened_t;

static tb_raw_lines_t raw;
static tb_envelopes_t envelopes;

static void find_raw_lines(const float32_t *bins) {
    for (uint32_t bin = 1; bin < TB_ORDERS_RAW_BINS; bin++) {
        const float32_t power = bins[2 * bin] * bins[2 * bin] + bins[2 * bin + 1] * bins[2 * bin + 1];
        raw[bin] = __USAT((float_log2_q8(power) >> TB_LOG2_EIGHTHS_SHIFT) - RAW_OFFSET_EIGHTHS, 8);
    }
    uint8_t means[RAW_BLOCKS];
    tb_subtract_floor(raw, RAW_BLOCKS, TB_ORDERS_RAW_FLOOR_BINS, means);
}

/* One loop, as it beats arm_cmplx_mag_f32, a division, arm_cmplx_mult_real_f32 and arm_float_to_q15.
 * Swapping the parts lets the voices use the forward FFT. */
static void whiten(const float32_t *bins, q15_t *white) {
    for (uint32_t i = 0; i < 2 * TB_SPECTRUM_BINS; i += 2) {
        const float32_t real = bins[i], imag = bins[i + 1];
        const float32_t gain = 32000.0f / sqrtf(real * real + imag * imag + 1e-20f);
        tb_store_pair(white + i, tb_pack((int32_t)(imag * gain), (int32_t)(real * gain)));
    }
}

/* The FPU's square root beats arm_cmplx_mag_q15, and arm_cmplx_mag_fast_q15 drops 17 bits first. */
static void take_magnitudes(const q15_t *voice, uint32_t points, q15_t *envelope) {
#pragma GCC unroll 4
    for (uint32_t i = 0; i < points; i++) {
        const tb_pair_t value = tb_load_pair(voice + 2 * i);
        envelope[i] = (q15_t)sqrtf((float32_t)(int32_t)__SMUAD(value, value));
    }
}

/* The real FFT divides by its length, so its input must fill 16 bits. */
static void centre_and_raise(q15_t *envelope, uint32_t points) {
    q15_t mean, peak;
    arm_mean_q15(envelope, points, &mean);
    arm_max_no_idx_q15(envelope, points, &peak);
    arm_offset_q15(envelope, -mean, envelope, points);
    arm_shift_q15(envelope, __CLZ(peak | 1) - 17, envelope, points);
}

static void find_envelope_lines(whitened_t *memory, uint32_t voice, const q15_t *weights) {
    const uint32_t points = tb_orders_points[voice], bins = points / 2;
    arm_cmplx_mult_real_q15(memory->white + 2 * tb_orders_first_bins[voice], weights, memory->voice, points);
    arm_cfft_q15(points == 4096 ? &arm_cfft_sR_q15_len4096 : &arm_cfft_sR_q15_len2048, memory->voice, 0, 1);
    take_magnitudes(memory->voice, points, memory->envelope);
    centre_and_raise(memory->envelope, points);

    arm_rfft_instance_q15 fft;
    (points == 4096 ? arm_rfft_init_4096_q15 : arm_rfft_init_2048_q15)(&fft, 0, 1);
    arm_rfft_q15(&fft, memory->envelope, memory->voice);
    int8_t *lines = envelopes.lines[voice];
#pragma GCC unroll 4
    for (uint32_t bin = 0; bin < bins; bin++) {
        const tb_pair_t value = tb_load_pair(memory->voice + 2 * bin);
        lines[bin] = (int8_t)(tb_log2_q8(__SMLAD(value, value, 1)) >> TB_LOG2_EIGHTHS_SHIFT);
    }
    tb_subtract_floor(lines, bins / TB_ORDERS_ENVELOPE_FLOOR_BINS, TB_ORDERS_ENVELOPE_FLOOR_BINS,
                      envelopes.block_means[voice]);
}

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    float32_t *bins = cmsis_real_spectrum(samples);
    whitened_t *memory = (whitened_t *)bins;
    find_raw_lines(bins);
    whiten(bins, memory->white);
    const q15_t *weights = voice_weights;
    for (uint32_t voice = 0; voice < TB_ORDERS_VOICES; weights += tb_orders_points[voice++]) {
        find_envelope_lines(memory, voice, weights);
    }
    const uint32_t shaft_millirpm =
        tb_find_speed_millirpm(raw, &envelopes, machine, (uint32_t *)memory->voice);
    tb_order_map(&envelopes, machine, shaft_millirpm, count, memory->values);
    *features = (tb_features_t){memory->values, shaft_millirpm, .resolved = true};
}
