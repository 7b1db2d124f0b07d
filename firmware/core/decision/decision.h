/* From logits and a look at the signal to a verdict. This folder is the twin of tinybearing.decision, whose
 * files of the same names give the reasons. Its structs are generated, in tb_decision_constants.h. */
#ifndef TB_DECISION_H
#define TB_DECISION_H

#include "decision/measuring.h"
#include "machine.h"

/* The exported model's. */
extern const tb_rules_t tb_rules;

void tb_decide(const tb_rules_t *rules, const tb_observation_t *seen, const tb_machine_t *machine,
               tb_state_t *state, tb_decision_t *decision);

/* Forgets the baseline, the average and the alarm. Also makes a fresh state. */
void tb_relearn(tb_state_t *state);

static inline bool tb_is_fault(const tb_rules_t *rules, uint8_t verdict) {
    return verdict == TB_VERDICT_UNKNOWN || (verdict < TB_MAX_LABELS && tb_is_fault_label(rules, verdict));
}

#endif
