"""Fully connected layers."""

from dataclasses import dataclass
from typing import Any

from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.weighted import Weighted


@dataclass(frozen=True, eq=False, kw_only=True)
class FullyConnected(Weighted):
    """`weights` is (output channels, depth). The input, whatever its shape, is `rows` runs of `depth`."""

    TFLITE_CODES = ("FULLY_CONNECTED",)
    WEIGHT_RANK = 2

    @property
    def depth(self) -> int:
        return self.weights.shape[1]

    @property
    def rows(self) -> int:
        return self.input.size // self.depth

    def check(self) -> None:
        super().check()
        self.require(self.input.size % self.depth == 0, "its weights do not match its input")
        self.require(
            self.output.shape[-1:] == (self.channels,) and self.output.size == self.rows * self.channels,
            "its weights do not match its output",
        )

    def run(self, *values: Int8Array) -> Int8Array:
        return self.requantize(self.centred(values[0]).reshape(self.rows, -1) @ self.weights.T)

    @property
    def tflite_options(self) -> dict[str, Any]:
        return super().tflite_options | {"KeepNumDims": len(self.output.shape) > 2}
