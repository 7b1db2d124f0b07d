/* DMA streams. Their buffers must lie in SRAM: DMA cannot reach CCM, which holds the stack where there is
 * one. */
#ifndef TB_DMA_H
#define TB_DMA_H

#include <stdbool.h>
#include <stddef.h>

#include "stm32f4/registers.h"

#define TB_DMA_TO_PERIPHERAL FIELD(DMA_S0CR_DIR, 1)
#define TB_DMA_HALFWORDS (FIELD(DMA_S0CR_PSIZE, 1) | FIELD(DMA_S0CR_MSIZE, 1))
#define TB_DMA_HIGHEST_PRIORITY FIELD(DMA_S0CR_PL, 3)

/* The chip wires each peripheral to fixed streams and channels: RM0090's request mapping tables. */
typedef struct {
    dma_t *controller;
    uint8_t stream, channel;
    volatile uint32_t *data_register;
} tb_dma_route_t;

/* Stops whatever the stream was doing, then moves `count` items. `options` are bits of the stream's CR. */
void tb_dma_start(const tb_dma_route_t *route, uint32_t options, const volatile void *memory, size_t count);

/* Also clears the stream's interrupt flags. */
void tb_dma_stop(const tb_dma_route_t *route);

bool tb_dma_running(const tb_dma_route_t *route);

/* The index that a circular stream over `length` items will write next. */
size_t tb_dma_position(const tb_dma_route_t *route, size_t length);

#endif
