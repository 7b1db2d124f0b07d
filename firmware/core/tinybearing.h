/* Accelerometer samples in, bearing verdicts out. No heap, no board code, no global state.
 *
 * Most firmware needs only tb_monitor_init and tb_monitor_push. Firmware that keeps its own sample
 * buffer calls tb_judge for each window. */
#ifndef TB_TINYBEARING_H
#define TB_TINYBEARING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "decision/decision.h"
#include "levels.h"
#include "tb_model.h"
#include "tb_network.h"
#include "views/view.h"
#include "window.h"

/* A tb_machine_t from plain numbers. Orders are multiples of shaft speed; `bsf` is the ball's own spin.
 * With all four at 0, the default model searches the orders of any bearing. */
#define TB_MACHINE(rpm, bpfo, bpfi, bsf, ftf)                                                                \
    {(uint32_t)(1000 * (rpm) + 0.5), TB_ORDER(bpfo), TB_ORDER(bpfi), TB_ORDER(bsf), TB_ORDER(ftf)}
#define TB_ORDER(order) ((uint32_t)(65536 * (order) + 0.5))

/* Scratch memory, free for other uses between calls. */
typedef union {
    tb_view_workspace_t view;
    int8_t arena[TB_NETWORK_ARENA_BYTES];
} tb_workspace_t;

typedef struct {
    tb_decision_t decision;
    tb_levels_t levels;
    uint32_t shaft_millirpm; /* measured from the signal; 0 unless the shaft's own lines confirm it */
    int8_t logits[TB_MAX_LABELS];
} tb_judgement_t;

typedef enum {
    TB_STAGE_SPECTRUM,
    TB_STAGE_LEVELS,
    TB_STAGE_VIEW,
    TB_STAGE_NETWORK,
    TB_STAGE_DECISION,
    TB_STAGE_COUNT
} tb_stage_t;

/* Called as each stage ends, for a clock or a parity check. `features` holds the network's
 * TB_NETWORK_INPUT_BYTES after TB_STAGE_VIEW, only until the hook returns, and is otherwise NULL. */
typedef void (*tb_stage_hook_t)(void *context, tb_stage_t stage, const int8_t *features);

/* Judges 1 to TB_WINDOW_SAMPLES samples and advances `state`. `hook` may be NULL. */
void tb_judge(const tb_window_t *window, const tb_machine_t *machine, tb_state_t *state,
              tb_workspace_t *workspace, tb_judgement_t *judgement, tb_stage_hook_t hook, void *context);

/* "healthy", "outer", "stopped"..., for tb_decision_t's `verdict` or `alarm`. */
const char *tb_verdict_name(uint8_t verdict);

/* A phrase for tb_decision_t's `reason`; empty for TB_REASON_NONE. */
const char *tb_reason_text(uint8_t reason);

/* "none", "suspected", "developed" or "severe", for tb_decision_t's `severity`. */
const char *tb_severity_name(uint8_t severity);

typedef void (*tb_judgement_handler_t)(void *context, const tb_judgement_t *judgement);

/* `machine` may be changed between pushes, as by a tachometer. `state.baseline` may be stored and restored.
 */
typedef struct {
    tb_machine_t machine;
    tb_state_t state;
    tb_window_t window;
    uint32_t railed_samples;
    tb_workspace_t *workspace;
    tb_judgement_handler_t handler;
    void *context;
    int16_t samples[TB_WINDOW_SAMPLES];
} tb_monitor_t;

/* `g_per_count` is the size of one step of the samples, or 0 if unknown: then there are no levels. */
void tb_monitor_init(tb_monitor_t *monitor, tb_workspace_t *workspace, const tb_machine_t *machine,
                     float g_per_count, tb_judgement_handler_t handler, void *context);

/* Takes any number of samples at TB_SAMPLE_RATE_HZ, with the TB_WINDOW_CLIPPED, _FLAT or _GAP flags that
 * the driver saw. Each full window is judged inside this call, so do not make it from an interrupt. */
void tb_monitor_push(tb_monitor_t *monitor, const int16_t *samples, size_t count, uint8_t flags);

#ifdef __cplusplus
}
#endif

#endif
