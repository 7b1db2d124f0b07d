/* The window's FFT in floats: on the M4 CMSIS-DSP's Q31 FFT is slower, and its Q15 one loses weak bins. */
#include "cmsis_spectrum.h"
#include "cmsis_tables.h"

enum { POINTS = TB_SPECTRUM_BINS };

static float32_t bins[TB_WINDOW_SAMPLES];

#if TB_WINDOW_SAMPLES <= 4096

#define INIT_OF(size) arm_rfft_fast_init_##size##_f32
#define INIT(size) INIT_OF(size)

float32_t *cmsis_real_spectrum(const int16_t *samples) {
    static float32_t signal[TB_WINDOW_SAMPLES];
    arm_rfft_fast_instance_f32 fft;
    INIT(TB_WINDOW_SAMPLES)(&fft);
    arm_q15_to_float(samples, signal, TB_WINDOW_SAMPLES);
    arm_rfft_fast_f32(&fft, signal, bins, 0);
    bins[0] = bins[1] = 0;
    return bins;
}

#else

/* The library's real FFT stops at 4096 samples, so this is its last step for a longer one. */
static void split(void) {
    for (uint32_t bin = 1; bin <= POINTS / 2; bin++) {
        float32_t *low = bins + 2 * bin, *high = bins + 2 * (POINTS - bin);
        const float32_t cosine = split_twiddles[2 * bin], sine = split_twiddles[2 * bin + 1];
        const float32_t even_real = low[0] + high[0], even_imag = low[1] - high[1];
        const float32_t real = low[0] - high[0], imag = low[1] + high[1];
        const float32_t odd_real = real * cosine + imag * sine, odd_imag = imag * cosine - real * sine;
        low[0] = even_real + odd_real, low[1] = even_imag + odd_imag;
        high[0] = even_real - odd_real, high[1] = odd_imag - even_imag;
    }
    bins[0] = bins[1] = 0;
}

#if TB_WINDOW_SAMPLES == 8192

static void complex_fft(const int16_t *samples) {
    arm_q15_to_float(samples, bins, TB_WINDOW_SAMPLES);
    arm_cfft_f32(&arm_cfft_sR_f32_len4096, bins, 0, 1);
}

#else

static void fade(const int16_t *samples, int32_t mean, uint32_t index, int32_t weight) {
    bins[index % 2 + index / 4 * 2 + index / 2 % 2 * POINTS] =
        mean + (samples[index] - mean) * weight / 32768.0f;
}

/* Its complex FFT stops at 4096 points, so two of them are merged. */
static void complex_fft(const int16_t *samples) {
    float32_t *even = bins, *odd = bins + POINTS;
    for (uint32_t i = 0; i < POINTS; i += 2) {
        even[i] = samples[2 * i], even[i + 1] = samples[2 * i + 1];
        odd[i] = samples[2 * i + 2], odd[i + 1] = samples[2 * i + 3];
    }
    q15_t mean;
    arm_mean_q15(samples, TB_WINDOW_SAMPLES, &mean);
    for (uint32_t depth = 0; depth < TB_TAPER_SAMPLES; depth++) {
        fade(samples, mean, depth, tb_taper[depth]);
        fade(samples, mean, TB_WINDOW_SAMPLES - 1 - depth, tb_taper[depth]);
    }
    arm_cfft_f32(&arm_cfft_sR_f32_len4096, even, 0, 1);
    arm_cfft_f32(&arm_cfft_sR_f32_len4096, odd, 0, 1);
    for (uint32_t i = 0; i < POINTS; i += 2) {
        const float32_t cosine = merge_twiddles[i], sine = merge_twiddles[i + 1];
        const float32_t real = odd[i] * cosine + odd[i + 1] * sine,
                        imag = odd[i + 1] * cosine - odd[i] * sine;
        odd[i] = even[i] - real, odd[i + 1] = even[i + 1] - imag;
        even[i] += real, even[i + 1] += imag;
    }
}

#endif

float32_t *cmsis_real_spectrum(const int16_t *samples) {
    complex_fft(samples);
    split();
    return bins;
}

#endif
