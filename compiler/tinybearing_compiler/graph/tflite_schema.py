"""What the .tflite reader and writer need to know of TFLite's schema."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import tflite

FILE_IDENTIFIER = b"TFL3"
SCHEMA_VERSION = 3


@dataclass(frozen=True)
class Builtin:
    """An operator's options table, if we use it, and the first version of the operator that takes int8."""

    options: str = ""
    version: int = 1


BUILTINS = {
    "ADD": Builtin("AddOptions", 2),
    "AVERAGE_POOL_2D": Builtin("Pool2DOptions", 2),
    "CONCATENATION": Builtin("ConcatenationOptions", 2),
    "CONV_2D": Builtin("Conv2DOptions", 3),
    "DEPTHWISE_CONV_2D": Builtin("DepthwiseConv2DOptions", 3),
    "FULLY_CONNECTED": Builtin("FullyConnectedOptions", 5),
    "LEAKY_RELU": Builtin("LeakyReluOptions", 2),
    "LOGISTIC": Builtin(version=2),
    "MAXIMUM": Builtin(version=2),
    "MAX_POOL_2D": Builtin("Pool2DOptions", 2),
    "MEAN": Builtin("ReducerOptions", 2),
    "MINIMUM": Builtin(version=2),
    "MUL": Builtin("MulOptions", 3),
    "PAD": Builtin(version=2),
    "PADV2": Builtin(version=2),
    "REDUCE_MAX": Builtin("ReducerOptions", 2),
    "RELU": Builtin(version=2),
    "RELU6": Builtin(version=2),
    "SOFTMAX": Builtin("SoftmaxOptions", 2),
    "STRIDED_SLICE": Builtin("StridedSliceOptions", 2),
    "SUB": Builtin("SubOptions", 2),
    "TANH": Builtin(version=2),
    "TRANSPOSE": Builtin(version=2),
}

DTYPES: dict[int, np.dtype[Any]] = {
    tflite.TensorType.INT8: np.dtype(np.int8),
    tflite.TensorType.INT32: np.dtype("<i4"),
    tflite.TensorType.INT64: np.dtype("<i8"),
}


def builtin(code: str) -> Builtin:
    return BUILTINS.get(code, Builtin())


@cache
def names_of(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


@cache
def fields_of(table: str) -> list[str]:
    prefix = f"{table}Add"
    return [name.removeprefix(prefix) for name in vars(tflite) if name.startswith(prefix)]
