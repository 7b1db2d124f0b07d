/* Shaft speed from pulses, whose falling edges TIM2's channel 2 stamps to the microsecond. */
#include "board.h"
#include "stm32f4/chip.h"

/* With no pulse for this long the shaft has stopped. A chosen round figure: 30 rpm, at one pulse a
 * revolution. */
#define STOPPED_AFTER_US 2000000u
#define MILLIRPM_AT_ONE_REVOLUTION_PER_US 60000000000ull
#define CAPTURE_OWN_PIN 1u

/* Together these ignore any pulse under 12 us, which also bounds the interrupts that noise can raise. */
#define FILTER_CLOCK_DIVIDE_BY_4 2u
#define SLOWEST_FILTER 15u

/* The edges since the speed was last read: `periods` whole periods lie between the first and the last. */
typedef struct {
    bool turning;
    uint32_t first_edge_us, last_edge_us, periods;
} edges_t;

static volatile edges_t edges;
static uint32_t pulses_per_revolution;
static uint32_t speed_millirpm;

void tb_tachometer_start(uint32_t pulses) {
    pulses_per_revolution = pulses;
    if (pulses == 0) {
        return;
    }
    TIM2->CR1 |= FIELD(TIM_CR1_CKD, FILTER_CLOCK_DIVIDE_BY_4);
    TIM2->CCMR1_Input =
        FIELD(TIM_CCMR1_Input_CC2S, CAPTURE_OWN_PIN) | FIELD(TIM_CCMR1_Input_IC2F, SLOWEST_FILTER);
    TIM2->SR = 0;
    TIM2->CCER = TIM_CCER_CC2E | TIM_CCER_CC2P;
    TIM2->DIER = TIM_DIER_CC2IE;
    NVIC_EnableIRQ(TIM2_IRQn);
}

void tb_tachometer_stop(void) {
    NVIC_DisableIRQ(TIM2_IRQn);
    TIM2->DIER = 0;
    TIM2->CCER = 0;
    edges = (edges_t){0};
    speed_millirpm = 0;
}

void tb_tachometer_interrupt(void) {
    if (!(TIM2->SR & TIM_SR_CC2IF)) {
        return;
    }
    uint32_t edge_us = TIM2->CCR2; /* This read clears the interrupt. */
    bool missed_an_edge = TIM2->SR & TIM_SR_CC2OF;
    if (missed_an_edge || !edges.turning || edge_us - edges.last_edge_us > STOPPED_AFTER_US) {
        TIM2->SR = ~TIM_SR_CC2OF;
        edges = (edges_t){.turning = true, .first_edge_us = edge_us, .last_edge_us = edge_us};
        return;
    }
    edges.last_edge_us = edge_us;
    edges.periods++;
}

/* A slow shaft may give no edge between two calls. The last speed then stands, until the timeout. */
uint32_t tb_board_shaft_millirpm(void) {
    __disable_irq();
    if (tb_microseconds() - edges.last_edge_us > STOPPED_AFTER_US) {
        edges.turning = false;
    }
    edges_t snapshot = edges;
    edges.first_edge_us = snapshot.last_edge_us;
    edges.periods = 0;
    __enable_irq();

    if (!snapshot.turning) {
        speed_millirpm = 0;
    } else if (snapshot.periods > 0) {
        uint64_t scaled_us =
            (uint64_t)(snapshot.last_edge_us - snapshot.first_edge_us) * pulses_per_revolution;
        uint64_t speed = MILLIRPM_AT_ONE_REVOLUTION_PER_US * snapshot.periods / scaled_us;
        speed_millirpm = speed < UINT32_MAX ? speed : UINT32_MAX;
    }
    return speed_millirpm;
}
