/* ADC1 on one input. TIM3 triggers each conversion, and DMA stores it. */
#include "stm32f4/chip.h"
#include "stm32f4/dma.h"

/* With the conversion's own 12 clocks a sample takes 7.4 us, of the 18.75 us between the analog sensor's
 * samples. The long sampling time lets a source of high impedance settle. */
#define SAMPLE_FOR_144_CLOCKS 6u
#define CHANNELS_IN_SMPR2 10u
#define CLOCK_DIVIDE_BY_4 1u /* 21 MHz: the next step up, 42 MHz, is over the ADC's 36 MHz. */
#define TRIGGER_TIM3 8u
#define RISING_EDGE 1u
#define TRIGGER_ON_UPDATE 2u
#define POWER_UP_US 10 /* For the converter to settle after it is switched on: a chosen round figure. */

struct tb_adc_stream {
    adc_t *converter;
    uint8_t channel;
    tim_t *trigger;
    tb_dma_route_t dma;
};

const tb_adc_stream_t tb_sensor_adc = {ADC1, TB_BOARD_ADC_CHANNEL, TIM3, {DMA2, 0, 0, &ADC1->DR}};

tb_adc_format_t tb_adc_start(const tb_adc_stream_t *stream, float rate_hz) {
    adc_t *converter = stream->converter;
    C_ADC->CCR = FIELD(C_ADC_CCR_ADCPRE, CLOCK_DIVIDE_BY_4);
    volatile uint32_t *sampling_times =
        stream->channel < CHANNELS_IN_SMPR2 ? &converter->SMPR2 : &converter->SMPR1;
    *sampling_times = SAMPLE_FOR_144_CLOCKS << 3 * (stream->channel % CHANNELS_IN_SMPR2);
    converter->SQR3 = stream->channel;
    converter->CR2 = ADC_CR2_ADON;
    tb_wait_us(POWER_UP_US);

    uint32_t period_clocks = (uint32_t)(TB_TIMER_HZ / rate_hz + 0.5f);
    stream->trigger->ARR = period_clocks - 1;
    stream->trigger->CR2 = FIELD(TIM_CR2_MMS, TRIGGER_ON_UPDATE);
    stream->trigger->CR1 = TIM_CR1_CEN;
    return (tb_adc_format_t){(float)TB_TIMER_HZ / period_clocks, 1000.0f * TB_BOARD_SUPPLY_MV};
}

void tb_adc_begin_ring(const tb_adc_stream_t *stream, int16_t *ring, size_t ring_samples) {
    adc_t *converter = stream->converter;
    converter->CR2 = ADC_CR2_ADON;
    tb_dma_start(&stream->dma, TB_DMA_HALFWORDS | DMA_S0CR_MINC | DMA_S0CR_CIRC | TB_DMA_HIGHEST_PRIORITY,
                 ring, ring_samples);
    converter->SR = 0;
    converter->CR2 = ADC_CR2_ADON | ADC_CR2_ALIGN | ADC_CR2_DMA | ADC_CR2_DDS |
                     FIELD(ADC_CR2_EXTSEL, TRIGGER_TIM3) | FIELD(ADC_CR2_EXTEN, RISING_EDGE);
}

size_t tb_adc_position(const tb_adc_stream_t *stream, size_t ring_samples) {
    return tb_dma_position(&stream->dma, ring_samples);
}

bool tb_adc_overran(const tb_adc_stream_t *stream) {
    return stream->converter->SR & ADC_SR_OVR;
}

void tb_adc_stop(const tb_adc_stream_t *stream) {
    stream->trigger->CR1 = 0;
    stream->converter->CR2 = 0;
    tb_dma_stop(&stream->dma);
}
