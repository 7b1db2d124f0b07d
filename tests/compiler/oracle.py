"""The real TFLite Micro interpreter, and the inputs on which we compare with it."""

import numpy as np
from tflite_micro.python.tflite_micro import runtime

AMPLE_ARENA_BYTES = 4 * 2**20


def tflite_micro_outputs(content, inputs, arena_bytes=AMPLE_ARENA_BYTES):
    interpreter = runtime.Interpreter.from_bytes(content, arena_size=arena_bytes)
    outputs = []
    for values in inputs:
        interpreter.set_input(values, 0)
        interpreter.invoke()
        outputs.append(interpreter.get_output(0).copy())
    return outputs


def probing_inputs(tensor, seed=0):
    """Random values, small ones around the zero point, a mix of the two extremes, and each extreme alone."""
    random, shape = np.random.default_rng(seed), tensor.shape
    inputs = (
        random.integers(-128, 128, shape),
        np.clip(tensor.zero_point + random.integers(-12, 13, shape), -128, 127),
        random.choice([-128, 127], shape),
        np.full(shape, -128),
        np.full(shape, 127),
    )
    return [values.astype(np.int8) for values in inputs]
