"""Operators on two tensors. They broadcast as NumPy does, and either may be a constant."""

from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np

from tinybearing_compiler.graph.fixed_point import Multiplier, Wide, widen
from tinybearing_compiler.graph.layer import EVERY_INT8, Clamped, Layer
from tinybearing_compiler.graph.tensor import Int8Array, saturate
from tinybearing_compiler.graph.weighted import MAX_SHIFT


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Layer):
    ARITY = 2

    @cached_property
    def table(self) -> Int8Array | None:
        constants = [tensor for tensor in self.inputs if tensor is not self.input]
        if any(tensor.data is None or tensor.size > 1 for tensor in constants):
            return None
        return self.run(*(EVERY_INT8 if t.data is None else t.data.ravel() for t in self.inputs))

    def check(self) -> None:
        first, second = (tensor.shape for tensor in self.inputs)
        sizes = list(zip_longest(first[::-1], second[::-1], fillvalue=1))
        self.require(all(a == b or 1 in (a, b) for a, b in sizes), f"{first} and {second} do not broadcast")
        self.require_shape(np.broadcast_shapes(first, second))


@dataclass(frozen=True, eq=False, kw_only=True)
class Add(Binary, Clamped):
    """Each input, less its zero point, is raised by LEFT_SHIFT bits and rescaled; then the sum is."""

    TFLITE_CODES = ("ADD",)
    LEFT_SHIFT = 20

    @property
    def shared_scale(self) -> float:
        return 2 * max(tensor.scale for tensor in self.inputs)

    @cached_property
    def input_multipliers(self) -> tuple[Multiplier, ...]:
        return tuple(Multiplier.of(tensor.scale / self.shared_scale) for tensor in self.inputs)

    @cached_property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.shared_scale / (2**self.LEFT_SHIFT * self.output.scale))

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= 0, "its output's scale is too small for its inputs")

    def rescaled(self, index: int, values: Int8Array) -> Wide:
        raised = (widen(values) - self.inputs[index].zero_point) << self.LEFT_SHIFT
        return self.input_multipliers[index].apply(raised)

    def requantize(self, sums: Wide) -> Int8Array:
        return saturate(self.multiplier.apply(sums) + self.output.zero_point, *self.output_range)

    def run(self, *values: Int8Array) -> Int8Array:
        return self.requantize(self.rescaled(0, values[0]) + self.rescaled(1, values[1]))


@dataclass(frozen=True, eq=False, kw_only=True)
class Multiply(Binary, Clamped):
    TFLITE_CODES = ("MUL",)

    @cached_property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.inputs[0].scale * self.inputs[1].scale / self.output.scale)

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= MAX_SHIFT, "its output's scale is too small for its inputs")

    def run(self, *values: Int8Array) -> Int8Array:
        first, second = (widen(v) - tensor.zero_point for v, tensor in zip(values, self.inputs, strict=True))
        return saturate(self.multiplier.apply(first * second) + self.output.zero_point, *self.output_range)


@dataclass(frozen=True, eq=False, kw_only=True)
class Maximum(Binary):
    """Compares the stored integers, with no rescaling."""

    TFLITE_CODES = ("MAXIMUM",)

    def run(self, *values: Int8Array) -> Int8Array:
        return np.maximum(values[0], values[1])


@dataclass(frozen=True, eq=False, kw_only=True)
class Minimum(Binary):
    """Compares the stored integers, with no rescaling."""

    TFLITE_CODES = ("MINIMUM",)

    def run(self, *values: Int8Array) -> Int8Array:
        return np.minimum(values[0], values[1])
