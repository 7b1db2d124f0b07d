"""An int8 array between two layers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.limits import MAX_NAME_CHARACTERS, MAX_RANK, MAX_TENSOR_ELEMENTS

INT8_MIN, INT8_MAX = -128, 127

EVERY_INT8 = np.arange(INT8_MIN, INT8_MAX + 1).astype(np.int8)
# Within this range, the product or the ratio of two scales is still a finite float32.
SCALE_RANGE = (1e-18, 1e18)

Int8Array = NDArray[np.int8]
Shape = tuple[int, ...]

# A scale and a zero point.
Quantization = tuple[float, int]


@dataclass(frozen=True, eq=False)
class Tensor:
    """Each stored integer `q` stands for `(q - zero_point) * scale`.

    `shape` includes the batch, and `scale` is exactly a float32. A constant operand has `data`. Tensors
    compare and hash by identity.
    """

    name: str
    shape: Shape
    scale: float
    zero_point: int
    data: Int8Array | None = None

    def __post_init__(self) -> None:
        if len(self.shape) > MAX_RANK or min(self.shape, default=1) < 1 or self.size > MAX_TENSOR_ELEMENTS:
            raise InputError(
                f"tensor {self.name!r} has shape {self.shape[: MAX_RANK + 1]}: a tensor has up to "
                f"{MAX_RANK} axes and 1 to {MAX_TENSOR_ELEMENTS:,} elements"
            )
        if not (SCALE_RANGE[0] <= self.scale <= SCALE_RANGE[1] and INT8_MIN <= self.zero_point <= INT8_MAX):
            raise InputError(
                f"tensor {self.name!r} has scale {self.scale} and zero point {self.zero_point}, "
                "which is no usable int8 quantisation"
            )
        object.__setattr__(self, "scale", float(np.float32(self.scale)))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def quantization(self) -> Quantization:
        return self.scale, self.zero_point

    def quantize(self, real: ArrayLike) -> Int8Array:
        """Divides in float32 and rounds halves away from zero, as TFLite does."""
        steps = (np.asarray(real, np.float32) / np.float32(self.scale)).astype(np.float64)
        return saturate(np.trunc(steps + np.copysign(0.5, steps)) + self.zero_point)

    def dequantize(self, values: Int8Array) -> NDArray[np.float64]:
        return (values.astype(np.float64) - self.zero_point) * self.scale


def plain_name(name: str) -> str:
    """A name from a model file, cut short and made printable, so that it can stand in a one-line message."""
    return "".join(letter if letter.isprintable() else "?" for letter in name[:MAX_NAME_CHARACTERS])


def saturate(values: ArrayLike, low: int = INT8_MIN, high: int = INT8_MAX) -> Int8Array:
    return np.asarray(np.minimum(np.maximum(values, low), high)).astype(np.int8)


def quantization_covering(low: float, high: float) -> Quantization:
    """The finest quantisation that holds this range, and zero."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = (high - low) / 255 or 1.0
    return scale, round(-128 - low / scale)


def layer_refusal(name: str, kind: str, reason: str) -> InputError:
    """A layer goes by the name of the tensor that it writes."""
    return InputError(f"layer {name!r} ({kind}): {reason}")
