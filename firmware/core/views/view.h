/* What every view of the signal provides. The export's tb_tables.h names the one that is compiled. */
#ifndef TB_VIEW_H
#define TB_VIEW_H

#include <stdbool.h>
#include <stdint.h>

#include "dsp/spectrum.h"
#include "machine.h"
#include "tb_signs.h"
#include "tb_tables.h"

#include TB_VIEW_HEADER

/* All the memory of the front end. The view may overwrite the bins. */
typedef struct {
    tb_bin_t bins[TB_SPECTRUM_BINS];
    tb_view_scratch_t scratch;
} tb_view_workspace_t;

typedef struct {
    const int8_t *values; /* the network's TB_FEATURE_BYTES, somewhere in the workspace */
    tb_signs_t signs;
} tb_features_t;

/* `spectrum` is what tb_real_spectrum made in `workspace->bins`. */
tb_features_t tb_view_features(const tb_spectrum_t *spectrum, const tb_machine_t *machine,
                               tb_view_workspace_t *workspace);

#endif
