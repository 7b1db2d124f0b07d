#include "stm32f4/dma.h"

#define STREAM_FLAGS 0x3Du /* The five interrupt flags of one stream. Four streams share a register. */

static dma_stream_t *stream_of(const tb_dma_route_t *route) {
    return &route->controller->S[route->stream];
}

void tb_dma_start(const tb_dma_route_t *route, uint32_t options, const volatile void *memory, size_t count) {
    dma_stream_t *stream = stream_of(route);
    tb_dma_stop(route);
    stream->PAR = (uintptr_t)route->data_register;
    stream->M0AR = (uintptr_t)memory;
    stream->NDTR = count;
    stream->CR = FIELD(DMA_S0CR_CHSEL, route->channel) | options;
    __DMB();
    stream->CR |= DMA_S0CR_EN;
}

void tb_dma_stop(const tb_dma_route_t *route) {
    static const uint8_t flag_shifts[] = {0, 6, 16, 22};
    stream_of(route)->CR &= ~(DMA_S0CR_EN | DMA_S0CR_TCIE);
    while (tb_dma_running(route)) {
    }
    volatile uint32_t *clear = route->stream < 4 ? &route->controller->LIFCR : &route->controller->HIFCR;
    *clear = STREAM_FLAGS << flag_shifts[route->stream % 4];
}

bool tb_dma_running(const tb_dma_route_t *route) {
    bool running = stream_of(route)->CR & DMA_S0CR_EN;
    __DMB();
    return running;
}

size_t tb_dma_position(const tb_dma_route_t *route, size_t length) {
    size_t remaining = stream_of(route)->NDTR;
    __DMB();
    return (length - remaining) % length;
}
