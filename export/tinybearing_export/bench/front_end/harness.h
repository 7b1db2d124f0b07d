/* What both front ends offer to the benchmark: one window in, a network's input out. */
#ifndef TB_BENCH_HARNESS_H
#define TB_BENCH_HARNESS_H

#include "views/view.h"

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features);

#endif
