/* The lock-free queue of samples from the sensor's interrupt to the main loop. The interrupt's end of it is
 * tb_sampling_deliver and tb_sampling_lose, in board.h. */
#ifndef TB_SAMPLE_QUEUE_H
#define TB_SAMPLE_QUEUE_H

#include <stdbool.h>
#include <stdint.h>

#include "tb_decision_constants.h"

/* Samples are queued and flagged in blocks of this many: a chosen round figure that divides every window. */
#define TB_BLOCK_SAMPLES 128

/* A replay advances this state, and never the live one. It borrows the queue's memory, so it holds only
 * while the sensor is stopped. */
extern tb_state_t *const tb_replay_state;

/* Empties the queue. Only while the sensor is stopped. */
void tb_sample_queue_restart(void);

/* Takes the oldest TB_BLOCK_SAMPLES samples and their TB_WINDOW_ flags. False if fewer are queued. */
bool tb_sample_queue_take(int16_t *samples, uint8_t *flags);

/* Since reset, in the sensor and in this queue together. */
uint32_t tb_sample_queue_overruns(void);
uint32_t tb_sample_queue_lost_samples(void);

#endif
