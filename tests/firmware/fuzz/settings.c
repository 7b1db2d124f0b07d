/* The settings log on damaged flash. The input is edits in a row, each a kind, an offset and bytes. */
#include <assert.h>
#include <string.h>

#include "app/persistent.h"
#include "app/store.h"
#include "fake_board.h"

enum { OVERWRITE, APPEND, COMPACT, EDIT_KINDS };

static void edit(const uint8_t *head, const uint8_t *bytes, size_t count) {
    size_t offset = (head[1] | head[2] << 8) % (sizeof fake_flash - count);
    tb_store_open();
    if (head[0] % EDIT_KINDS == OVERWRITE) {
        memcpy((uint8_t *)fake_flash + offset, bytes, count);
    } else if (head[0] % EDIT_KINDS == APPEND) {
        /* A valid entry with any contents, which raw edits would never hit upon. */
        tb_store_append(&(tb_record_t){head[1] % TB_RECORD_KINDS, head[2], (uint16_t)count, 0}, bytes);
    } else {
        tb_store_compact();
    }
}

void fuzz_settings(const uint8_t *data, size_t size) {
    memset(fake_flash, 0xFF, sizeof fake_flash);
    tb_store_open();
    tb_store_compact();
    while (size >= 4) {
        size_t count = data[3] < size - 4 ? data[3] : size - 4;
        edit(data, data + 4, count);
        data += 4 + count;
        size -= 4 + count;
    }
    tb_persistent_load();
    assert(tb_settings_valid(&tb_persistent.settings));

    /* However it was left, the log takes new settings and gives them back. */
    tb_settings_t settings = tb_persistent.settings;
    settings.machine.speed_millirpm++;
    assert(tb_persistent_configure(&settings) && tb_persistent_relearn());
    tb_persistent_load();
    assert(memcmp(&settings, &tb_persistent.settings, sizeof settings) == 0 && fake_flash_misuses == 0);
}
