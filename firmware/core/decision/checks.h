/* Whether a window shows a running machine through a working sensor. */
#ifndef TB_DECISION_CHECKS_H
#define TB_DECISION_CHECKS_H

#include "decision/profile.h"
#include "decision/rules.h"
#include "decision/state.h"
#include "machine.h"

/* The TB_REASON_ why the network's answer cannot stand. `margin` is this window's fault margin. */
uint8_t tb_objection(const tb_rules_t *rules, const tb_observation_t *seen, const tb_machine_t *machine,
                     const tb_speed_range_t *known, int32_t margin);

uint8_t tb_verdict_for(uint8_t reason);

#endif
