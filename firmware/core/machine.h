/* What is known of the monitored machine. Zero means not known. */
#ifndef TB_MACHINE_H
#define TB_MACHINE_H

#include <stdbool.h>
#include <stdint.h>

/* The orders are multiples of shaft speed. BSF is the ball's own spin, so a ball defect strikes at twice it.
 */
typedef struct {
    uint32_t speed_millirpm;
    uint32_t bpfo_q16;
    uint32_t bpfi_q16;
    uint32_t bsf_q16;
    uint32_t ftf_q16;
} tb_machine_t;

static inline bool tb_has_orders(const tb_machine_t *machine) {
    return machine->bpfo_q16 && machine->bpfi_q16 && machine->bsf_q16 && machine->ftf_q16;
}

#endif
