/* Five voices, each plain and whitened, and the lines of their envelopes. Twin of views/combs/voices.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_VIEW_COMBS

#include "dsp/fft_q15.h"
#include "dsp/logarithm.h"
#include "dsp/sum.h"
#include "dsp/whitening.h"
#include "views/floor.h"

enum {
    ALL_POINTS = sizeof tb_combs_weights / sizeof *tb_combs_weights,
    PARTS = TB_COMBS_BLOCK_BINS / TB_COMBS_CARPET_PART_BINS
};

/* The bins' memory once they have 16 bits. The voices' lines lie end to end, and only so does it all fit. */
typedef struct {
    tb_pair_t bins[TB_SPECTRUM_BINS];
    uint32_t scratch[TB_LINES_MAX_POINTS];
    union {
        int16_t weights[TB_LINES_MAX_POINTS];
        int16_t probes[2][TB_TRACKING_PROBE_SAMPLES];
        int8_t white_lines[ALL_POINTS / 2];
    };
    int8_t plain_lines[ALL_POINTS / 2];
} memory_t;

_Static_assert(sizeof(memory_t) <= sizeof(tb_bin_t) * TB_SPECTRUM_BINS, "it all replaces the bins");

typedef struct {
    uint32_t energies[TB_COMBS_BLOCKS];
    uint8_t shifts[TB_COMBS_BLOCKS];
} blocks_t;

TB_NO_INLINE static void pack_block(const tb_bin_t *bins, int32_t shift, volatile tb_pair_t *packed) {
    const int32_t half = (1 << shift) >> 1;
    for (const tb_bin_t *const end = bins + TB_COMBS_BLOCK_BINS; bins != end; bins += 16, packed += 16) {
        TB_UNROLL(4)
        for (int first = 0; first < 16; first += 4) {
            tb_bin_t loaded[4];
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                loaded[i] = tb_load_bin(bins + first + i);
            }
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                packed[first + i] =
                    tb_pack((loaded[i].real + half) >> shift, (loaded[i].imag + half) >> shift);
            }
        }
    }
}

TB_NO_INLINE static uint64_t part_energy(const tb_bin_t *bins) {
    int64_t energy = 0;
    TB_UNROLL(4)
    for (int first = 0; first < TB_COMBS_CARPET_PART_BINS; first += 4) {
        tb_bin_t loaded[4];
        TB_UNROLL(4)
        for (int i = 0; i < 4; i++) {
            loaded[i] = tb_load_bin(bins + first + i);
        }
        TB_UNROLL(4)
        for (int i = 0; i < 4; i++) {
            energy += (int64_t)loaded[i].real * loaded[i].real;
            energy += (int64_t)loaded[i].imag * loaded[i].imag;
        }
    }
    return (uint64_t)energy;
}

static void pack_blocks(const tb_bin_t *bins, tb_pair_t *packed, blocks_t *blocks, int16_t *carpet) {
    for (int block = 0; block < TB_COMBS_BLOCKS; block++, bins += TB_COMBS_BLOCK_BINS) {
        uint64_t energy = 0;
        int32_t logs = 0;
        for (int part = 0; part < PARTS; part++) {
            const uint64_t of_part = part_energy(bins + part * TB_COMBS_CARPET_PART_BINS);
            energy += of_part;
            logs += tb_log2_wide_q8(of_part);
        }
        carpet[block] = (int16_t)(logs / PARTS >> TB_LOG2_EIGHTHS_SHIFT);
        blocks->energies[block] = (uint32_t)(energy >> TB_COMBS_ENERGY_SHIFT) + 1;
        blocks->shifts[block] =
            (uint8_t)(tb_positive_part(tb_bit_length(energy) - TB_COMBS_BLOCK_ENERGY_BITS + 1) / 2);
        pack_block(bins, blocks->shifts[block], packed + block * TB_COMBS_BLOCK_BINS);
    }
}

/* A voice's place in the tables, which hold the voices end to end. */
typedef struct {
    uint32_t index, first_point, points, count;
} voice_t;

static voice_t voice_at(uint32_t index, uint32_t sample_count) {
    voice_t voice = {.index = index, .points = tb_lines_points[index]};
    voice.count = voice.points * sample_count / TB_WINDOW_SAMPLES;
    while (index--) {
        voice.first_point += tb_lines_points[index];
    }
    return voice;
}

