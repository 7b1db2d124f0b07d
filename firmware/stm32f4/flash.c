/* The flash sectors that hold the settings. They lie after the firmware, so no image reaches them, not even a
 * .bin with its gaps filled. */
#include "board.h"
#include "stm32f4/chip.h"

#define FIRST_KEY 0x45670123u
#define SECOND_KEY 0xCDEF89ABu
#define WORD_WIDE FIELD(FLASH_CR_PSIZE, 2) /* Needs 2.7 V or more. */
#define ERRORS (FLASH_SR_WRPERR | FLASH_SR_PGAERR | FLASH_SR_PGPERR | FLASH_SR_PGSERR)

extern uint8_t tb_store_start[];

static void unlock_for(uint32_t operation) {
    FLASH->KEYR = FIRST_KEY;
    FLASH->KEYR = SECOND_KEY;
    FLASH->SR = ERRORS;
    FLASH->CR = operation | WORD_WIDE;
}

static bool finish_and_lock(void) {
    __DSB();
    while (FLASH->SR & FLASH_SR_BSY) {
    }
    FLASH->CR = FLASH_CR_LOCK;

    /* The data cache may still hold the old contents, and can be emptied only while it is off. */
    uint32_t access = FLASH->ACR;
    FLASH->ACR = access & ~FLASH_ACR_DCEN;
    FLASH->ACR = (access & ~FLASH_ACR_DCEN) | FLASH_ACR_DCRST;
    FLASH->ACR = access & ~FLASH_ACR_DCEN;
    FLASH->ACR = access;
    __DSB();
    return !(FLASH->SR & ERRORS);
}

size_t tb_board_store_sector_bytes(void) {
    return TB_BOARD_STORE_SECTOR_BYTES;
}

const uint8_t *tb_board_store_sector(unsigned sector) {
    return &tb_store_start[sector * TB_BOARD_STORE_SECTOR_BYTES];
}

bool tb_board_store_program(unsigned sector, size_t offset, uint32_t word) {
    volatile uint32_t *cell =
        (volatile uint32_t *)&tb_store_start[sector * TB_BOARD_STORE_SECTOR_BYTES + offset];
    unlock_for(FLASH_CR_PG);
    *cell = word;
    return finish_and_lock() && *cell == word;
}

/* Stalls every read of flash, and so all code and interrupts, for 1 s and at worst 2 s. DMA runs on. */
bool tb_board_store_erase(unsigned sector) {
    tb_board_feed_watchdog();
    unlock_for(FLASH_CR_SER | FIELD(FLASH_CR_SNB, TB_BOARD_STORE_FIRST_SECTOR + sector));
    FLASH->CR |= FLASH_CR_STRT;
    return finish_and_lock();
}
