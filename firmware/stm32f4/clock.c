/* The clock tree, and time. TIM2 counts microseconds. */
#include "board.h"
#include "stm32f4/chip.h"

/* The PLL takes 2 MHz where the external clock divides to that, for least jitter. Its VCO's 336 MHz divides
 * to both of the core clocks that a board may have, and to the 48 MHz that the PLL's second output must not
 * exceed. */
#define PLL_INPUT_HZ (TB_BOARD_HSE_HZ % 2000000 == 0 ? 2000000 : 1000000)
#define VCO_HZ 336000000
#define PLLQ_HZ 48000000

#define PLLP_CODE(divider) ((divider) / 2 - 1)
#define APB_CODE(divider) ((divider) == 1 ? 0 : (divider) == 2 ? 4 : 5) /* For 1, 2 or 4. */
#define SOURCE_PLL 2

static volatile uint32_t milliseconds;

/* The voltage regulator is left as it comes out of reset, which on the STM32F407 allows 168 MHz. */
static void run_from_pll(void) {
    if (TB_BOARD_HSE_BYPASS) {
        RCC->CR |= RCC_CR_HSEBYP; /* It can be set only while the oscillator is off. */
    }
    RCC->CR |= RCC_CR_HSEON;
    while (!(RCC->CR & RCC_CR_HSERDY)) {
    }
    uint32_t fields =
        RCC_PLLCFGR_PLLM | RCC_PLLCFGR_PLLN | RCC_PLLCFGR_PLLP | RCC_PLLCFGR_PLLSRC | RCC_PLLCFGR_PLLQ;
    RCC->PLLCFGR = (RCC->PLLCFGR & ~fields) | RCC_PLLCFGR_PLLSRC |
                   FIELD(RCC_PLLCFGR_PLLM, TB_BOARD_HSE_HZ / PLL_INPUT_HZ) |
                   FIELD(RCC_PLLCFGR_PLLN, VCO_HZ / PLL_INPUT_HZ) |
                   FIELD(RCC_PLLCFGR_PLLP, PLLP_CODE(VCO_HZ / TB_BOARD_CORE_HZ)) |
                   FIELD(RCC_PLLCFGR_PLLQ, VCO_HZ / PLLQ_HZ);
    RCC->CR |= RCC_CR_PLLON;
    while (!(RCC->CR & RCC_CR_PLLRDY)) {
    }
    FLASH->ACR = TB_BOARD_FLASH_WAIT_STATES | FLASH_ACR_PRFTEN | FLASH_ACR_ICEN | FLASH_ACR_DCEN;
    while ((FLASH->ACR & FLASH_ACR_LATENCY) != TB_BOARD_FLASH_WAIT_STATES) {
    }
    RCC->CFGR = FIELD(RCC_CFGR_PPRE1, APB_CODE(TB_BOARD_CORE_HZ / TB_APB1_HZ)) |
                FIELD(RCC_CFGR_PPRE2, APB_CODE(TB_BOARD_CORE_HZ / TB_APB2_HZ));
    RCC->CFGR |= FIELD(RCC_CFGR_SW, SOURCE_PLL);
    while ((RCC->CFGR & RCC_CFGR_SWS) != FIELD(RCC_CFGR_SWS, SOURCE_PLL)) {
    }
}

static void enable_peripheral_clocks(void) {
    RCC->AHB1ENR |= RCC_AHB1ENR_GPIOAEN | RCC_AHB1ENR_GPIOBEN | RCC_AHB1ENR_GPIOCEN | RCC_AHB1ENR_GPIODEN |
                    RCC_AHB1ENR_GPIOEEN | RCC_AHB1ENR_DMA1EN | RCC_AHB1ENR_DMA2EN;
    RCC->APB1ENR |= RCC_APB1ENR_TIM2EN | RCC_APB1ENR_TIM3EN | RCC_APB1ENR_SPI2EN | RCC_APB1ENR_USART2EN;
    RCC->APB2ENR |= RCC_APB2ENR_ADC1EN | RCC_APB2ENR_SPI1EN;
    (void)RCC->APB2ENR; /* A peripheral misses an access made just after its clock is enabled. */
}

void tb_clock_start(void) {
    run_from_pll();
    enable_peripheral_clocks();

    TIM2->PSC = TB_TIMER_HZ / TB_US_PER_S - 1;
    TIM2->ARR = UINT32_MAX;
    TIM2->EGR = TIM_EGR_UG; /* The prescaler loads only on an update. */
    TIM2->CR1 = TIM_CR1_CEN;

    CoreDebug->DEMCR |= CoreDebug_DEMCR_TRCENA_Msk;
    DWT->CTRL |= DWT_CTRL_CYCCNTENA_Msk;
}

/* At the lowest priority, so that resampling delays no other interrupt. */
void tb_clock_start_ticks(void) {
    SysTick_Config(TB_BOARD_CORE_HZ / TB_US_PER_S * TB_TICK_US);
}

/* Counts TIM2's time and not ticks, because ticks are missed while a flash erase stalls the core. */
void tb_clock_tick(void) {
    static uint32_t counted_us;
    uint32_t elapsed_ms = (tb_microseconds() - counted_us) / 1000;
    counted_us += elapsed_ms * 1000;
    milliseconds += elapsed_ms;
}

uint32_t tb_microseconds(void) {
    return TIM2->CNT;
}

void tb_wait_us(uint32_t duration_us) {
    uint32_t start_us = tb_microseconds();
    while (tb_microseconds() - start_us < duration_us) {
        tb_board_sleep();
    }
}

uint32_t tb_board_clock_hz(void) {
    return TB_BOARD_CORE_HZ;
}

uint32_t tb_board_cycles(void) {
    return DWT->CYCCNT;
}

uint32_t tb_board_milliseconds(void) {
    return milliseconds;
}

void tb_board_sleep(void) {
    __DSB();
    __WFI();
}
