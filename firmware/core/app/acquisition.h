/* Runs the sensor, and assembles its samples into one window after another. */
#ifndef TB_ACQUISITION_H
#define TB_ACQUISITION_H

#include <stdbool.h>

#include "tb_protocol.h"
#include "views/view.h"
#include "window.h"

/* RAM holds one window of samples, so a replay stops acquisition and then uses this buffer itself. */
extern int16_t tb_window_samples[TB_WINDOW_SAMPLES];

typedef struct {
    uint32_t number; /* Rises with every window that is begun, whether or not it is finished. */
    tb_window_t window;
    bool complete;
} tb_live_window_t;

/* Starts the sensor if it is stopped, adds the samples that have arrived, and returns the window so far. The
 * call after a complete window begins the next. While the sensor gives no samples, a short flat window is
 * completed every second, which the decision calls a sensor fault. */
const tb_live_window_t *tb_acquisition_step(const tb_settings_t *settings);

/* Stops the sensor and drops the unfinished window. */
void tb_acquisition_stop(void);

bool tb_acquisition_sensor_missing(void);

#endif
