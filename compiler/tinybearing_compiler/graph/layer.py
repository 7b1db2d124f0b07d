"""The base classes of the operators."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from tinybearing_compiler.graph.tensor import EVERY_INT8, INT8_MIN, Int8Array, Shape, Tensor, layer_refusal
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin, TfliteOperation


class Activation(IntEnum):
    """A clamp fused into a layer, numbered as in TFLite's schema."""

    NONE = 0
    RELU = 1
    RELU_N1_TO_1 = 2
    RELU6 = 3


ACTIVATION_RANGES = {
    Activation.NONE: (-np.inf, np.inf),
    Activation.RELU: (0.0, np.inf),
    Activation.RELU_N1_TO_1: (-1.0, 1.0),
    Activation.RELU6: (0.0, 6.0),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """One use of an operator in a graph. It checks its operands when it is made."""

    # The TFLite operators that are read as this layer. The first is the one written.
    TFLITE_BUILTINS: ClassVar[tuple[TfliteBuiltin, ...]]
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
        """The first input that is not a constant."""
        return next((tensor for tensor in self.inputs if tensor.data is None), self.inputs[0])

    @property
    def macs(self) -> int:
        """Multiply-accumulates in one run."""
        return 0

    @property
    def constant_bytes(self) -> int:
        return sum(tensor.size for tensor in self.inputs if tensor.data is not None)

    @property
    def operation_count(self) -> int:
        """An upper bound on the arithmetic in one run, for the limit on a model's size."""
        return max(self.macs, self.input.size, self.output.size)

    @property
    def table(self) -> Int8Array | None:
        """The layer as a lookup table, `output = table[input + 128]`, or None if it cannot be one."""
        return None

    def check(self) -> None:
        """The shape rule: refuses operands whose shapes or scales the operator cannot take."""
        raise NotImplementedError

    def run(self, *values: Int8Array) -> Int8Array:
        """The integer reference: the output's elements in order, from one array for each of `inputs`."""
        raise NotImplementedError

    def require(self, condition: object, reason: str) -> None:
        if not condition:
            raise layer_refusal(self.name, self.kind, reason)

    def require_shape(self, shape: Shape) -> None:
        self.require(self.output.shape == shape, f"its output is {self.output.shape}, but should be {shape}")

    def merged_with(self, producer: "Layer | None") -> "Layer":
        """This layer with the work of its input's `producer` taken over, where that keeps every bit."""
        return self

    @classmethod
    def from_tflite(cls, operation: TfliteOperation) -> list["Layer"]:
        """The layers that do the operation's work: usually one."""
        inputs = tuple(operation.tensor(index) for index in range(cls.ARITY))
        return [cls(inputs=inputs, output=operation.output, **cls.tflite_fields(operation))]

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        """The layer's fields other than `inputs` and `output`."""
        return {}

    @property
    def tflite_code(self) -> str:
        return self.TFLITE_BUILTINS[0].code

    @property
    def tflite_options(self) -> dict[str, Any]:
        """The fields of the operator's options table, by their names in TFLite's schema."""
        return {}

    def to_tflite(self) -> TfliteOperation:
        return TfliteOperation(self.tflite_code, self.inputs, self.output, self.tflite_options)

    def for_tflite_micro(self) -> list["Layer"]:
        """The same work in layers that TFLite Micro can run, where it lacks this form of the operator."""
        return [self]

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """The most that TFLite Micro's reference kernel or its CMSIS-NN kernel takes from the arena."""
        return 0


@dataclass(frozen=True, eq=False, kw_only=True)
class Clamped(Layer):
    """A layer that can end in a fused activation."""

    activation: Activation = Activation.NONE

    @cached_property
    def output_range(self) -> tuple[int, int]:
        """The least and greatest stored integers that the activation lets through."""
        low, high = self.output.quantize(ACTIVATION_RANGES[self.activation])
        return int(low), int(high)

    @classmethod
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        code = operation.options.get("FusedActivationFunction", 0)
        if code not in ACTIVATION_RANGES:
            raise operation.refusal("only ReLU, ReLU6 and a clamp to [-1, 1] can be fused")
        return {"activation": Activation(code)}

    @property
    def tflite_options(self) -> dict[str, Any]:
        return {"FusedActivationFunction": int(self.activation)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(Layer):
    """A function of one int8. It runs as a table of 256 entries, so it needs no kernel of its own."""

    def function(self, values: Int8Array) -> Int8Array:
        raise NotImplementedError

    @cached_property
    def table(self) -> Int8Array:
        return self.function(EVERY_INT8)

    def check(self) -> None:
        self.require_shape(self.input.shape)

    def run(self, *values: Int8Array) -> Int8Array:
        return self.table[values[0].astype(np.intp) - INT8_MIN]
