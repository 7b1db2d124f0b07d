/* The signal's own spectrum and its voices' envelope spectra, as lines. Twin of views/orders/spectra.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_VIEW_ORDERS

#include "dsp/fft_q15.h"
#include "dsp/logarithm.h"
#include "dsp/whitening.h"
#include "views/floor.h"

void tb_find_raw_lines(const tb_bin_t *bins, tb_raw_lines_t raw) {
    for (uint8_t *out = (uint8_t *)raw; out != (uint8_t *)raw + TB_LINES_RAW_BINS; out += TB_LOG2_BATCH) {
        uint32_t powers[TB_LOG2_BATCH];
        tb_bin_powers(bins, TB_ORDERS_RAW_POWER_SHIFT, powers);
        tb_log2_eighths(powers, out);
        bins += TB_LOG2_BATCH;
    }
    uint8_t means[TB_LINES_RAW_BINS / TB_ORDERS_RAW_FLOOR_BINS];
    tb_subtract_floor(raw, sizeof means, TB_ORDERS_RAW_FLOOR_BINS, means);
    memset(raw + TB_LINES_RAW_BINS, 0, TB_LINES_END_BINS);
}

void tb_find_envelope_lines(const uint32_t *white, uint32_t sample_count, uint32_t *scratch,
                            tb_envelopes_t *envelopes) {
    const int16_t *weights = tb_orders_weights;
    for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
        const uint32_t points = tb_lines_points[voice], bins = points / 2;
        int8_t *lines = envelopes->lines[voice];
        int16_t *envelope =
            tb_weighted_envelope(white + tb_orders_first_bins[voice], weights, points, scratch);
        tb_real_log_power_q15(envelope, points, points * sample_count / TB_WINDOW_SAMPLES, scratch + bins,
                              (uint8_t *)lines);
        tb_subtract_floor(lines, bins / TB_LINES_ENVELOPE_FLOOR_BINS, TB_LINES_ENVELOPE_FLOOR_BINS,
                          envelopes->block_means[voice]);
        memset(lines + bins, 0, sizeof envelopes->lines[voice] - bins);
        weights += points;
    }
}

#endif
