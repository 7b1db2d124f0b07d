/* The memory of the `orders` view, and the steps that its files share. Twin of views/orders/. */
#ifndef TB_VIEWS_ORDERS_H
#define TB_VIEWS_ORDERS_H

#include "views/lines.h"

typedef struct {
    tb_envelope_lines_t lines[TB_LINES_VOICES];
    uint8_t block_means[TB_LINES_VOICES][TB_LINES_BLOCKS];
} tb_envelopes_t;

/* Whitening halves the bins, and all the rest fits into the room that it leaves. */
typedef struct {
    tb_raw_lines_t raw;
} tb_view_scratch_t;

void tb_find_raw_lines(const tb_bin_t *bins, tb_raw_lines_t raw);

/* `scratch` holds TB_LINES_MAX_POINTS words, and follows `white`, past whose end a band may read. */
void tb_find_envelope_lines(const uint32_t *white, uint32_t sample_count, uint32_t *scratch,
                            tb_envelopes_t *envelopes);

/* For a machine whose fault frequencies the window can resolve. */
void tb_order_map(const tb_envelopes_t *envelopes, const tb_machine_t *machine, uint32_t shaft_millirpm,
                  uint32_t sample_count, int8_t *values);

#endif
