/* Live monitoring: judges the sensor's windows, shows the verdict, and reports to a watching host. */
#ifndef TB_LIVE_H
#define TB_LIVE_H

#include <stdbool.h>

void tb_live_start(void);

/* `watched`: a host wants reports. Returns whether a window was judged. */
bool tb_live_step(bool watched);

/* The watching host gets the decision's state before the next result. */
void tb_live_send_state(void);

#endif
