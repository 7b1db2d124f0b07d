"""The generated C that names a model and its labels."""

from tests.compiler.host_programs import AWKWARD_TEXTS, output_of
from tests.export.random_models import random_model
from tinybearing_compiler import c_text
from tinybearing_export.sources import model as model_source


def test_labels_and_layer_names_stay_text(tmp_path):
    comments = "\n".join(
        c_text.comment(text + ending) for text in AWKWARD_TEXTS for ending in ("", "\n#error")
    )
    main = f"""#include <stdio.h>
        #include "tb_model.h"
        {comments}
        int main(void) {{ for (int i = 0; i < TB_MODEL_LABEL_COUNT; i++) puts(tb_model_labels[i]); }}"""
    files = model_source.files(random_model(labels=AWKWARD_TEXTS)) | {"main.c": main}
    assert output_of(["gcc", "-std=c11"], files, tmp_path).decode().splitlines() == AWKWARD_TEXTS
