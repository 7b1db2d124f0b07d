"""Fully connected layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinybearing_compiler.graph.onnx_lowering import OnnxLowering, QOperator, onnx_rule
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.graph.tflite_operation import TfliteBuiltin
from tinybearing_compiler.operators.transpose import arranged
from tinybearing_compiler.operators.weighted import Weighted, emit_weighted, onnx_weights


@dataclass(frozen=True, eq=False, kw_only=True)
class FullyConnected(Weighted):
    """`weights` is (output channels, depth). The input, whatever its shape, is `rows` vectors of `depth`."""

    TFLITE_BUILTINS = (TfliteBuiltin("FULLY_CONNECTED", "FullyConnectedOptions", version=5),)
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

    @property
    def tflite_micro_scratch_bytes(self) -> int:
        """An int32 for each output channel."""
        return 4 * self.channels


@onnx_rule(
    "Gemm", moves_axes=True, qoperator=QOperator("QGemm", slice(0, 6), output_scale=7, bias=6, weight_axis=1)
)
@onnx_rule(
    "MatMul",
    moves_axes=True,
    qoperator=QOperator("QLinearMatMul", slice(0, 6), output_scale=6, weight_axis=1),
)
def lower_gemm(lowering: OnnxLowering, node: OnnxNode) -> OnnxTensor:
    value = lowering.tensor(node)
    weights, scales = onnx_weights(lowering, node, channel_axis=0 if node.attributes.get("transB") else -1)
    if node.attributes.get("transA") or weights.ndim != 2 or weights.shape[1] != value.shape[-1]:
        raise node.refusal("it must multiply its input, as it stands, by a matching constant matrix")
    scales = scales * np.float32(node.attributes.get("alpha", 1))
    channels, depth = weights.shape
    order = tuple(range(value.rank))
    if value.indices.size == depth:
        # Reordering the weights once saves transposing a flattened image on every run.
        weights = weights[:, np.argsort(value.indices.ravel())]
        value = OnnxTensor.stored_in(value.tensor, value.shape, order)
    rows = arranged(lowering, node.name, value, order, (value.indices.size // depth, depth))
    bias_shape = (1,) * (value.rank - 1) + (channels,)
    output = emit_weighted(
        lowering, node, FullyConnected, rows, (rows.shape[0], channels), weights, scales, bias_shape
    )
    return OnnxTensor.stored_in(output, (*value.shape[:-1], channels), order)
