"""What the firmware knows of its model: its hash, its view, its labels, and its .tflite file."""

import numpy as np

from tinybearing.model import Model
from tinybearing_compiler import c_text

HEADER = "tb_model.h"


def files(model: Model, holds_tflite: bool = True) -> dict[str, str]:
    # C has no empty array, so one byte stands in for a file that does not fit in flash.
    content = np.frombuffer(model.tflite if holds_tflite else b"\0", np.uint8)
    header = c_text.header(
        HEADER,
        c_text.define("TB_MODEL_HASH", model.hash),
        c_text.define("TB_MODEL_VIEW", model.info.view),
        c_text.define("TB_MODEL_LABEL_COUNT", len(model.info.labels)),
        c_text.define("TB_MODEL_TFLITE_BYTES", content.size if holds_tflite else 0),
        "",
        "extern const char *const tb_model_labels[TB_MODEL_LABEL_COUNT];",
        c_text.declaration("tb_model_tflite", content),
    )
    labels = c_text.string_array("tb_model_labels", model.info.labels)
    return {
        HEADER: header,
        "tb_model.c": c_text.source(HEADER, labels, c_text.array("tb_model_tflite", content)),
    }
