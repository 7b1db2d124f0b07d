/* The host's serial line: USART2 at TB_BAUD, 8N1, by DMA in both directions. */
#include <string.h>

#include "board.h"
#include "stm32f4/chip.h"
#include "stm32f4/dma.h"

/* A little more than must be kept, since a full ring would look like an empty one. */
#define RECEIVE_RING_BYTES (TB_BOARD_RECEIVE_BYTES + 4)

/* About two of the longest frames. A power of two, so that the counts of bytes may wrap. */
#define TRANSMIT_RING_BYTES 2048u

static const tb_dma_route_t receiver = {DMA1, 5, 4, &USART2->DR};
static const tb_dma_route_t transmitter = {DMA1, 6, 4, &USART2->DR};

static uint8_t receive_ring[RECEIVE_RING_BYTES];
static size_t read_index;

static uint8_t transmit_ring[TRANSMIT_RING_BYTES];
static volatile uint32_t queued_bytes; /* Written by the main loop alone. */
static volatile uint32_t sent_bytes;   /* Written by the interrupt alone. */

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Receiving needs no interrupt: the tick wakes the main loop long before the ring fills. */
void tb_serial_start(void) {
    USART2->BRR = (TB_APB1_HZ + TB_BAUD / 2) / TB_BAUD;
    USART2->CR3 = USART_CR3_DMAR | USART_CR3_DMAT;
    tb_dma_start(&receiver, DMA_S0CR_MINC | DMA_S0CR_CIRC, receive_ring, RECEIVE_RING_BYTES);
    USART2->CR1 = USART_CR1_UE | USART_CR1_TE | USART_CR1_RE;
    NVIC_EnableIRQ(DMA1_Stream6_IRQn);
}

size_t tb_board_serial_read(uint8_t *bytes, size_t capacity) {
    size_t write_index = tb_dma_position(&receiver, RECEIVE_RING_BYTES);
    size_t count = 0;
    while (count < capacity && read_index != write_index) {
        bytes[count++] = receive_ring[read_index];
        read_index = read_index + 1 < RECEIVE_RING_BYTES ? read_index + 1 : 0;
    }
    return count;
}

/* Raised by the end of a transfer, and by the main loop when it has queued more. */
void tb_serial_transmit_interrupt(void) {
    static size_t in_flight_bytes;
    if (tb_dma_running(&transmitter)) {
        return;
    }
    tb_dma_stop(&transmitter);
    sent_bytes += in_flight_bytes;
    size_t index = sent_bytes % TRANSMIT_RING_BYTES;
    /* Half the ring at most, so that the main loop can fill the other half meanwhile. */
    size_t waiting_bytes = smaller(queued_bytes - sent_bytes, TRANSMIT_RING_BYTES / 2);
    in_flight_bytes = smaller(waiting_bytes, TRANSMIT_RING_BYTES - index);
    if (in_flight_bytes > 0) {
        tb_dma_start(&transmitter, TB_DMA_TO_PERIPHERAL | DMA_S0CR_MINC | DMA_S0CR_TCIE,
                     &transmit_ring[index], in_flight_bytes);
    }
}

void tb_board_serial_write(const uint8_t *bytes, size_t count) {
    while (count > 0) {
        size_t index = queued_bytes % TRANSMIT_RING_BYTES;
        size_t free_bytes = TRANSMIT_RING_BYTES - (queued_bytes - sent_bytes);
        size_t part = smaller(count, smaller(free_bytes, TRANSMIT_RING_BYTES - index));
        if (part == 0) {
            tb_board_sleep();
            continue;
        }
        memcpy(&transmit_ring[index], bytes, part);
        __DMB();
        queued_bytes += part;
        NVIC_SetPendingIRQ(DMA1_Stream6_IRQn);
        bytes += part;
        count -= part;
    }
}
