/* An append-only log in two flash sectors. A power cut at any point leaves the old record or the new one. */
#ifndef TB_STORE_H
#define TB_STORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { TB_RECORD_SETTINGS, TB_RECORD_BASELINE, TB_RECORD_KINDS } tb_record_kind_t;

/* A record's header. `context_crc` is a checksum of whatever its contents are valid for, or 0. */
typedef struct {
    uint8_t kind;
    uint8_t version;
    uint16_t bytes;
    uint32_t context_crc;
} tb_record_t;

/* Reads the log. Call it before the others. */
void tb_store_open(void);

/* The contents of the newest record of this kind, if it matches `record` in every field; else NULL. */
const void *tb_store_find(const tb_record_t *record);

/* Appends to the sector in use. False if that is full, or a word does not read back as written. */
bool tb_store_append(const tb_record_t *record, const void *contents);

/* Erases the other sector, which may stall the chip, and moves the newest records there. */
bool tb_store_compact(void);

uint32_t tb_store_erases(void);

#endif
