/* Frames on the serial line: the twin of tinybearing.protocol.frames. */
#ifndef TB_FRAME_H
#define TB_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tb_protocol.h"

typedef struct {
    uint8_t version;
    uint8_t type;
    uint16_t sequence;
    const uint8_t *payload;
    size_t payload_bytes;
} tb_frame_t;

/* All zeros is a fresh reader. */
typedef struct {
    size_t count;
    uint8_t block_bytes_left; /* until the next COBS code */
    bool zero_follows;        /* the block stands for a zero, unless it is the frame's last */
    bool started;
    bool overflowed;
    uint8_t bytes[TB_FRAME_MAX_BYTES];
} tb_frame_reader_t;

typedef enum { TB_FRAME_INCOMPLETE, TB_FRAME_CORRUPT, TB_FRAME_READY } tb_frame_progress_t;

/* With TB_FRAME_READY, `frame` points into the reader until the next call. */
tb_frame_progress_t tb_frame_read(tb_frame_reader_t *reader, uint8_t byte, tb_frame_t *frame);

/* Sends a message's fixed fields, then its trailing data. Either may be empty. */
void tb_frame_send(uint8_t type, uint16_t sequence, const void *fields, size_t field_bytes, const void *data,
                   size_t data_bytes);

#endif
