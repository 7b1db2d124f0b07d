#include "harness.h"

static tb_view_workspace_t workspace;

void run_front_end(const int16_t *samples, uint32_t count, const tb_machine_t *machine,
                   tb_features_t *features) {
    const tb_spectrum_t spectrum = tb_real_spectrum(samples, count, workspace.bins);
    *features = tb_view_features(&spectrum, machine, &workspace);
}
