/* Overall vibration levels: the twin of tinybearing.levels. */
#ifndef TB_LEVELS_H
#define TB_LEVELS_H

#include <stdint.h>

#include "dsp/spectrum.h"
#include "window.h"

void tb_measure_levels(const tb_window_t *window, const tb_spectrum_t *spectrum, tb_levels_t *levels);

/* The ISO 20816-3 zone, 'A' to 'D', for a TB_MACHINE_CLASS_; 0 with no class or no known unit. */
char tb_zone(const tb_levels_t *levels, uint8_t machine_class);

#endif
