/* The diagnostic counters that the board sends with its greeting and with each result. */
#ifndef TB_COUNTERS_H
#define TB_COUNTERS_H

#include "tb_protocol.h"

/* Call it in every pass of the main loop, so that the uptime runs on when the board's milliseconds wrap. */
void tb_counters_update_uptime(void);

void tb_counters_add_bad_frame(void);

tb_counters_t tb_counters_read(void);

#endif
