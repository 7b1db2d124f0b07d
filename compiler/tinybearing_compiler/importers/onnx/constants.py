"""Constant folding: works out the nodes whose inputs are all constants, such as weights and shapes."""

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS
from tinybearing_compiler.graph.onnx_lowering import CONVERSIONS
from tinybearing_compiler.graph.onnx_values import OnnxConstant, OnnxNode, OnnxOperand, OnnxTensor

# The nodes that are folded. These only rearrange elements, so each element keeps its scale.
REARRANGING = {"Flatten", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}
COMPUTING = {
    "Add",
    "Cast",
    "CastLike",
    "Clip",
    "Concat",
    "ConstantOfShape",
    "Div",
    "Expand",
    "Gather",
    "Mul",
    "Sub",
}


def fold(node: OnnxNode, operands: list[OnnxOperand | None], opset: int) -> OnnxConstant | None:
    """The node's result, if that does not depend on the model's input and we can work it out."""
    if node.kind == "Constant":
        return OnnxConstant(np.asarray(next(iter(node.attributes.values()))))
    first = operands[0]
    if node.kind == "Shape" and first:
        return OnnxConstant(
            np.array(first.shape[node.attributes.get("start") : node.attributes.get("end")], np.int64)
        )
    if not isinstance(first, OnnxConstant) or any(isinstance(operand, OnnxTensor) for operand in operands):
        return None
    arrays = [operand.array if isinstance(operand, OnnxConstant) else None for operand in operands]
    if node.kind == "Identity":
        return first
    if node.kind in CONVERSIONS:
        return _quantized_or_dequantized(node, *arrays)
    if node.kind not in REARRANGING | COMPUTING:
        return None
    if _result_size_bound(node, [array for array in arrays if array is not None]) > MAX_TENSOR_ELEMENTS:
        raise node.refusal("its result is too large")
    keeps_scales = node.kind in REARRANGING and first.scales is not None
    scales = _evaluated(node, [first.scales, *arrays[1:]], opset) if keeps_scales else None
    return OnnxConstant(_evaluated(node, arrays, opset), scales)


def _quantized_or_dequantized(node: OnnxNode, array: Any, scale: Any, zero_point: Any = None) -> OnnxConstant:
    zero_point = np.uint8(0) if zero_point is None else zero_point
    scale, zero_point = (_along(part, node.attributes.get("axis", 1), array) for part in (scale, zero_point))
    if node.kind == "DequantizeLinear":
        real = (array.astype(np.result_type(array, np.float32)) - zero_point) * scale
        return OnnxConstant(real, np.broadcast_to(scale, array.shape))
    bounds = np.iinfo(zero_point.dtype)
    return OnnxConstant(
        np.clip(np.rint(array / scale) + zero_point, bounds.min, bounds.max).astype(zero_point.dtype)
    )


def _along(values: NDArray[Any], axis: int, array: NDArray[Any]) -> NDArray[Any]:
    """One value, or one for each index of `axis`, shaped to broadcast against `array`."""
    shape = [1] * array.ndim
    if values.size > 1:
        shape[axis] = array.shape[axis]
    return values.reshape(shape)


def _result_size_bound(node: OnnxNode, arrays: list[NDArray[Any]]) -> float:
    if node.kind in ("ConstantOfShape", "Expand"):
        return arrays[0].size * float(np.prod(arrays[-1], dtype=np.float64))
    if node.kind in REARRANGING | {"Concat"}:
        return sum(array.size for array in arrays)
    if node.kind == "Gather":
        return math.prod(array.size for array in arrays)
    return math.prod(np.broadcast_shapes(*(array.shape for array in arrays)))


def _evaluated(node: OnnxNode, arrays: list[Any], opset: int) -> NDArray[Any]:
    from onnx.reference import ReferenceEvaluator

    names = ["" if array is None else f"input{index}" for index, array in enumerate(arrays)]
    attributes = {
        name: onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in node.attributes.items()
    }
    stored = onnx.helper.make_node(node.kind, names, ["output"], **attributes)
    feeds = {name: array for name, array in zip(names, arrays, strict=True) if name}
    (result,) = ReferenceEvaluator(stored, opsets={"": opset}).run(None, feeds)
    return np.asarray(result)
