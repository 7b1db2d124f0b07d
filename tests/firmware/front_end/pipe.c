/* Reads windows from standard input, and writes each one's spectrum and features to standard output. */
#include <stdio.h>
#include <stdlib.h>

#include "views/view.h"

static void put(const void *bytes, size_t size) {
    if (fwrite(bytes, size, 1, stdout) != 1) {
        abort();
    }
}

int main(void) {
    struct {
        tb_machine_t machine;
        uint32_t count;
    } request;
    while (fread(&request, sizeof request, 1, stdin) == 1) {
        /* Each is exactly as large as it must be, so that the sanitizer sees any overrun. */
        int16_t *samples = malloc(request.count * sizeof *samples);
        tb_view_workspace_t *workspace = malloc(sizeof *workspace);
        if (fread(samples, sizeof *samples, request.count, stdin) != request.count) {
            abort();
        }
        const tb_spectrum_t spectrum = tb_real_spectrum(samples, request.count, workspace->bins);
        put(workspace->bins, sizeof workspace->bins);
        const tb_features_t features = tb_view_features(&spectrum, &request.machine, workspace);
        const int64_t scalars[] = {spectrum.exponent, (int64_t)spectrum.energy};
        put(scalars, sizeof scalars);
        put(&features.signs, sizeof features.signs);
        put(features.values, TB_FEATURE_BYTES);
        free(samples);
        free(workspace);
    }
    return 0;
}
