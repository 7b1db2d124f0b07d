"""Rescaling, and the clamps that a converter could not fuse into the layer before."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.graph.fixed_point import Multiplier, widen
from tinybearing_compiler.graph.layer import Lookup
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.tensor import Int8Array, saturate
from tinybearing_compiler.graph.weighted import MAX_SHIFT


@dataclass(frozen=True, eq=False, kw_only=True)
class Requantize(Lookup):
    TFLITE_CODES = ("QUANTIZE",)

    @property
    def multiplier(self) -> Multiplier:
        return Multiplier.of(self.input.scale / self.output.scale)

    def check(self) -> None:
        super().check()
        self.require(self.multiplier.shift <= MAX_SHIFT, "its output's scale is too small for its input")

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(self.multiplier.apply(widen(values) - self.input.zero_point) + self.output.zero_point)


@dataclass(frozen=True, eq=False, kw_only=True)
class Relu(Requantize):
    TFLITE_CODES = ("RELU",)

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(super().function(values), low=self.output.zero_point)


@dataclass(frozen=True, eq=False, kw_only=True)
class LeakyRelu(Relu):
    TFLITE_CODES = ("LEAKY_RELU",)

    alpha: float

    def check(self) -> None:
        super().check()
        self.require(abs(self.alpha) <= 1, "its slope must lie between -1 and 1")

    def function(self, values: Int8Array) -> Int8Array:
        slope = self.input.scale * float(np.float32(self.alpha)) / self.output.scale
        below = Multiplier.of(slope).apply(widen(values) - self.input.zero_point) + self.output.zero_point
        return np.where(values < self.input.zero_point, saturate(below), super().function(values))

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        return {"alpha": operation.options["Alpha"]}

    def to_tflite(self) -> Operation:
        return Operation("LEAKY_RELU", self.inputs, self.output, {"Alpha": self.alpha})


@dataclass(frozen=True, eq=False, kw_only=True)
class Relu6(Lookup):
    """TFLite Micro clamps at the input's scale and does not rescale, whatever the output's scale says."""

    TFLITE_CODES = ("RELU6",)

    def function(self, values: Int8Array) -> Int8Array:
        return saturate(values, self.input.zero_point, int(self.input.quantize(6.0)))
