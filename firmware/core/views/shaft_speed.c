/* Finds the true shaft speed near the typed one. Twin of views/shaft_speed.py. */
#include "dsp/in_order.h"

#include "views/view.h"

#ifdef TB_LINES_VOICES

#include "views/floor.h"

enum {
    CANDIDATES = 2 * TB_SPEED_SEARCH_STEPS + 1,
    /* A fault's comb is also tried at the speeds to which a candidate may slip. */
    SLIPPED_CANDIDATES = CANDIDATES + 2 * TB_SPEED_SLIP_STEPS,
};

typedef struct {
    int32_t scores[SLIPPED_CANDIDATES];
    uint8_t raw[sizeof(tb_raw_lines_t)];
    uint8_t envelope[TB_LINES_ENVELOPE_BINS + TB_LINES_END_BINS];
} search_t;

_Static_assert(sizeof(search_t) <= sizeof(uint32_t) * 2048, "the search fits the scratch");

static void measure_heights(const tb_raw_lines_t raw, const tb_envelope_lines_t highest, search_t *search) {
    for (uint32_t bin = 0; bin < sizeof search->raw; bin += 4) {
        tb_store_quad(search->raw + bin,
                      tb_heights(tb_load_quad(raw + bin), TB_SPEED_RAW_THRESHOLD, TB_SPEED_LINE_CAP));
    }
    for (uint32_t bin = 0; bin < sizeof search->envelope; bin += 4) {
        tb_store_quad(search->envelope + bin, tb_heights(tb_load_quad(highest + bin),
                                                         TB_SPEED_ENVELOPE_THRESHOLD, TB_SPEED_LINE_CAP));
    }
}

/* The weighted heights at the harmonics of one rate. Past `bins` there are none. */
TB_INLINE int32_t comb(const uint8_t *heights, uint32_t bins, uint32_t rate_q16, const uint8_t *weights,
                       uint32_t harmonics) {
    int32_t sum = 0;
    uint32_t rounded_q16 = 1 << 15;
    TB_UNROLL(16)
    for (uint32_t harmonic = 0; harmonic < harmonics; harmonic++) {
        rounded_q16 += rate_q16;
        if (rounded_q16 >= bins << 16) {
            break;
        }
        sum += heights[rounded_q16 >> 16] * weights[harmonic];
    }
    return sum;
}

static uint32_t stepped(uint32_t typed, int32_t steps) {
    return typed + (uint32_t)steps * (typed / TB_SPEED_STEPS_PER_UNIT);
}

static void score_faults(const tb_machine_t *machine, int32_t typed_q16, search_t *search) {
    memset(search->scores, 0, sizeof search->scores);
    for (int family = TB_KIND_OUTER; family < TB_KIND_CAGE; family++) {
        const uint32_t strike_q16 = (uint32_t)tb_strike_bins_q16(machine, family, typed_q16);
        for (int32_t index = 0; index < SLIPPED_CANDIDATES; index++) {
            const uint32_t rate_q16 = stepped(strike_q16, index - SLIPPED_CANDIDATES / 2);
            const int32_t score = comb(search->envelope, TB_LINES_ENVELOPE_BINS, rate_q16,
                                       tb_speed_fault_weights, sizeof tb_speed_fault_weights);
            search->scores[index] = tb_larger(search->scores[index], score);
        }
    }
}

/* Leaves each candidate the best score within its slip, less that slip's cost. Every slip is a sum of
 * hops of 1, 2, 4... steps, so a few passes do the work of a wide window. */
static void allow_slip(int32_t *scores) {
    for (int32_t reach = 0; reach < TB_SPEED_SLIP_STEPS;) {
        const int32_t hop = tb_smaller(reach + 1, TB_SPEED_SLIP_STEPS - reach);
        reach += hop;
        for (int32_t *at = scores; at != scores + SLIPPED_CANDIDATES - 2 * reach; at++) {
            *at = tb_larger(at[hop], tb_larger(at[0], at[2 * hop]) - TB_SPEED_SLIP_STEP_COST * hop);
        }
    }
}

static void score_shaft(int32_t typed_q16, search_t *search) {
    for (int32_t steps = -TB_SPEED_SEARCH_STEPS; steps <= TB_SPEED_SEARCH_STEPS; steps++) {
        const uint32_t rate_q16 = stepped((uint32_t)typed_q16, steps);
        search->scores[steps + TB_SPEED_SEARCH_STEPS] +=
            comb(search->raw, TB_LINES_RAW_BINS, rate_q16, tb_speed_raw_weights,
                 sizeof tb_speed_raw_weights) +
            comb(search->envelope, TB_LINES_ENVELOPE_BINS, rate_q16, tb_speed_envelope_weights,
                 sizeof tb_speed_envelope_weights) -
            TB_SPEED_TYPED_STEP_COST * tb_smaller(tb_larger(steps, -steps), TB_SPEED_TYPED_TRUST_STEPS);
    }
}

/* A line is several steps wide, so the best score is often a plateau. */
static int32_t middle_of_best(const int32_t *scores) {
    int32_t first = 0;
    for (int32_t index = 1; index < CANDIDATES; index++) {
        first = scores[index] > scores[first] ? index : first;
    }
    int32_t end = first;
    while (end < CANDIDATES && scores[end] == scores[first]) {
        end++;
    }
    return (first + end) / 2;
}

uint32_t tb_find_speed_millirpm(const tb_raw_lines_t raw, const tb_envelope_lines_t highest,
                                const tb_machine_t *machine, uint32_t *scratch) {
    search_t *search = (search_t *)scratch;
    const int32_t typed_q16 = tb_shaft_bins_q16(machine->speed_millirpm);
    measure_heights(raw, highest, search);
    score_faults(machine, typed_q16, search);
    allow_slip(search->scores);
    score_shaft(typed_q16, search);
    return stepped(machine->speed_millirpm, middle_of_best(search->scores) - TB_SPEED_SEARCH_STEPS);
}

static bool has_line(const int8_t *lines, int32_t last_bin, int32_t position_q16, int32_t height) {
    return lines[tb_nearest_bin(position_q16 - TB_SPEED_CONFIRMING_REACH_Q16, last_bin)] >= height ||
           lines[tb_nearest_bin(position_q16 + TB_SPEED_CONFIRMING_REACH_Q16, last_bin)] >= height;
}

bool tb_has_own_lines(const tb_raw_lines_t raw, const tb_envelope_lines_t highest, uint32_t shaft_millirpm) {
    int lines = 0;
    for (int32_t harmonic = 1; harmonic <= TB_SPEED_CONFIRMING_HARMONICS; harmonic++) {
        const int32_t position_q16 = harmonic * tb_shaft_bins_q16(shaft_millirpm);
        lines += has_line(raw, TB_LINES_RAW_BINS, position_q16, TB_SPEED_CONFIRMING_RAW_LINE) +
                 has_line(highest, TB_LINES_ENVELOPE_BINS, position_q16, TB_SPEED_CONFIRMING_ENVELOPE_LINE);
        if (!lines) {
            return false;
        }
    }
    return lines >= TB_SPEED_CONFIRMING_LINES;
}

uint32_t tb_measured_millirpm(uint32_t found_millirpm, uint32_t typed_millirpm, bool is_confirmed) {
    const bool is_inside = found_millirpm >= stepped(typed_millirpm, -TB_SPEED_INSIDE_STEPS) &&
                           found_millirpm <= stepped(typed_millirpm, TB_SPEED_INSIDE_STEPS);
    return is_confirmed && is_inside ? found_millirpm : 0;
}

#endif
