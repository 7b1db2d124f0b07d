/* What is normal for this machine, at each of its speeds. A NULL `known` means no baseline. */
#ifndef TB_DECISION_BASELINE_H
#define TB_DECISION_BASELINE_H

#include "decision/profile.h"
#include "decision/rules.h"
#include "decision/state.h"

/* The top (+1) or bottom (-1) of a trait's usual scatter. */
int32_t tb_edge(const tb_speed_range_t *known, int trait, int side);

bool tb_is_near(uint32_t speed, uint32_t reference, uint32_t percent);

/* The range that holds this speed, else the least learned one that is not complete, else NULL. */
tb_speed_range_t *tb_speed_range(tb_baseline_t *baseline, uint32_t speed_millirpm);

void tb_learn(const tb_rules_t *rules, tb_speed_range_t *range, uint32_t speed_millirpm,
              const tb_observation_t *seen, const int32_t *scores);
void tb_discount(const tb_rules_t *rules, const tb_speed_range_t *known, int32_t doubt, int32_t *scores);
bool tb_has_changed(const tb_speed_range_t *known, const tb_profile_t *profile);
int32_t tb_level_drop(const tb_speed_range_t *known, const tb_profile_t *profile);

#endif
