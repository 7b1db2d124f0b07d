"""Makes int8 .tflite files that owe nothing to our own writer, for benchmarks and tests. Needs TensorFlow."""

import contextlib
import hashlib
import inspect
import io
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from tinybearing_compiler import toolchain

# The random inputs from which the converter finds each tensor's range. A chosen figure.
CALIBRATION_EXAMPLES = 8


def converted(
    architecture: Callable[[Any, Any], Any],
    shape: tuple[int, ...],
    *,
    edges: str = "int8",
    batch_size: int | None = 1,
    per_channel_dense: bool = True,
) -> Path:
    """`architecture(keras.layers, input)` gives the output. `edges` is the type of the input and output.

    The file is cached by the source that made it, so TensorFlow is imported only the first time.
    """
    settings = (shape, edges, batch_size, per_channel_dense)
    source = Path(inspect.getfile(architecture)).read_text() + Path(__file__).read_text()
    key = hashlib.sha256(repr((settings, source)).encode()).hexdigest()[:16]
    path = toolchain.cache_dir() / "keras" / f"{architecture.__name__}-{key}.tflite"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
                path.with_suffix(".part").write_bytes(_convert(architecture, *settings))
            path.with_suffix(".part").replace(path)
    return path


def _convert(
    architecture: Callable[[Any, Any], Any],
    shape: tuple[int, ...],
    edges: str,
    batch_size: int | None,
    per_channel_dense: bool,
) -> bytes:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    import keras
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    random = np.random.default_rng(0)
    examples = random.uniform(-1, 1, (CALIBRATION_EXAMPLES, *shape)).astype(np.float32)
    first = keras.Input(shape, batch_size)
    model = keras.Model(first, architecture(keras.layers, first))
    for weights in model.weights:
        if weights.name in ("bias", "beta"):
            weights.assign(random.normal(0, 0.2, weights.shape))
    # One pass sets each batch normalisation to what it sees, which keeps every layer's output in range.
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(examples, training=True)

    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([example[np.newaxis]] for example in examples)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.as_dtype(edges)
    converter._experimental_disable_per_channel_quantization_for_dense_layers = not per_channel_dense
    return converter.convert()
