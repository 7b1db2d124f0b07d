/* What is normal for this machine at each of its speeds, and how a window differs from that.
 * `known` is a complete speed range, or NULL where there is none. */
#ifndef TB_DECISION_BASELINE_H
#define TB_DECISION_BASELINE_H

#include "decision/measuring.h"

/* The range that holds this speed, else the least learned one that is not complete, else NULL. */
tb_speed_range_t *tb_speed_range(tb_baseline_t *baseline, uint32_t speed_millirpm);

tb_change_t tb_compare(const tb_rules_t *rules, const tb_speed_range_t *known, const tb_observation_t *seen);
int32_t tb_level_drop(const tb_speed_range_t *known, const tb_profile_t *profile);
void tb_discount(const tb_rules_t *rules, const tb_speed_range_t *known, int32_t least_lead, int32_t *scores);
void tb_learn(const tb_rules_t *rules, tb_speed_range_t *range, uint32_t speed_millirpm,
              const tb_observation_t *seen, const int32_t *scores);

/* Lets a baseline serve another model of the same window: it keeps all but the old network's usual leads. */
void tb_forget_leads(tb_baseline_t *baseline);

#endif
