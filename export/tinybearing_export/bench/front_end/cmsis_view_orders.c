/* The `orders` view with CMSIS-DSP. A whitened voice has no tones, so the quick Q15 FFTs suit it.
 * The library has nothing for floors, the speed search or the map, so those are the tuned code. */
#include "cmsis_tables.h"
#include "cmsis_voices.h"
#include "views/floor.h"

/* The offset brings the log power of a loud window's bins into a byte. */
enum { RAW_BLOCKS = TB_LINES_RAW_BINS / TB_ORDERS_RAW_FLOOR_BINS, RAW_OFFSET_EIGHTHS = 8 * 28 };

/* What the bins' memory holds once they are whitened. */
typedef struct {
    q15_t white[2 * TB_SPECTRUM_BINS];
    q15_t voice[2 * TB_LINES_MAX_POINTS];
    q15_t envelope[TB_LINES_MAX_POINTS];
    int8_t values[TB_FEATURE_BYTES];
} whitened_t;

static tb_raw_lines_t raw;
static tb_envelopes_t envelopes;

static void find_raw_lines(const float32_t *bins) {
    for (uint32_t bin = 1; bin < TB_LINES_RAW_BINS; bin++) {
        const float32_t power = bins[2 * bin] * bins[2 * bin] + bins[2 * bin + 1] * bins[2 * bin + 1];
        raw[bin] = __USAT((float_log2_q8(power) >> TB_LOG2_EIGHTHS_SHIFT) - RAW_OFFSET_EIGHTHS, 8);
    }
    uint8_t means[RAW_BLOCKS];
    tb_subtract_floor(raw, RAW_BLOCKS, TB_ORDERS_RAW_FLOOR_BINS, means);
}

static void find_envelope_lines(whitened_t *memory, uint32_t voice, const q15_t *weights) {
    const uint32_t points = tb_lines_points[voice], bins = points / 2;
    take_envelope(memory->white + 2 * tb_orders_first_bins[voice], weights, points, memory->voice,
                  memory->envelope);
    int8_t *lines = envelopes.lines[voice];
    take_log_power(memory->envelope, points, memory->envelope, memory->voice, (uint8_t *)lines);
    tb_subtract_floor(lines, bins / TB_LINES_ENVELOPE_FLOOR_BINS, TB_LINES_ENVELOPE_FLOOR_BINS,
                      envelopes.block_means[voice]);
}

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    float32_t *bins = cmsis_real_spectrum(samples);
    whitened_t *memory = (whitened_t *)bins;
    find_raw_lines(bins);
    whiten(bins, memory->white);
    const q15_t *weights = voice_weights;
    for (uint32_t voice = 0; voice < TB_LINES_VOICES; weights += tb_lines_points[voice++]) {
        find_envelope_lines(memory, voice, weights);
    }
    tb_highest_lines(envelopes.lines[0], TB_LINES_VOICES, memory->values);
    const uint32_t shaft_millirpm =
        tb_find_speed_millirpm(raw, memory->values, machine, (uint32_t *)memory->voice);
    tb_order_map(&envelopes, machine, shaft_millirpm, count, memory->values);
    *features = (tb_features_t){memory->values, .signs.resolved = true};
}
