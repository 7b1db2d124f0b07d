/* The lowest and the highest of a block of samples. */
#ifndef TB_EXTREMES_H
#define TB_EXTREMES_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int16_t lowest, highest;
} tb_extremes_t;

/* `count` is 1 or more. */
tb_extremes_t tb_find_extremes(const int16_t *samples, size_t count);

#endif
