/* Whether a window can be judged. */
#ifndef TB_DECISION_SCREENING_H
#define TB_DECISION_SCREENING_H

#include "decision/measuring.h"
#include "machine.h"

/* The TB_REASON_ why the network's answer cannot stand. `label` is its answer for this window alone, and
 * `is_clear` whether that is a developed fault. */
uint8_t tb_screen(const tb_rules_t *rules, const tb_observation_t *seen, const tb_machine_t *machine,
                  const tb_speed_range_t *known, tb_change_t change, int label, bool is_clear);

#endif
