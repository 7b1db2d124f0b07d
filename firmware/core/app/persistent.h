/* The settings and the live decision's state. The settings and the baseline persist in flash, and the alarm
 * in a part of RAM that a reset leaves alone. */
#ifndef TB_PERSISTENT_H
#define TB_PERSISTENT_H

#include <stdbool.h>

#include "decision/decision.h"
#include "tb_protocol.h"

typedef struct {
    tb_settings_t settings;
    tb_state_t state;
    uint32_t flash_failures;
} tb_persistent_t;

extern tb_persistent_t tb_persistent;

bool tb_settings_valid(const tb_settings_t *settings);

/* Restores the settings, and the baseline if it was learned with them and with this model.
 * After a hang or a processor fault, restores the alarm too. */
void tb_persistent_load(void);

/* Call it whenever the decision may have changed the alarm's state. */
void tb_persistent_back_up_alarm(void);

/* Each returns false if flash would not take the change. Settings that were not stored do not apply. */
bool tb_persistent_configure(const tb_settings_t *settings);
bool tb_persistent_save_baseline(void);
bool tb_persistent_relearn(void);

#endif
