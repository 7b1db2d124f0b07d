"""What all operators share."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array, Shape, Tensor

EVERY_INT8 = np.arange(INT8_MIN, INT8_MAX + 1).astype(np.int8)


class Activation(IntEnum):
    """A clamp fused into a layer, numbered as in TFLite's schema."""

    NONE = 0
    RELU = 1
    RELU_N1_TO_1 = 2
    RELU6 = 3


ACTIVATION_BOUNDS = {
    Activation.NONE: (-np.inf, np.inf),
    Activation.RELU: (0.0, np.inf),
    Activation.RELU_N1_TO_1: (-1.0, 1.0),
    Activation.RELU6: (0.0, 6.0),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """One operator at work. A layer that exists is consistent: it refuses bad operands when it is made."""

    # The TFLite operators that are read as this layer; the first is the one written.
    TFLITE_CODES: ClassVar[tuple[str, ...]]
    ARITY: ClassVar[int] = 1

    inputs: tuple[Tensor, ...]
    output: Tensor

    def __post_init__(self) -> None:
        self.check()

    @property
    def name(self) -> str:
        return self.output.name

    @property
    def kind(self) -> str:
        return type(self).__name__

    @property
    def input(self) -> Tensor:
        """The first input that is no constant."""
        return next((tensor for tensor in self.inputs if tensor.data is None), self.inputs[0])

    @property
    def macs(self) -> int:
        return 0

    @property
    def constant_bytes(self) -> int:
        return sum(tensor.size for tensor in self.inputs if tensor.data is not None)

    @property
    def steps(self) -> int:
        """A bound on the work of running the layer."""
        return max(self.macs, self.input.size, self.output.size)

    @property
    def table(self) -> Int8Array | None:
        """`table[q + 128]` is the output, where that depends only on the same element `q` of `input`."""
        return None

    def check(self) -> None:
        raise NotImplementedError

    def run(self, *values: Int8Array) -> Int8Array:
        """The output's elements in order, from one array for each of `inputs`."""
        raise NotImplementedError

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            raise InputError(f"layer {self.name!r} ({self.kind}): {reason}")

    def require_shape(self, shape: Shape) -> None:
        self.require(self.output.shape == shape, f"its output is {self.output.shape}, but should be {shape}")

    @classmethod
    def from_tflite(cls, operation: Operation) -> Self:
        inputs = tuple(operation.tensor(index) for index in range(cls.ARITY))
        return cls(inputs=inputs, output=operation.output, **cls.tflite_fields(operation))

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        """The fields beyond `inputs` and `output`."""
        return {}

    def to_tflite(self) -> Operation:
        return Operation(self.TFLITE_CODES[0], self.inputs, self.output)


@dataclass(frozen=True, eq=False, kw_only=True)
class Clamped(Layer):
    """A layer that can end in a fused activation."""

    activation: Activation = Activation.NONE

    @cached_property
    def output_range(self) -> tuple[int, int]:
        low, high = self.output.quantize(ACTIVATION_BOUNDS[self.activation])
        return int(low), int(high)

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        code = operation.options.get("FusedActivationFunction", 0)
        if code not in ACTIVATION_BOUNDS:
            raise operation.refusal("only ReLU, ReLU6 and a clamp to [-1, 1] can be fused")
        return {"activation": Activation(code)}

    @property
    def tflite_options(self) -> dict[str, Any]:
        return {"FusedActivationFunction": int(self.activation)}

    def to_tflite(self) -> Operation:
        return Operation(self.TFLITE_CODES[0], self.inputs, self.output, self.tflite_options)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(Layer):
    """A function of one int8, and so a table of 256."""

    def function(self, values: Int8Array) -> Int8Array:
        raise NotImplementedError

    @cached_property
    def table(self) -> Int8Array:
        return self.function(EVERY_INT8)

    def check(self) -> None:
        self.require_shape(self.input.shape)

    def run(self, *values: Int8Array) -> Int8Array:
        return self.table[values[0].astype(np.intp) - INT8_MIN]
