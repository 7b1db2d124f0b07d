/* The `spectrum` view with CMSIS-DSP. */
#include "cmsis_spectrum.h"

static int8_t values[TB_FEATURE_BYTES];

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    (void)count, (void)machine;
    float32_t *powers = cmsis_real_spectrum(samples), total;
    arm_cmplx_mag_squared_f32(powers, powers, TB_SPECTRUM_BINS);
    arm_accumulate_f32(powers, TB_SPECTRUM_BINS, &total);
    const int32_t offset = INT8_MAX * 256 + 128 - TB_SPECTRUM_STEPS_PER_OCTAVE * float_log2_q8(total);
#pragma GCC unroll 4
    for (uint32_t bin = 0; bin < TB_SPECTRUM_BINS; bin++) {
        values[bin] = __SSAT((TB_SPECTRUM_STEPS_PER_OCTAVE * float_log2_q8(powers[bin]) + offset) >> 8, 8);
    }
    *features = (tb_features_t){.values = values, .signs.resolved = true};
}
