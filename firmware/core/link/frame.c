#include "link/frame.h"

#include <string.h>

#include "board.h"
#include "link/crc32.h"

#define HEADER_BYTES 4
#define CHECKSUM_BYTES 4
#define FULL_BLOCK 0xFF /* the COBS code of a block that no zero follows */

static void append_byte(tb_frame_reader_t *reader, uint8_t byte) {
    if (reader->count < sizeof reader->bytes) {
        reader->bytes[reader->count++] = byte;
    } else {
        reader->overflowed = true;
    }
}

static bool parse_frame(const tb_frame_reader_t *reader, tb_frame_t *frame) {
    if (reader->overflowed || reader->block_bytes_left || reader->count < HEADER_BYTES + CHECKSUM_BYTES) {
        return false;
    }
    const uint8_t *bytes = reader->bytes;
    size_t body_bytes = reader->count - CHECKSUM_BYTES;
    uint32_t checksum;
    memcpy(&checksum, bytes + body_bytes, sizeof checksum);
    *frame = (tb_frame_t){
        .version = bytes[0],
        .type = bytes[1],
        .sequence = (uint16_t)(bytes[2] | bytes[3] << 8),
        .payload = bytes + HEADER_BYTES,
        .payload_bytes = body_bytes - HEADER_BYTES,
    };
    return checksum == tb_crc32(0, bytes, body_bytes);
}

tb_frame_progress_t tb_frame_read(tb_frame_reader_t *reader, uint8_t byte, tb_frame_t *frame) {
    if (byte == 0) {
        if (!reader->started) {
            return TB_FRAME_INCOMPLETE;
        }
        bool valid = parse_frame(reader, frame);
        memset(reader, 0, offsetof(tb_frame_reader_t, bytes));
        return valid ? TB_FRAME_READY : TB_FRAME_CORRUPT;
    }
    reader->started = true;
    if (reader->block_bytes_left) {
        append_byte(reader, byte);
        reader->block_bytes_left--;
    } else {
        if (reader->zero_follows) {
            append_byte(reader, 0);
        }
        reader->zero_follows = byte != FULL_BLOCK;
        reader->block_bytes_left = (uint8_t)(byte - 1);
    }
    return TB_FRAME_INCOMPLETE;
}

/* One COBS block on its way out: the code, which is its length, then the bytes. */
typedef struct {
    uint8_t block[FULL_BLOCK];
    uint8_t length;
    uint32_t crc;
} writer_t;

static void end_block(writer_t *writer) {
    writer->block[0] = writer->length;
    tb_board_serial_write(writer->block, writer->length);
    writer->length = 1;
}

static void encode(writer_t *writer, const void *bytes, size_t count) {
    const uint8_t *next = bytes;
    writer->crc = tb_crc32(writer->crc, bytes, count);
    for (size_t i = 0; i < count; i++) {
        if (writer->length == FULL_BLOCK) {
            end_block(writer);
        }
        if (next[i]) {
            writer->block[writer->length++] = next[i];
        } else {
            end_block(writer);
        }
    }
}

void tb_frame_send(uint8_t type, uint16_t sequence, const void *fields, size_t field_bytes, const void *data,
                   size_t data_bytes) {
    static const uint8_t delimiter = 0;
    const uint8_t header[HEADER_BYTES] = {TB_PROTOCOL_VERSION, type, (uint8_t)sequence,
                                          (uint8_t)(sequence >> 8)};
    writer_t writer = {.length = 1};
    tb_board_serial_write(&delimiter, 1);
    encode(&writer, header, sizeof header);
    encode(&writer, fields, field_bytes);
    encode(&writer, data, data_bytes);
    uint32_t checksum = writer.crc;
    encode(&writer, &checksum, sizeof checksum);
    end_block(&writer);
    tb_board_serial_write(&delimiter, 1);
}
