/* SPI1 and SPI2 as masters. */
#include "stm32f4/chip.h"
#include "stm32f4/dma.h"

#define SLOWEST_BAUD_RATE_CODE 7u /* Code n divides the bus's clock by 2 << n. */

typedef struct {
    spi_t *registers;
    uint32_t bus_hz;
    tb_dma_route_t receiver, transmitter;
} peripheral_t;

struct tb_spi_device {
    const peripheral_t *peripheral;
    tb_pin_t select;
};

/* SPIn is at index n - 1. */
static const peripheral_t peripherals[] = {
    {SPI1, TB_APB2_HZ, {DMA2, 2, 3, &SPI1->DR}, {DMA2, 3, 3, &SPI1->DR}},
    {SPI2, TB_APB1_HZ, {DMA1, 3, 0, &SPI2->DR}, {DMA1, 4, 0, &SPI2->DR}},
};

const tb_spi_device_t tb_sensor_spi = {&peripherals[TB_BOARD_SENSOR_SPI - 1], TB_PIN_SENSOR_SELECT};
const tb_spi_device_t tb_display_spi = {&peripherals[TB_BOARD_DISPLAY_SPI - 1], TB_PIN_DISPLAY_SELECT};

void tb_spi_start(const tb_spi_device_t *device, tb_spi_mode_t mode, uint32_t max_clock_hz) {
    const peripheral_t *peripheral = device->peripheral;
    uint32_t code = 0;
    while (code < SLOWEST_BAUD_RATE_CODE && peripheral->bus_hz / (2u << code) > max_clock_hz) {
        code++;
    }
    spi_t *spi = peripheral->registers;
    spi->CR1 = SPI_CR1_MSTR | SPI_CR1_SSM | SPI_CR1_SSI | FIELD(SPI_CR1_BR, code) |
               FIELD(SPI_CR1_CPOL | SPI_CR1_CPHA, mode);
    spi->CR1 |= SPI_CR1_SPE;
}

void tb_spi_select(const tb_spi_device_t *device, bool selected) {
    tb_pin_write(device->select, selected);
}

static void wait_until_idle(spi_t *spi) {
    while (!(spi->SR & SPI_SR_TXE)) {
    }
    while (spi->SR & SPI_SR_BSY) {
    }
}

uint8_t tb_spi_exchange(const tb_spi_device_t *device, uint8_t byte) {
    spi_t *spi = device->peripheral->registers;
    spi->DR = byte;
    while (!(spi->SR & SPI_SR_RXNE)) {
    }
    wait_until_idle(spi);
    return (uint8_t)spi->DR;
}

/* The receiver is enabled first and has the higher priority, so that it misses no byte. */
void tb_spi_begin_read(const tb_spi_device_t *device, uint8_t *bytes, size_t count) {
    static uint8_t zero;
    const peripheral_t *peripheral = device->peripheral;
    peripheral->registers->CR2 = SPI_CR2_RXDMAEN;
    tb_dma_start(&peripheral->receiver, DMA_S0CR_MINC | TB_DMA_HIGHEST_PRIORITY, bytes, count);
    tb_dma_start(&peripheral->transmitter, TB_DMA_TO_PERIPHERAL, &zero, count);
    peripheral->registers->CR2 = SPI_CR2_RXDMAEN | SPI_CR2_TXDMAEN;
}

void tb_spi_begin_write(const tb_spi_device_t *device, const uint8_t *bytes, size_t count) {
    tb_dma_start(&device->peripheral->transmitter, TB_DMA_TO_PERIPHERAL | DMA_S0CR_MINC, bytes, count);
    device->peripheral->registers->CR2 = SPI_CR2_TXDMAEN;
}

bool tb_spi_transfer_running(const tb_spi_device_t *device) {
    return tb_dma_running(&device->peripheral->transmitter) || tb_dma_running(&device->peripheral->receiver);
}

void tb_spi_end_transfer(const tb_spi_device_t *device) {
    spi_t *spi = device->peripheral->registers;
    wait_until_idle(spi);
    spi->CR2 = 0;
    /* A write leaves the received bytes unread. These two reads, in this order, clear that overrun. */
    (void)spi->DR;
    (void)spi->SR;
    tb_spi_select(device, false);
}

void tb_spi_abort_transfer(const tb_spi_device_t *device) {
    tb_dma_stop(&device->peripheral->transmitter);
    tb_dma_stop(&device->peripheral->receiver);
    tb_spi_end_transfer(device);
}