/* One block of each quarter, as tb_weighted_fft_q15 takes them in turn. */
TB_NO_INLINE static void scale_weights(const int16_t *gaussian, const int32_t multipliers[4],
                                       int16_t *weights) {
    const int32_t a = multipliers[0], b = multipliers[1], c = multipliers[2], d = multipliers[3];
    for (const int16_t *const end = gaussian + 4 * TB_COMBS_BLOCK_BINS; gaussian != end;
         gaussian += 32, weights += 32) {
        TB_UNROLL(4)
        for (int i = 0; i < 32; i += 8) {
            const tb_pair_t held[] = {tb_load_pair(gaussian + i), tb_load_pair(gaussian + i + 2),
                                      tb_load_pair(gaussian + i + 4), tb_load_pair(gaussian + i + 6)};
            TB_UNROLL(2)
            for (int j = 0; j < 4; j += 2) {
                tb_store_pair(weights + i + 2 * j, tb_pack(tb_smulwb(a, held[j]), tb_smulwt(b, held[j])));
                tb_store_pair(weights + i + 2 * j + 2,
                              tb_pack(tb_smulwb(c, held[j + 1]), tb_smulwt(d, held[j + 1])));
            }
        }
    }
}

static void plain_weights(const blocks_t *blocks, voice_t voice, int16_t *weights) {
    const uint32_t first = tb_combs_first_bins[voice.index] / TB_COMBS_BLOCK_BINS,
                   count = voice.points / TB_COMBS_BLOCK_BINS;
    const int16_t *peaks = tb_combs_peak_weights + voice.first_point / TB_COMBS_BLOCK_BINS;
    const uint8_t *shifts = blocks->shifts + first;
    uint64_t energy = 0;
    int32_t gain_bits = INT32_MAX;
    for (uint32_t block = 0; block < count; block++) {
        energy += (uint64_t)blocks->energies[first + block] * (uint32_t)(peaks[block] * peaks[block]);
        if (peaks[block]) {
            gain_bits = tb_smaller(gain_bits, 15 - tb_bit_length((uint64_t)peaks[block]) - shifts[block]);
        }
    }
    energy *= tb_first_radix(voice.points);
    gain_bits = tb_smaller(gain_bits, 16 - (tb_bit_length(energy + energy / 8) + 1) / 2);

    for (uint32_t step = 0; step < count / 4; step++) {
        int32_t multipliers[4];
        for (uint32_t quarter = 0; quarter < 4; quarter++) {
            const uint32_t block = quarter * count / 4 + step;
            const int32_t bits = tb_smaller(16 + gain_bits + shifts[block], 30);
            multipliers[quarter] = peaks[block] && bits >= 0 ? 1 << bits : 0;
        }
        const uint32_t at = 4 * TB_COMBS_BLOCK_BINS * step;
        scale_weights(tb_combs_weights + voice.first_point + at, multipliers, weights + at);
    }
}

static int32_t mean_of(const int16_t *envelope, uint32_t count) {
    return tb_sum_int16(envelope, count) / (int32_t)count;
}

TB_INLINE void add_to_probe_from(const int16_t *envelope, int step, tb_pair_t gains, uint8_t *probe) {
    for (const uint8_t *const end = probe + TB_TRACKING_PROBE_SAMPLES; probe != end;
         probe += 16, envelope += 16 * step) {
        TB_UNROLL(4)
        for (int first = 0; first < 16; first += 4) {
            const tb_quad_t so_far = tb_load_quad(probe + first);
            tb_pair_t held[4];
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                held[i] =
                    step == 2 ? tb_load_pair(envelope + 2 * (first + i)) : (tb_pair_t)envelope[first + i];
            }
            tb_quad_t added = 0;
            TB_UNROLL(4)
            for (int i = 0; i < 4; i++) {
                const int32_t weighed = tb_smuad(held[i], gains);
                added |= (step == 2 ? TB_SHIFT_TO_INDEX(weighed, 16, 8) : TB_SHIFT_TO_INDEX(weighed, 15, 8))
                         << 8 * i;
            }
            tb_store_quad(probe + first, tb_uqadd8(so_far, added));
        }
    }
}

TB_NO_INLINE static void add_to_probe(const int16_t *envelope, int32_t mean, uint32_t points,
                                      uint8_t *probe) {
    const int32_t gain_q15 = (TB_COMBS_PROBE_MEAN << 15) / tb_larger(mean, TB_COMBS_PROBE_MEAN + 1);
    if (points == TB_TRACKING_PROBE_SAMPLES) {
        add_to_probe_from(envelope, 1, tb_pack(gain_q15, gain_q15), probe);
    } else {
        add_to_probe_from(envelope, 2, tb_pack(gain_q15, gain_q15), probe);
    }
}

