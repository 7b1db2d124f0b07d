/* What the views of fault orders share. Twin of views/lines.py and views/shaft_speed.py. */
#ifndef TB_VIEWS_LINES_H
#define TB_VIEWS_LINES_H

#include <stdbool.h>
#include <stdint.h>

#include "dsp/spectrum.h"
#include "machine.h"
#include "tb_signs.h"

/* Zeros follow a spectrum's last bin, and stand for everything past its end. */
#define TB_LINES_END_BINS 4
#define TB_LINES_BLOCKS (TB_LINES_ENVELOPE_BINS / TB_LINES_ENVELOPE_FLOOR_BINS)

/* Spectra as lines over their own floor, in eighths of an octave of power. */
typedef int8_t tb_raw_lines_t[TB_LINES_RAW_BINS + TB_LINES_END_BINS];
typedef int8_t tb_envelope_lines_t[TB_LINES_ENVELOPE_BINS + TB_LINES_END_BINS];

/* A shaft speed in bins, and how often a turn a TB_KIND_ of defect strikes. */
int32_t tb_shaft_bins_q16(uint32_t speed_millirpm);
int64_t tb_strike_order_q16(const tb_machine_t *machine, int kind);

static inline int64_t tb_strike_bins_q16(const tb_machine_t *machine, int kind, int32_t shaft_q16) {
    return tb_strike_order_q16(machine, kind) * shaft_q16 >> 16;
}

bool tb_can_resolve_speed(const tb_machine_t *machine, uint32_t sample_count);
bool tb_can_resolve(const tb_machine_t *machine, uint32_t sample_count);

/* Each bin's highest line among `count` rows of tb_envelope_lines_t, a multiple of the voices. */
void tb_highest_lines(const int8_t *spectra, uint32_t count, tb_envelope_lines_t highest);

/* For a machine that the window can resolve, or one with no orders. `scratch` holds 2,048 words. */
uint32_t tb_find_speed_millirpm(const tb_raw_lines_t raw, const tb_envelope_lines_t highest,
                                const tb_machine_t *machine, uint32_t *scratch);
uint32_t tb_measured_millirpm(uint32_t found_millirpm, uint32_t typed_millirpm, bool is_confirmed);
bool tb_has_own_lines(const tb_raw_lines_t raw, const tb_envelope_lines_t highest, uint32_t shaft_millirpm);

static inline int32_t tb_nearest_bin(int32_t position_q16, int32_t last_bin) {
    const int32_t bin = (position_q16 + (1 << 15)) >> 16;
    return bin < 0 ? 0 : bin > last_bin ? last_bin : bin;
}

#endif
