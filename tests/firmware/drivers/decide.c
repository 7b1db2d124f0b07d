/* Reads rules and a state, then machines and observations. Writes each decision and the state after it. */
#include <stdio.h>

#include "decision/decision.h"

extern const tb_rules_t every_rules[];

int main(void) {
    int32_t index;
    tb_state_t state;
    if (!fread(&index, sizeof index, 1, stdin) || !fread(&state, sizeof state, 1, stdin)) {
        return 1;
    }
    tb_machine_t machine;
    tb_observation_t seen;
    while (fread(&machine, sizeof machine, 1, stdin) && fread(&seen, sizeof seen, 1, stdin)) {
        tb_decision_t decision;
        tb_decide(&every_rules[index], &seen, &machine, &state, &decision);
        fwrite(&decision, sizeof decision, 1, stdout);
        fwrite(&state, sizeof state, 1, stdout);
    }
    return 0;
}
