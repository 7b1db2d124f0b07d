/* A sector is a header, then entries. An entry is a marker word, a tb_record_t, the contents padded to
 * whole words, and a CRC-32 of all that. A sector's header is written after the entries that were moved
 * into it, so the sector with the highest valid generation always holds the newest record of every kind. */
#include "app/store.h"

#include <string.h>

#include "board.h"
#include "link/crc32.h"

#define WORD_BYTES sizeof(uint32_t)
#define ERASED_WORD 0xFFFFFFFFu
#define SECTOR_MARKER 0x31534254u /* "TBS1" */
#define ENTRY_MARKER 0x31524254u  /* "TBR1" */
#define CONTENTS_OFFSET (WORD_BYTES + sizeof(tb_record_t))

_Static_assert(TB_BOARD_STORE_SECTORS == 2, "the log alternates between two sectors");

typedef struct {
    uint32_t marker;
    uint32_t generation;
    uint32_t crc;
} sector_header_t;

typedef struct {
    unsigned sector;
    uint32_t generation; /* 0: no sector is in use yet */
    size_t end;          /* the offset of the next entry to be written */
    const uint8_t *newest[TB_RECORD_KINDS];
} log_t;

static log_t active;
static uint32_t erases;

static uint32_t word_at(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, WORD_BYTES);
    return word;
}

static tb_record_t record_of(const uint8_t *entry) {
    tb_record_t record;
    memcpy(&record, entry + WORD_BYTES, sizeof record);
    return record;
}

static size_t entry_bytes(const tb_record_t *record) {
    return CONTENTS_OFFSET + (record->bytes + WORD_BYTES - 1) / WORD_BYTES * WORD_BYTES + WORD_BYTES;
}

static sector_header_t header_for(uint32_t generation) {
    sector_header_t header = {.marker = SECTOR_MARKER, .generation = generation};
    header.crc = tb_crc32(0, &header, offsetof(sector_header_t, crc));
    return header;
}

/* 0 unless the sector's header is valid. */
static uint32_t generation_of(unsigned sector) {
    const uint8_t *bytes = tb_board_store_sector(sector);
    sector_header_t expected = header_for(word_at(bytes + offsetof(sector_header_t, generation)));
    return memcmp(bytes, &expected, sizeof expected) == 0 ? expected.generation : 0;
}

/* The size of the entry that starts here, or 0 unless it is whole and its CRC is right. */
static size_t valid_entry_bytes(const uint8_t *entry, size_t available_bytes) {
    if (available_bytes < CONTENTS_OFFSET || word_at(entry) != ENTRY_MARKER) {
        return 0;
    }
    tb_record_t record = record_of(entry);
    size_t bytes = entry_bytes(&record);
    return bytes <= available_bytes &&
                   tb_crc32(0, entry, bytes - WORD_BYTES) == word_at(entry + bytes - WORD_BYTES)
               ? bytes
               : 0;
}

/* The length of an entry that a power cut interrupted cannot be trusted, so the search goes on past it a word
 * at a time. */
static void find_entries(log_t *log) {
    const uint8_t *sector = tb_board_store_sector(log->sector);
    size_t sector_bytes = tb_board_store_sector_bytes();
    size_t offset = log->end = sizeof(sector_header_t);
    while (offset < sector_bytes) {
        const uint8_t *entry = sector + offset;
        size_t bytes = valid_entry_bytes(entry, sector_bytes - offset);
        if (bytes && record_of(entry).kind < TB_RECORD_KINDS) {
            log->newest[record_of(entry).kind] = entry;
        }
        offset += bytes ? bytes : WORD_BYTES;
        if (word_at(entry) != ERASED_WORD) {
            log->end = offset;
        }
    }
}

void tb_store_open(void) {
    unsigned sector = generation_of(1) > generation_of(0);
    active = (log_t){.sector = sector, .generation = generation_of(sector)};
    if (active.generation) {
        find_entries(&active);
    }
}

const void *tb_store_find(const tb_record_t *record) {
    const uint8_t *entry = active.newest[record->kind];
    return entry && memcmp(entry + WORD_BYTES, record, sizeof *record) == 0 ? entry + CONTENTS_OFFSET : NULL;
}

/* Programs at `*offset` and moves it on, padding the last word, and reads each word back. */
static bool program(unsigned sector, size_t *offset, const void *bytes, size_t count) {
    for (size_t done = 0; done < count; done += WORD_BYTES) {
        uint32_t word = 0;
        memcpy(&word, (const uint8_t *)bytes + done, count - done < WORD_BYTES ? count - done : WORD_BYTES);
        size_t at = *offset;
        *offset += WORD_BYTES;
        if (!tb_board_store_program(sector, at, word) ||
            word_at(tb_board_store_sector(sector) + at) != word) {
            return false;
        }
    }
    return true;
}

static bool append_to(log_t *log, const tb_record_t *record, const void *contents) {
    static const uint32_t marker = ENTRY_MARKER;
    size_t bytes = entry_bytes(record);
    if (bytes > tb_board_store_sector_bytes() - log->end) {
        return false;
    }
    const uint8_t *entry = tb_board_store_sector(log->sector) + log->end;
    if (!program(log->sector, &log->end, &marker, WORD_BYTES) ||
        !program(log->sector, &log->end, record, sizeof *record) ||
        !program(log->sector, &log->end, contents, record->bytes)) {
        return false;
    }
    uint32_t crc = tb_crc32(0, entry, bytes - WORD_BYTES);
    if (!program(log->sector, &log->end, &crc, WORD_BYTES)) {
        return false;
    }
    log->newest[record->kind] = entry;
    return true;
}

bool tb_store_append(const tb_record_t *record, const void *contents) {
    return active.generation && append_to(&active, record, contents);
}

static bool is_blank(unsigned sector) {
    for (size_t offset = 0; offset < tb_board_store_sector_bytes(); offset += WORD_BYTES) {
        if (word_at(tb_board_store_sector(sector) + offset) != ERASED_WORD) {
            return false;
        }
    }
    return true;
}

bool tb_store_compact(void) {
    log_t next = {
        .sector = !active.sector, .generation = active.generation + 1, .end = sizeof(sector_header_t)};
    if (next.generation == 0) {
        return false;
    }
    if (!is_blank(next.sector)) {
        erases++;
        if (!tb_board_store_erase(next.sector) || !is_blank(next.sector)) {
            return false;
        }
    }
    for (unsigned kind = 0; kind < TB_RECORD_KINDS; kind++) {
        const uint8_t *entry = active.newest[kind];
        if (entry) {
            tb_record_t record = record_of(entry);
            if (!append_to(&next, &record, entry + CONTENTS_OFFSET)) {
                return false;
            }
        }
    }
    sector_header_t header = header_for(next.generation);
    size_t start = 0;
    if (!program(next.sector, &start, &header, sizeof header)) {
        return false;
    }
    active = next;
    return true;
}

uint32_t tb_store_erases(void) {
    return erases;
}
