"""An operator as a .tflite file holds it, less the flatbuffer: what each layer reads from and writes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.tensor import Tensor


@dataclass(frozen=True, eq=False)
class Constant:
    """Weights, biases or indices. Several `scales` run along `axis`."""

    data: NDArray[Any]
    scales: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))
    zero_point: int = 0
    axis: int = 0

    @classmethod
    def indices(cls, values: ArrayLike) -> "Constant":
        return cls(np.asarray(values, np.int32))


@dataclass(frozen=True, eq=False)
class Operation:
    """`code` and the keys of `options` are the names in TFLite's schema."""

    code: str
    inputs: tuple[Tensor | Constant | None, ...]
    output: Tensor
    options: Mapping[str, Any] = field(default_factory=dict)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"layer {self.output.name!r} ({self.code}): {reason}")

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

    def constant(self, index: int) -> Constant:
        operand = self.inputs[index] if self.has(index) else None
        if not isinstance(operand, Constant):
            raise self.refusal(f"input {index} must be a constant")
        return operand

    def integers(self, index: int) -> tuple[int, ...]:
        return tuple(int(value) for value in self.constant(index).data.ravel())
