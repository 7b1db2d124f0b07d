#include "app/sample_queue.h"

#include <stdatomic.h>
#include <string.h>

#include "app/sections.h"
#include "board.h"
#include "window.h"

/* 0.4 s at 10,240 Hz, which is how long the main loop may spend on one step before samples are lost. A power
 * of two, since the counts of blocks below wrap. */
#define BLOCKS 32

typedef struct {
    int16_t samples[TB_BLOCK_SAMPLES];
    uint8_t flags;
} block_t;

static union {
    block_t blocks[BLOCKS];
    tb_state_t replay_state;
} memory TB_SECOND_RAM;

tb_state_t *const tb_replay_state = &memory.replay_state;

/* The interrupt fills the block after the last delivered one, so the queue holds BLOCKS - 1. */
static atomic_uint delivered_blocks;
static atomic_uint taken_blocks;
static atomic_uint overruns;
static atomic_uint lost_samples;

/* Of the block that is being filled. */
static size_t filled_samples;
static uint8_t block_flags;
static bool signal_varied;

/* The last block found the queue full. Blocks dropped in a row count as one overrun. */
static bool dropping;

static void count_loss(uint32_t samples, bool new_overrun) {
    overruns += new_overrun;
    lost_samples += samples;
    block_flags |= TB_WINDOW_GAP;
}

static void finish_block(void) {
    bool full = delivered_blocks - taken_blocks == BLOCKS - 1;
    memory.blocks[delivered_blocks % BLOCKS].flags = block_flags | (signal_varied ? 0 : TB_WINDOW_FLAT);
    filled_samples = 0;
    block_flags = 0;
    signal_varied = false;
    if (full) {
        count_loss(TB_BLOCK_SAMPLES, !dropping);
    } else {
        delivered_blocks++;
    }
    dropping = full;
}

void tb_sampling_deliver(const int16_t *samples, size_t count, bool clipped, bool flat) {
    while (count) {
        size_t part = count < TB_BLOCK_SAMPLES - filled_samples ? count : TB_BLOCK_SAMPLES - filled_samples;
        memcpy(memory.blocks[delivered_blocks % BLOCKS].samples + filled_samples, samples,
               part * sizeof *samples);
        block_flags |= clipped ? TB_WINDOW_CLIPPED : 0;
        signal_varied |= !flat;
        filled_samples += part;
        samples += part;
        count -= part;
        if (filled_samples == TB_BLOCK_SAMPLES) {
            finish_block();
        }
    }
}

void tb_sampling_lose(uint32_t count) {
    count_loss(count, true);
}

void tb_sample_queue_restart(void) {
    taken_blocks = delivered_blocks;
    filled_samples = 0;
    block_flags = 0;
    signal_varied = false;
    dropping = false;
}

bool tb_sample_queue_take(int16_t *samples, uint8_t *flags) {
    if (taken_blocks == delivered_blocks) {
        return false;
    }
    const block_t *block = &memory.blocks[taken_blocks % BLOCKS];
    memcpy(samples, block->samples, sizeof block->samples);
    *flags = block->flags;
    taken_blocks++;
    return true;
}

uint32_t tb_sample_queue_overruns(void) {
    return overruns;
}

uint32_t tb_sample_queue_lost_samples(void) {
    return lost_samples;
}
