/* What the board says of its own condition. */
#ifndef TB_HEALTH_H
#define TB_HEALTH_H

#include "tb_protocol.h"

/* Keeps the uptime, which outlasts the board's wrapping milliseconds. Call it every step. */
void tb_health_tick(void);

void tb_health_count_bad_frame(void);

tb_counters_t tb_health_counters(void);

#endif
