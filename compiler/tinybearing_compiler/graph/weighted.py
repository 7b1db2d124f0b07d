"""What convolution, depthwise and fully connected layers share: weights, a bias and a rescaling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph.fixed_point import Multiplier, widen
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.tensor import Int8Array, saturate

MAX_SHIFT = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Weighted(Clamped):
    """output = clamp(multiplier * (bias + sum((input - its zero point) * weights)) + output zero point)

    Weights are symmetric. `weight_scales` has one entry, or one for each output channel.
    """

    WEIGHT_RANK: ClassVar[int]
    CHANNEL_AXIS: ClassVar[int] = 0

    weights: Int8Array
    weight_scales: NDArray[np.float32]
    bias: NDArray[np.int32]

    @property
    def channels(self) -> int:
        return self.weights.shape[self.CHANNEL_AXIS]

    @property
    def macs(self) -> int:
        return self.output.size * (self.weights.size // self.channels)

    @property
    def constant_bytes(self) -> int:
        return self.weights.nbytes + self.bias.nbytes

    @property
    def accumulator_scales(self) -> NDArray[np.floating]:
        return self.input.scale * self.weight_scales.astype(np.float64)

    @cached_property
    def multiplier(self) -> Multiplier:
        """Always one for each output channel."""
        scales = np.broadcast_to(self.accumulator_scales, self.channels)
        return Multiplier.of(scales / self.output.scale)

    def centred(self, values: Int8Array) -> NDArray[np.float64]:
        """Doubles hold every sum of products exactly, and multiply faster than integers."""
        return values.astype(np.float64) - self.input.zero_point

    def requantize(self, sums: NDArray[Any]) -> Int8Array:
        scaled = self.multiplier.apply(widen(sums) + self.bias)
        return saturate(scaled + self.output.zero_point, *self.output_range)

    def check(self) -> None:
        weights, scales = self.weights, self.weight_scales
        self.require(weights.dtype == np.int8, f"its weights are {weights.dtype}, not int8")
        self.require(weights.ndim == self.WEIGHT_RANK and weights.size, f"its weights are {weights.shape}")
        self.require(
            self.bias.dtype == np.int32 and self.bias.shape == (self.channels,),
            "it needs one int32 bias for each output channel",
        )
        self.require(
            scales.shape in ((1,), (self.channels,)) and np.isfinite(scales).all() and (scales >= 0).all(),
            "its weights need one positive scale, or one for each output channel",
        )
        largest = self.input.scale * float(scales.max()) / self.output.scale
        self.require(largest < 2**MAX_SHIFT, "its output's scale is too small for its weights")

    @classmethod
    def tflite_fields(cls, operation: Operation) -> dict[str, Any]:
        weights = operation.constant(1)
        if weights.data.ndim != cls.WEIGHT_RANK or weights.zero_point:
            raise operation.refusal(f"its weights need {cls.WEIGHT_RANK} axes and a zero point of 0")
        channels = weights.data.shape[cls.CHANNEL_AXIS]
        bias = operation.constant(2).data.ravel() if operation.has(2) else np.zeros(channels, np.int32)
        fields = {"weights": weights.data, "weight_scales": weights.scales, "bias": bias}
        return super().tflite_fields(operation) | fields

    def to_tflite(self) -> Operation:
        weights = Constant(self.weights, self.weight_scales, axis=self.CHANNEL_AXIS)
        bias = Constant(self.bias, self.accumulator_scales.astype(np.float32))
        return Operation(self.TFLITE_CODES[0], (self.input, weights, bias), self.output, self.tflite_options)
