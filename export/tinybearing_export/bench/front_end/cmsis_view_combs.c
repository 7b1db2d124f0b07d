/* The `combs` view with CMSIS-DSP, for a steady speed. It is spared what a tonal signal would need: one gain
 * serves all the plain voices, so that they too can use the quick Q15 FFTs. The library has nothing for
 * floors, tracking or combs, so those are the tuned code, with the library's FFTs. */
#include "cmsis_tables.h"
#include "cmsis_voices.h"
#include "dsp/fft_q15.h"
#include "views/floor.h"

enum { PROBE = TB_TRACKING_PROBE_SAMPLES, PARTS = TB_COMBS_BLOCK_BINS / TB_COMBS_CARPET_PART_BINS };

static q15_t packed[2 * TB_SPECTRUM_BINS], raised[TB_LINES_MAX_POINTS], probes[2][PROBE];
static tb_raw_lines_t raw;
static tb_analysis_t analysis;

/* What the bins' memory holds once they have 16 bits. */
typedef struct {
    tb_comb_spectra_t spectra;
    q15_t voice[2 * TB_LINES_MAX_POINTS];
} memory_t;

static q15_t *fft_bins;

#define tb_real_log_power_q15(samples, size, count, scratch, logs)                                           \
    take_log_power(samples, size, raised, fft_bins, logs)
#define tb_track_speed track_speed
#define tb_undo_warp resample
#include "views/combs_tracking.c"

/* Gives the largest power of any part of a block that a plain voice hears. */
static float32_t measure_carpet(const float32_t *bins) {
    float32_t loudest = 0;
    for (int block = 0; block < TB_COMBS_BLOCKS; block++) {
        int32_t logs = 0;
        for (int part = 0; part < PARTS; part++, bins += 2 * TB_COMBS_CARPET_PART_BINS) {
            float32_t energy;
            arm_power_f32(bins, 2 * TB_COMBS_CARPET_PART_BINS, &energy);
            logs += float_log2_q8(energy + 1);
            loudest = block >= TB_COMBS_FIRST_PLAIN_BLOCK && energy > loudest ? energy : loudest;
        }
        analysis.carpet[block] = logs / PARTS >> TB_LOG2_EIGHTHS_SHIFT;
    }
    return loudest;
}

static void find_lines(memory_t *memory, const q15_t *bins, int flavour) {
    const q15_t *weights = voice_weights;
    tb_floors_t *floors = &analysis.floors[flavour];
    for (int voice = 0; voice < TB_LINES_VOICES; weights += tb_lines_points[voice++]) {
        const uint32_t points = tb_lines_points[voice], blocks = points / 2 / TB_LINES_ENVELOPE_FLOOR_BINS;
        q15_t *envelope = (q15_t *)memory->spectra.scratch;
        int8_t *lines = memory->spectra.lines[flavour][voice];
        take_envelope(bins + 2 * tb_combs_first_bins[voice], weights, points, memory->voice, envelope);
        const int32_t mean =
            tb_larger(take_log_power(envelope, points, raised, memory->voice, (uint8_t *)lines), 1);
        if (flavour == TB_PLAIN) {
            const int32_t gain = (TB_COMBS_PROBE_MEAN << (TB_TRACKING_ENVELOPE_PROBE_SHIFT + 16)) / mean,
                          step = points / PROBE;
            for (int i = 0; i < PROBE; i++) {
                probes[0][i] += envelope[i * step] * gain >> 16;
            }
        }
        tb_subtract_floor(lines, blocks, TB_LINES_ENVELOPE_FLOOR_BINS, floors->means[voice]);
        memset(lines + points / 2, 0, sizeof(tb_envelope_lines_t) - points / 2);
        memset(floors->means[voice] + blocks, floors->means[voice][blocks - 1], TB_LINES_BLOCKS - blocks);
        floors->depth_offsets[voice] = 16 * (tb_stage_count(points / 2) + 2) -
                                       (tb_log2_q8(mean * points) >> (TB_LOG2_EIGHTHS_SHIFT - 1));
    }
}

/* The signal below 640 Hz, with each block equally loud. */
static void make_raw_probe(const float32_t *bins, q15_t *voice) {
    memset(voice, 0, 2 * PROBE * sizeof *voice);
    for (int first = 0; first < TB_LINES_RAW_BINS; first += TB_COMBS_BLOCK_BINS) {
        float32_t energy;
        arm_power_f32(bins + 2 * first, 2 * TB_COMBS_BLOCK_BINS, &energy);
        const float32_t gain = 32000 / sqrtf(energy + 1);
        for (int i = 2 * tb_larger(first, TB_COMBS_FIRST_RAW_BIN); i < 2 * (first + TB_COMBS_BLOCK_BINS);
             i++) {
            voice[i] = (q15_t)(bins[i] * gain);
        }
    }
    arm_cfft_q15(&arm_cfft_sR_q15_len2048, voice, 1, 1);
    for (int i = 0; i < PROBE; i++) {
        probes[1][i] = 16 * voice[2 * i] + TB_TRACKING_RAW_PROBE_OFFSET / 4;
    }
}

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    static q15_t white[2 * TB_SPECTRUM_BINS];
    float32_t *bins = cmsis_real_spectrum(samples);
    const float32_t gain = 32000 / sqrtf(measure_carpet(bins) + 1);
#pragma GCC unroll 4
    for (int i = 2 * TB_COMBS_FIRST_PLAIN_BLOCK * TB_COMBS_BLOCK_BINS; i < 2 * TB_SPECTRUM_BINS; i += 2) {
        tb_store_pair(packed + i, tb_pack((int32_t)(bins[i + 1] * gain), (int32_t)(bins[i] * gain)));
    }
    make_raw_probe(bins, white);
    whiten(bins, white);

    memory_t *memory = (memory_t *)bins;
    memset(probes[0], 0, sizeof probes[0]);
    find_lines(memory, packed, TB_PLAIN);
    find_lines(memory, white, TB_WHITE);
    tb_tracking_t tracking;
    fft_bins = memory->voice;
    track_speed(probes, PROBE, (uint32_t *)white, raw, &tracking);
    features->signs = tb_read_combs(&memory->spectra, raw, &analysis, machine, count);
    features->values = (const int8_t *)&memory->spectra.values;
}
