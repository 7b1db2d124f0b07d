/* Answers the host's requests. */
#ifndef TB_REQUESTS_H
#define TB_REQUESTS_H

#include "link/frame.h"

typedef enum { TB_HOST_ABSENT, TB_HOST_WATCHING, TB_HOST_REPLAYING } tb_host_mode_t;

void tb_requests_answer(const tb_frame_t *frame);

/* `sequence` is that of the request being answered, or 0 for the greeting at start-up. */
void tb_requests_greet(uint16_t sequence);

/* A host that has sent no request for TB_HOST_TIMEOUT_MS is absent. */
tb_host_mode_t tb_requests_host_mode(void);

#endif
