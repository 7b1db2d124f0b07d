"""Pooling. It works on the stored integers, with no rescaling, and leaves the padding out."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from tinybearing_compiler.graph.fixed_point import widen
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.sliding import Sliding
from tinybearing_compiler.graph.tensor import INT8_MIN, Int8Array, saturate


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Clamped):
    sliding: Sliding

    @property
    def steps(self) -> int:
        return self.output.size * self.sliding.tap_count

    def check(self) -> None:
        sliding = self.sliding
        sliding.check(self, self.input.shape[-1] if self.input.shape else 0)
        self.require(sliding.dilation == (1, 1), "pooling cannot be dilated")
        self.require(sliding.always_meets_image, "its padding is as wide as its window")

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        kernel = (operation.options["FilterHeight"], operation.options["FilterWidth"])
        return super().tflite_fields(operation) | {"sliding": Sliding.from_tflite(operation, kernel)}

    @property
    def tflite_options(self) -> dict[str, Any]:
        kernel = dict(zip(("FilterHeight", "FilterWidth"), self.sliding.kernel, strict=True))
        return super().tflite_options | self.sliding.tflite_options(self.input.shape) | kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class MaxPool(Pool):
    TFLITE_CODES = ("MAX_POOL_2D",)

    def run(self, *values: Int8Array) -> Int8Array:
        return saturate(reduce(np.maximum, self.sliding.taps(values[0], INT8_MIN)), *self.output_range)


@dataclass(frozen=True, eq=False, kw_only=True)
class AveragePool(Pool):
    """The sum over the count of pixels inside the image, with halves rounded away from zero."""

    TFLITE_CODES = ("AVERAGE_POOL_2D",)

    def check(self) -> None:
        super().check()
        self.require(
            self.sliding.tflite_padding(self.input.shape) is not None,
            "TFLite can leave padding out of an average only where it is SAME padding",
        )

    def run(self, *values: Int8Array) -> Int8Array:
        sums = reduce(np.add, self.sliding.taps(widen(values[0]), 0))
        counts = reduce(np.add, self.sliding.taps(np.ones((*self.input.shape[:3], 1), np.int64), 0))
        return saturate(np.sign(sums) * ((np.abs(sums) + counts // 2) // counts), *self.output_range)
