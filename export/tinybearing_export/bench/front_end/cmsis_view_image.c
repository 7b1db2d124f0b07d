/* The `image` views with CMSIS-DSP, from the same voices and short inverse FFTs as the tuned code.
 *
 * The voices are floats. arm_cfft_q15 divides by its length, which leaves a tone 8 counts of a 4096-point
 * voice: far short of the 40 dB that the view keeps. */
#include <stdlib.h>

#include "cmsis_spectrum.h"
#include "cmsis_tables.h"

static float32_t voice[2 * TB_IMAGE_MAX_POINTS];
static int16_t logs[TB_FEATURE_BYTES];
static tb_voice_logs_t voice_logs;

static const arm_cfft_instance_f32 *fft_of(uint32_t points) {
    return points == 512    ? &arm_cfft_sR_f32_len512
           : points == 1024 ? &arm_cfft_sR_f32_len1024
           : points == 2048 ? &arm_cfft_sR_f32_len2048
                            : &arm_cfft_sR_f32_len4096;
}

/* Swapping the parts gives an inverse FFT without the library's two extra passes for one. */
static void weigh(const float32_t *bins, uint32_t index) {
    const int32_t first = tb_image_first_bins[index], end = tb_image_end_bins[index],
                  step = tb_image_steps[index];
    int32_t position = (first - tb_image_centre_bins[index]) * step;
    float32_t *out = voice;
#pragma GCC unroll 4
    for (int32_t bin = first; bin < end; bin++, position += step) {
        const float32_t weight =
            gaussian[__USAT(abs(position) >> TB_GAUSSIAN_STEP_BITS, TB_GAUSSIAN_INDEX_BITS)];
        *out++ = bins[2 * bin + 1] * weight;
        *out++ = bins[2 * bin] * weight;
    }
    arm_fill_f32(0, out, 2 * (tb_image_points[index] - (end - first)));
}

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    (void)count, (void)machine;
    float32_t *bins = cmsis_real_spectrum(samples);
    for (uint32_t index = 0; index < TB_IMAGE_VOICES; index++) {
        const uint32_t points = tb_image_points[index], cell_points = points / TB_IMAGE_SIDE;
        weigh(bins, index);
        arm_cfft_f32(fft_of(points), voice, 0, 1);
        arm_cmplx_mag_f32(voice, voice, points);
        voice[points] = voice[0];
        const float32_t scale = 1.0f / cell_points;
        for (uint32_t column = 0; column < TB_IMAGE_SIDE; column++) {
            const float32_t *cell = voice + column * cell_points;
            float32_t sum;
            arm_accumulate_f32(cell, cell_points, &sum);
            voice_logs[column][index] = float_log2_q8((sum + (cell[cell_points] - cell[0]) / 2) * scale);
        }
    }
    tb_interpolate_rows(voice_logs, logs);
    tb_shade_image(logs, (int8_t *)bins);
    *features = (tb_features_t){.values = (int8_t *)bins, .signs.resolved = true};
}