/* `blocks` is NULL for whitened bins. `warp` and `probe` may be NULL too. */
static void find_lines(memory_t *memory, const blocks_t *blocks, uint32_t sample_count, const tb_warp_t *warp,
                       uint8_t *probe, tb_floors_t *floors) {
    for (uint32_t index = 0; index < TB_LINES_VOICES; index++) {
        const voice_t voice = voice_at(index, sample_count);
        const uint32_t bins = voice.points / 2, block_count = bins / TB_LINES_ENVELOPE_FLOOR_BINS;
        if (blocks) {
            plain_weights(blocks, voice, memory->weights);
        }
        const int16_t *weights = blocks ? memory->weights : tb_combs_weights + voice.first_point;
        int16_t *envelope = tb_weighted_envelope(memory->bins + tb_combs_first_bins[index], weights,
                                                 voice.points, memory->scratch);
        uint32_t *spare = memory->scratch + bins;
        if (warp) {
            tb_undo_warp(envelope, voice.points, voice.count, warp, (int16_t *)spare);
            envelope = (int16_t *)spare, spare = memory->scratch;
        }
        const int32_t mean = mean_of(envelope, voice.count);
        if (probe) {
            add_to_probe(envelope, mean, voice.points, probe);
        }
        int8_t *lines = (blocks ? memory->plain_lines : memory->white_lines) + voice.first_point / 2;
        uint8_t *means = floors->means[index];
        tb_centred_log_power_q15(envelope, mean, voice.points, voice.count, spare, (uint8_t *)lines);
        tb_subtract_floor(lines, block_count, TB_LINES_ENVELOPE_FLOOR_BINS, means);
        memset(means + block_count, means[block_count - 1], TB_LINES_BLOCKS - block_count);
        const int32_t total_log =
            tb_log2_q8((uint32_t)tb_larger(mean, 1) * voice.count) >> (TB_LOG2_EIGHTHS_SHIFT - 1);
        floors->depth_offsets[index] = (int16_t)(16 * (tb_stage_count(bins) + 2) - total_log);
    }
}

/* Raises both probes as `track_speed` does, for the FFT. */
static void make_probes(memory_t *memory, const uint8_t *envelope_probe) {
    tb_weighted_fft_q15(memory->bins, tb_combs_raw_weights, TB_TRACKING_PROBE_SAMPLES, memory->scratch);
    TB_UNROLL(8)
    for (int i = 0; i < TB_TRACKING_PROBE_SAMPLES; i++) {
        const int32_t summed = envelope_probe[i], raw = (int32_t)memory->scratch[i];
        memory->probes[0][i] = (int16_t)(summed << TB_TRACKING_ENVELOPE_PROBE_SHIFT);
        memory->probes[1][i] = (int16_t)((raw >> 17) + TB_TRACKING_RAW_PROBE_OFFSET);
    }
}

/* Gives every voice a whole row, in the memory of the bins, which are spent. */
static void spread_lines(const int8_t *lines, const int16_t *carpet, tb_envelope_lines_t *rows,
                         tb_floors_t *floors) {
    for (int voice = 0; voice < TB_LINES_VOICES; lines += tb_lines_points[voice++] / 2) {
        uint32_t bins = tb_lines_points[voice] / 2;
        if (!tb_voice_is_live(carpet, voice)) {
            bins = 0;
            memset(floors->means[voice], 0, sizeof floors->means[voice]);
            floors->depth_offsets[voice] = INT8_MIN;
        }
        memcpy(rows[voice], lines, bins);
        memset(rows[voice] + bins, 0, sizeof rows[voice] - bins);
    }
}

void tb_analyse_voices(tb_bin_t *bins, uint32_t sample_count, tb_view_scratch_t *scratch,
                       tb_analysis_t *analysis) {
    memory_t *memory = (memory_t *)bins;
    blocks_t blocks;
    pack_blocks(bins, memory->bins, &blocks, analysis->carpet);

    /* No room is left to keep the envelopes. So they are taken as steady, and made again where they are not.
     */
    memset(scratch->envelope_probe, 0, sizeof scratch->envelope_probe);
    find_lines(memory, &blocks, sample_count, NULL, scratch->envelope_probe, &analysis->floors[TB_PLAIN]);
    make_probes(memory, scratch->envelope_probe);
    tb_tracking_t tracking;
    tb_track_speed(memory->probes, sample_count * TB_TRACKING_PROBE_SAMPLES / TB_WINDOW_SAMPLES,
                   memory->scratch, scratch->raw, &tracking);
    const tb_warp_t *warp = tracking.is_tracked ? &tracking.warp : NULL;
    if (warp) {
        find_lines(memory, &blocks, sample_count, warp, NULL, &analysis->floors[TB_PLAIN]);
    }
    tb_whiten_pairs(memory->bins, TB_SPECTRUM_BINS);
    find_lines(memory, NULL, sample_count, warp, NULL, &analysis->floors[TB_WHITE]);

    tb_comb_spectra_t *spectra = (tb_comb_spectra_t *)bins;
    _Static_assert(sizeof spectra->lines <= sizeof memory->bins, "the rows overwrite no lines");
    spread_lines(memory->white_lines, analysis->carpet, spectra->lines[TB_WHITE],
                 &analysis->floors[TB_WHITE]);
    spread_lines(memory->plain_lines, analysis->carpet, spectra->lines[TB_PLAIN],
                 &analysis->floors[TB_PLAIN]);
    analysis->is_tracked = tracking.is_tracked, analysis->smeared = tracking.smeared,
    analysis->unsteady = tracking.unsteady;
}

#endif
