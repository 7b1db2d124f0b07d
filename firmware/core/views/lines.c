#include "views/view.h"

#ifdef TB_LINES_VOICES

#include "dsp/quads.h"

int32_t tb_shaft_bins_q16(uint32_t speed_millirpm) {
    return (int32_t)((uint64_t)speed_millirpm * TB_LINES_BINS_PER_MILLIRPM_Q32 >> 16);
}

int64_t tb_strike_order_q16(const tb_machine_t *machine, int kind) {
    const int64_t orders_q16[] = {machine->bpfo_q16, machine->bpfi_q16, 2 * (int64_t)machine->bsf_q16,
                                  machine->ftf_q16};
    return orders_q16[kind];
}

bool tb_can_resolve_speed(const tb_machine_t *machine, uint32_t sample_count) {
    return sample_count >= TB_LINES_MIN_SAMPLES && machine->speed_millirpm >= TB_LINES_MIN_SPEED_MILLIRPM &&
           machine->speed_millirpm <= TB_LINES_MAX_SPEED_MILLIRPM;
}

bool tb_can_resolve(const tb_machine_t *machine, uint32_t sample_count) {
    if (!tb_has_orders(machine) || !tb_can_resolve_speed(machine, sample_count)) {
        return false;
    }
    for (int kind = TB_KIND_OUTER; kind <= TB_KIND_CAGE; kind++) {
        const int64_t bin =
            tb_strike_bins_q16(machine, kind, tb_shaft_bins_q16(machine->speed_millirpm)) >> 16;
        if (bin >= TB_LINES_HIGHEST_STRIKE_BIN || (kind < TB_KIND_BALL && bin < TB_LINES_LOWEST_RACE_BIN)) {
            return false;
        }
    }
    return true;
}

void tb_highest_lines(const int8_t *spectra, uint32_t count, tb_envelope_lines_t highest) {
    for (uint32_t bin = 0; bin < sizeof(tb_envelope_lines_t); bin += 4) {
        tb_quad_t top = tb_repeat_byte(128);
        for (uint32_t first = 0; first < count; first += TB_LINES_VOICES) {
            const int8_t *lines = spectra + first * sizeof(tb_envelope_lines_t) + bin;
            TB_UNROLL(8)
            for (uint32_t voice = 0; voice < TB_LINES_VOICES; voice++) {
                top = tb_max8(top, tb_load_quad(lines + voice * sizeof(tb_envelope_lines_t)));
            }
        }
        tb_store_quad(highest + bin, top);
    }
}

#endif
