"""What convolution, depthwise and fully connected layers share: weights, a bias and a rescaling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.graph.fixed_point import INT32_MAX, INT32_MIN, MAX_SHIFT, Multiplier, as_int64
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.onnx_lowering import NOT_QUANTISED, OnnxLowering
from tinybearing_compiler.graph.onnx_values import OnnxConstant, OnnxNode
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Int8Array, Shape, saturate
from tinybearing_compiler.graph.tflite_operation import TfliteConstant, TfliteOperation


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
        """The input less its zero point, in doubles, which hold every sum exactly and multiply fast."""
        return values.astype(np.float64) - self.input.zero_point

    def requantize(self, accumulators: NDArray[Any]) -> Int8Array:
        scaled = self.multiplier.apply(as_int64(accumulators) + self.bias)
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
    def tflite_fields(cls, operation: TfliteOperation) -> dict[str, Any]:
        weights = operation.constant(1)
        if weights.data.ndim != cls.WEIGHT_RANK or weights.zero_point:
            raise operation.refusal(f"its weights need {cls.WEIGHT_RANK} axes and a zero point of 0")
        channels = weights.data.shape[cls.CHANNEL_AXIS]
        bias = operation.constant(2).data.ravel() if operation.has(2) else np.zeros(channels, np.int32)
        fields = {"weights": weights.data, "weight_scales": weights.scales, "bias": bias}
        return super().tflite_fields(operation) | fields

    def to_tflite(self) -> TfliteOperation:
        weights = TfliteConstant(self.weights, self.weight_scales, axis=self.CHANNEL_AXIS)
        bias = TfliteConstant(self.bias, self.accumulator_scales.astype(np.float32))
        return TfliteOperation(
            self.tflite_code, (self.input, weights, bias), self.output, self.tflite_options
        )


def onnx_weights(
    lowering: OnnxLowering, node: OnnxNode, channel_axis: int
) -> tuple[Int8Array, NDArray[np.float32]]:
    """The node's weights as symmetric int8, output channels first, with one scale or one for each channel."""
    stored = lowering.constant(node, 1)
    if stored.scales is None:
        raise node.refusal(f"its weights are not quantised: {NOT_QUANTISED}")
    real, element_scales = (np.moveaxis(array, channel_axis, 0) for array in (stored.array, stored.scales))
    rest = tuple(range(1, real.ndim))
    scales = element_scales.min(rest, keepdims=True).astype(np.float32)
    integers = np.rint(real / scales)
    # TFLite has no zero point for weights, so a channel that needs one is quantised afresh.
    overflows = (integers.max(rest, keepdims=True) > INT8_MAX) | (
        integers.min(rest, keepdims=True) < INT8_MIN
    )
    scales = np.where(overflows, np.abs(real).max(rest, keepdims=True) / INT8_MAX, scales).astype(np.float32)
    distinct = scales.ravel() if np.ptp(scales) else scales.ravel()[:1]
    return np.rint(real / scales).astype(np.int8), distinct


def emit_weighted(
    lowering: OnnxLowering,
    node: OnnxNode,
    kind: type[Weighted],
    source: Tensor,
    shape: Shape,
    weights: Int8Array,
    scales: NDArray[np.float32],
    bias_shape: Shape,
    **fields: Any,
) -> Tensor:
    """Emits the node as one layer, with its bias and its activation.

    `bias_shape` is the ONNX shape that a constant which is added afterwards must have, to count as a bias.
    """
    accumulator_scales = source.scale * scales.astype(np.float64)
    bias = np.zeros(shape[-1])
    if node.has(2):
        stored = lowering.constant(node, 2).array.ravel()
        is_quantised = stored.dtype == np.int32
        bias += stored * (
            _qoperator_bias_scales(lowering, node, source) if is_quantised else node.attributes.get("beta", 1)
        )
    result, added = _absorb_added_bias(lowering, node.outputs[0], bias_shape)
    quantization = lowering.declared_quantization(result)
    if quantization is None:
        raise node.refusal(f"its output is not quantised: {NOT_QUANTISED}")
    return lowering.emit(
        kind,
        node.name,
        [source],
        shape,
        quantization,
        weights=np.ascontiguousarray(weights),
        weight_scales=scales,
        bias=np.clip(np.rint((bias + added) / accumulator_scales), INT32_MIN, INT32_MAX).astype(np.int32),
        activation=lowering.fused_activation(result),
        **fields,
    )


def _qoperator_bias_scales(lowering: OnnxLowering, node: OnnxNode, source: Tensor) -> NDArray[np.float64]:
    """A QOperator's int32 bias is in units of the input's scale times the stored weights' scales."""
    scales = np.asarray(lowering.constant(node, 1).scales, np.float64)
    by_channel = scales if node.kind == "Conv" or node.attributes.get("transB") else scales.T
    return source.scale * node.attributes.get("alpha", 1) * by_channel.reshape(len(by_channel), -1)[:, 0]


def _absorb_added_bias(lowering: OnnxLowering, name: str, bias_shape: Shape) -> tuple[str, NDArray[Any]]:
    """Takes over an Add of a constant to the unquantised result. Gives the sum's name and the constant."""
    reader = lowering.only_reader(name)
    if reader and reader.kind == "Add":
        other = lowering.operands.get(reader.inputs[reader.inputs[0] == name])
        if (
            isinstance(other, OnnxConstant)
            and (1,) * (len(bias_shape) - len(other.shape)) + other.shape == bias_shape
        ):
            lowering.absorbed[reader] = name
            return reader.outputs[0], other.array.ravel()
    return name, np.zeros(1)
