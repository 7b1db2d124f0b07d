/* Judges a window, live or replayed, and sends the host its features and its result. */
#ifndef TB_WINDOW_REPORT_H
#define TB_WINDOW_REPORT_H

#include "tb_protocol.h"
#include "tinybearing.h"

/* What the host matches a window's frames by: the sequence number of its own request for a replayed window,
 * and the window's number for a live one. The other field is 0. */
typedef struct {
    uint16_t sequence;
    uint32_t window;
} tb_report_address_t;

/* Sends bytes `from` to `to` of a region, in as many chunks as they need. */
void tb_report_region(const tb_report_address_t *address, uint8_t region, const void *bytes, size_t from,
                      size_t to);

/* With a NULL `address` it only judges, and sends nothing. */
void tb_judge_and_report(const tb_window_t *window, tb_machine_t machine, tb_state_t *state,
                         const tb_report_address_t *address, tb_judgement_t *judgement);

#endif
