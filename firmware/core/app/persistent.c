#include "app/persistent.h"

#include <string.h>

#include "app/acquisition.h"
#include "app/sections.h"
#include "app/store.h"
#include "board.h"
#include "decision/baseline.h"
#include "decision/decision.h"
#include "link/crc32.h"

tb_persistent_t tb_persistent TB_SECOND_RAM;

/* In RAM, since an alarm that came and went would wear out the flash. Not static, so that the tests can keep
 * it through a simulated reset. */
struct {
    tb_alarm_t alarm;
    uint32_t crc;
} tb_alarm_backup TB_NOINIT;

static const tb_record_t settings_record = {
    .kind = TB_RECORD_SETTINGS, .version = TB_SETTINGS_VERSION, .bytes = sizeof(tb_settings_t)};

bool tb_settings_valid(const tb_settings_t *settings) {
    return settings->sensor < TB_SENSOR_COUNT && settings->axis < TB_AXIS_COUNT &&
           settings->machine_class <= TB_LAST_MACHINE_CLASS && settings->sensitivity_uv_per_g > 0 &&
           memchr(tb_ranges_g, settings->range_g, sizeof tb_ranges_g);
}

/* A baseline is valid for one model, bearing and sensor, so its record carries their checksum. The checksum
 * leaves out the speed, since a baseline has a range for each speed, and the settings that leave the signal
 * in g as it is. */
static tb_record_t baseline_record_of(uint32_t model_crc) {
    tb_settings_t learned_with = tb_persistent.settings;
    learned_with.machine.speed_millirpm = 0;
    learned_with.tachometer_pulses = 0;
    learned_with.range_g = 0;
    learned_with.machine_class = 0;
    return (tb_record_t){
        .kind = TB_RECORD_BASELINE,
        .version = TB_STATE_VERSION,
        .bytes = sizeof(tb_baseline_t),
        .context_crc = tb_crc32(model_crc, &learned_with, sizeof learned_with),
    };
}

static tb_record_t baseline_record(void) {
    return baseline_record_of(tb_baseline_model_crcs[0]);
}

static uint32_t alarm_backup_crc(void) {
    return tb_crc32(baseline_record().context_crc, &tb_alarm_backup.alarm, sizeof tb_alarm_backup.alarm);
}

void tb_persistent_back_up_alarm(void) {
    tb_alarm_backup.alarm = tb_persistent.state.alarm;
    tb_alarm_backup.crc = alarm_backup_crc();
}

/* Only after a reset that nobody asked for: whoever cuts the power, presses reset or flashes the board means
 * to start afresh. */
static void recover_alarm(void) {
    uint8_t cause = tb_board_last_reset().cause;
    bool failed = cause == TB_RESET_CAUSE_WATCHDOG || cause == TB_RESET_CAUSE_FAULT;
    if (failed && tb_alarm_backup.crc == alarm_backup_crc()) {
        tb_persistent.state.alarm = tb_alarm_backup.alarm;
    }
    tb_persistent_back_up_alarm();
}

/* Where this model has no baseline of its own, it takes over that of a model which it replaces. */
static void load_baseline(void) {
    tb_relearn(&tb_persistent.state);
    for (size_t index = 0; index < sizeof tb_baseline_model_crcs / sizeof *tb_baseline_model_crcs; index++) {
        tb_record_t record = baseline_record_of(tb_baseline_model_crcs[index]);
        const void *stored = tb_store_find(&record);
        if (stored) {
            memcpy(&tb_persistent.state.baseline, stored, sizeof tb_persistent.state.baseline);
            if (index > 0) {
                tb_forget_leads(&tb_persistent.state.baseline);
            }
            return;
        }
    }
}

/* Contents that are stored already cost no write. A full sector is compacted, and the write tried again. */
static bool save(const tb_record_t *record, const void *contents) {
    const void *stored = tb_store_find(record);
    if ((stored && memcmp(stored, contents, record->bytes) == 0) || tb_store_append(record, contents)) {
        return true;
    }
    tb_acquisition_stop(); /* An erase stalls sampling, and no window may span that gap. */
    bool saved = tb_store_compact() && tb_store_append(record, contents);
    tb_persistent.flash_failures += !saved;
    return saved;
}

void tb_persistent_load(void) {
    tb_store_open();
    const tb_settings_t *stored = tb_store_find(&settings_record);
    const void *settings = stored && tb_settings_valid(stored) ? (const void *)stored : tb_default_settings;
    memcpy(&tb_persistent.settings, settings, sizeof tb_persistent.settings);
    load_baseline();
    recover_alarm();
}

bool tb_persistent_configure(const tb_settings_t *settings) {
    if (memcmp(settings, &tb_persistent.settings, sizeof *settings) == 0) {
        return true;
    }
    if (!save(&settings_record, settings)) {
        return false;
    }
    uint32_t old_context_crc = baseline_record().context_crc;
    tb_persistent.settings = *settings;
    if (baseline_record().context_crc != old_context_crc) {
        load_baseline();
        tb_persistent_back_up_alarm();
    }
    tb_acquisition_stop(); /* It starts again with the new settings. */
    return true;
}

bool tb_persistent_save_baseline(void) {
    tb_record_t record = baseline_record();
    return save(&record, &tb_persistent.state.baseline);
}

bool tb_persistent_relearn(void) {
    tb_relearn(&tb_persistent.state);
    tb_persistent_back_up_alarm();
    return tb_persistent_save_baseline();
}
