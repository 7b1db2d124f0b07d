/* The STM32F4 registers that the firmware uses, under the names in ST's reference manual, RM0090.
 * Every address, offset, mask and interrupt number here is tested against ST's SVD file for the STM32F407. */
#ifndef TB_REGISTERS_H
#define TB_REGISTERS_H

#include <stdint.h>

typedef enum {
    SysTick_IRQn = -1,
    DMA1_Stream6_IRQn = 17,
    TIM2_IRQn = 28,
} IRQn_Type;

#define __CM4_REV 1
#define __FPU_PRESENT 1
#define __MPU_PRESENT 1
#define __NVIC_PRIO_BITS 4
#define __Vendor_SysTickConfig 0
#include "core_cm4.h"

/* The peripherals' base address. The sensor benchmark defines its own, in plain memory. */
#ifndef PERIPHERALS
#define PERIPHERALS 0x40000000u
#endif

/* `value`, moved to where the field `mask` lies. */
#define FIELD(mask, value) ((uint32_t)(value) * ((mask) & -(mask)))

typedef volatile struct {
    uint32_t CR, PLLCFGR, CFGR, reserved0[9], AHB1ENR, reserved1[3], APB1ENR, APB2ENR, reserved2[11], CSR;
} rcc_t;
#define RCC ((rcc_t *)(PERIPHERALS + 0x23800))
#define RCC_CR_HSEON 0x00010000u
#define RCC_CR_HSERDY 0x00020000u
#define RCC_CR_HSEBYP 0x00040000u
#define RCC_CR_PLLON 0x01000000u
#define RCC_CR_PLLRDY 0x02000000u
#define RCC_PLLCFGR_PLLM 0x0000003Fu
#define RCC_PLLCFGR_PLLN 0x00007FC0u
#define RCC_PLLCFGR_PLLP 0x00030000u
#define RCC_PLLCFGR_PLLSRC 0x00400000u
#define RCC_PLLCFGR_PLLQ 0x0F000000u
#define RCC_CFGR_SW 0x00000003u
#define RCC_CFGR_SWS 0x0000000Cu
#define RCC_CFGR_PPRE1 0x00001C00u
#define RCC_CFGR_PPRE2 0x0000E000u
#define RCC_AHB1ENR_GPIOAEN 0x00000001u
#define RCC_AHB1ENR_GPIOBEN 0x00000002u
#define RCC_AHB1ENR_GPIOCEN 0x00000004u
#define RCC_AHB1ENR_GPIODEN 0x00000008u
#define RCC_AHB1ENR_GPIOEEN 0x00000010u
#define RCC_AHB1ENR_DMA1EN 0x00200000u
#define RCC_AHB1ENR_DMA2EN 0x00400000u
#define RCC_APB1ENR_TIM2EN 0x00000001u
#define RCC_APB1ENR_TIM3EN 0x00000002u
#define RCC_APB1ENR_SPI2EN 0x00004000u
#define RCC_APB1ENR_USART2EN 0x00020000u
#define RCC_APB2ENR_ADC1EN 0x00000100u
#define RCC_APB2ENR_SPI1EN 0x00001000u
#define RCC_CSR_RMVF 0x01000000u
#define RCC_CSR_BORRSTF 0x02000000u
#define RCC_CSR_SFTRSTF 0x10000000u
#define RCC_CSR_WDGRSTF 0x20000000u

typedef volatile struct {
    uint32_t ACR, KEYR, OPTKEYR, SR, CR;
} flash_t;
#define FLASH ((flash_t *)(PERIPHERALS + 0x23C00))
#define FLASH_ACR_LATENCY 0x00000007u
#define FLASH_ACR_PRFTEN 0x00000100u
#define FLASH_ACR_ICEN 0x00000200u
#define FLASH_ACR_DCEN 0x00000400u
#define FLASH_ACR_DCRST 0x00001000u
#define FLASH_SR_WRPERR 0x00000010u
#define FLASH_SR_PGAERR 0x00000020u
#define FLASH_SR_PGPERR 0x00000040u
#define FLASH_SR_PGSERR 0x00000080u
#define FLASH_SR_BSY 0x00010000u
#define FLASH_CR_PG 0x00000001u
#define FLASH_CR_SER 0x00000002u
#define FLASH_CR_SNB 0x00000078u
#define FLASH_CR_PSIZE 0x00000300u
#define FLASH_CR_STRT 0x00010000u
#define FLASH_CR_LOCK 0x80000000u

typedef volatile struct {
    uint32_t KR, PR, RLR, SR;
} iwdg_t;
#define IWDG ((iwdg_t *)(PERIPHERALS + 0x03000))

