"""An operator as a .tflite file holds it, in plain values, so that no layer needs the flatbuffer library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.tensor import Tensor, layer_refusal

FILE_IDENTIFIER = b"TFL3"
# The types of constant that are read and written, by their names in TFLite's schema.
CONSTANT_TYPES: dict[str, np.dtype[Any]] = {
    "INT8": np.dtype(np.int8),
    "INT32": np.dtype("<i4"),
    "INT64": np.dtype("<i8"),
}


@dataclass(frozen=True)
class TfliteBuiltin:
    """An operator in TFLite's schema: its name, its options table if any, and its first int8 version."""

    code: str
    options_table: str = ""
    version: int = 1


@dataclass(frozen=True, eq=False)
class TfliteConstant:
    """Weights, biases or indices. Where there are several `scales`, they run along `axis`."""

    data: NDArray[Any]
    scales: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    zero_point: int = 0
    axis: int = 0

    @classmethod
    def indices(cls, values: ArrayLike) -> "TfliteConstant":
        return cls(np.asarray(values, np.int32))


@dataclass(frozen=True, eq=False)
class TfliteOperation:
    """`code` and the keys of `options` are the names in TFLite's schema. An input left out is None."""

    code: str
    inputs: tuple[Tensor | TfliteConstant | None, ...]
    output: Tensor
    options: Mapping[str, Any] = field(default_factory=dict)

    def refusal(self, reason: str) -> InputError:
        return layer_refusal(self.output.name, self.code, reason)

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and self.inputs[index] is not None

    def tensor(self, index: int) -> Tensor:
        operand = self.inputs[index] if self.has(index) else None
        if isinstance(operand, Tensor):
            return operand
        if operand is None or operand.data.dtype != np.int8 or operand.scales.size != 1:
            raise self.refusal(f"input {index} must be int8 with one scale")
        name = f"{self.output.name}/constant{index}"
        return Tensor(name, operand.data.shape, float(operand.scales[0]), operand.zero_point, operand.data)

    def constant(self, index: int) -> TfliteConstant:
        operand = self.inputs[index] if self.has(index) else None
        if not isinstance(operand, TfliteConstant):
            raise self.refusal(f"input {index} must be a constant")
        return operand

    def integers(self, index: int) -> tuple[int, ...]:
        return tuple(int(value) for value in self.constant(index).data.ravel())