typedef volatile struct {
    uint32_t MODER, OTYPER, OSPEEDR, PUPDR, IDR, ODR, BSRR, LCKR, AFRL, AFRH;
} gpio_t;
#define GPIOA ((gpio_t *)(PERIPHERALS + 0x20000))
#define GPIOB ((gpio_t *)(PERIPHERALS + 0x20400))
#define GPIOC ((gpio_t *)(PERIPHERALS + 0x20800))
#define GPIOD ((gpio_t *)(PERIPHERALS + 0x20C00))
#define GPIOE ((gpio_t *)(PERIPHERALS + 0x21000))

typedef volatile struct {
    uint32_t CR, NDTR, PAR, M0AR, M1AR, FCR;
} dma_stream_t;
typedef volatile struct {
    uint32_t LISR, HISR, LIFCR, HIFCR;
    dma_stream_t S[8];
} dma_t;
#define DMA1 ((dma_t *)(PERIPHERALS + 0x26000))
#define DMA2 ((dma_t *)(PERIPHERALS + 0x26400))
#define DMA_S0CR_EN 0x00000001u
#define DMA_S0CR_TCIE 0x00000010u
#define DMA_S0CR_DIR 0x000000C0u
#define DMA_S0CR_CIRC 0x00000100u
#define DMA_S0CR_MINC 0x00000400u
#define DMA_S0CR_PSIZE 0x00001800u
#define DMA_S0CR_MSIZE 0x00006000u
#define DMA_S0CR_PL 0x00030000u
#define DMA_S0CR_CHSEL 0x0E000000u

typedef volatile struct {
    uint32_t SR, DR, BRR, CR1, CR2, CR3;
} usart_t;
#define USART2 ((usart_t *)(PERIPHERALS + 0x04400))
#define USART_CR1_RE 0x00000004u
#define USART_CR1_TE 0x00000008u
#define USART_CR1_UE 0x00002000u
#define USART_CR3_DMAR 0x00000040u
#define USART_CR3_DMAT 0x00000080u

typedef volatile struct {
    uint32_t CR1, CR2, SR, DR;
} spi_t;
#define SPI1 ((spi_t *)(PERIPHERALS + 0x13000))
#define SPI2 ((spi_t *)(PERIPHERALS + 0x03800))
#define SPI_CR1_CPHA 0x00000001u
#define SPI_CR1_CPOL 0x00000002u
#define SPI_CR1_MSTR 0x00000004u
#define SPI_CR1_BR 0x00000038u
#define SPI_CR1_SPE 0x00000040u
#define SPI_CR1_SSI 0x00000100u
#define SPI_CR1_SSM 0x00000200u
#define SPI_CR2_RXDMAEN 0x00000001u
#define SPI_CR2_TXDMAEN 0x00000002u
#define SPI_SR_RXNE 0x00000001u
#define SPI_SR_TXE 0x00000002u
#define SPI_SR_BSY 0x00000080u

typedef volatile struct {
    uint32_t CR1, CR2, SMCR, DIER, SR, EGR, CCMR1_Input, reserved0[1], CCER, CNT, PSC, ARR, reserved1[1];
    uint32_t CCR1, CCR2;
} tim_t;
#define TIM2 ((tim_t *)(PERIPHERALS + 0x00000))
#define TIM3 ((tim_t *)(PERIPHERALS + 0x00400))
#define TIM_CR1_CEN 0x00000001u
#define TIM_CR1_CKD 0x00000300u
#define TIM_CR2_MMS 0x00000070u
#define TIM_DIER_CC2IE 0x00000004u
#define TIM_SR_CC2IF 0x00000004u
#define TIM_SR_CC2OF 0x00000400u
#define TIM_EGR_UG 0x00000001u
#define TIM_CCMR1_Input_CC2S 0x00000300u
#define TIM_CCMR1_Input_IC2F 0x0000F000u
#define TIM_CCER_CC2E 0x00000010u
#define TIM_CCER_CC2P 0x00000020u

typedef volatile struct {
    uint32_t SR, CR1, CR2, SMPR1, SMPR2, reserved0[8], SQR3, reserved1[5], DR;
} adc_t;
#define ADC1 ((adc_t *)(PERIPHERALS + 0x12000))
#define ADC_SR_OVR 0x00000020u
#define ADC_CR2_ADON 0x00000001u
#define ADC_CR2_DMA 0x00000100u
#define ADC_CR2_DDS 0x00000200u
#define ADC_CR2_ALIGN 0x00000800u
#define ADC_CR2_EXTSEL 0x0F000000u
#define ADC_CR2_EXTEN 0x30000000u

typedef volatile struct {
    uint32_t CSR, CCR;
} c_adc_t;
#define C_ADC ((c_adc_t *)(PERIPHERALS + 0x12300))
#define C_ADC_CCR_ADCPRE 0x00030000u

#endif
