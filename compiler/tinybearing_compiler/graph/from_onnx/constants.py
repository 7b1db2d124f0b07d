"""Works out the nodes whose inputs are all constants: weights, and the arithmetic on shapes."""

import math
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from tinybearing_compiler.graph.from_onnx.nodes import Node
from tinybearing_compiler.graph.from_onnx.values import Known, Value
from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS

MOVING = {"Flatten", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze"}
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


def fold(node: Node, operands: list[Known | Value | None], opset: int) -> Known | None:
    """The node's result, if that does not depend on the model's input and we can work it out."""
    if node.kind == "Constant":
        return Known(np.asarray(next(iter(node.attributes.values()))))
    first = operands[0]
    if node.kind == "Shape" and first:
        return Known(
            np.array(first.shape[node.attributes.get("start") : node.attributes.get("end")], np.int64)
        )
    if not isinstance(first, Known) or any(isinstance(operand, Value) for operand in operands):
        return None
    arrays = [operand.array if isinstance(operand, Known) else None for operand in operands]
    if node.kind == "Identity":
        return first
    if node.kind in ("QuantizeLinear", "DequantizeLinear"):
        return _converted(node, *arrays)
    if node.kind not in MOVING | COMPUTING:
        return None
    if _largest_result(node, [array for array in arrays if array is not None]) > MAX_TENSOR_ELEMENTS:
        raise node.refusal("its result is too large")
    keeps_steps = node.kind in MOVING and first.steps is not None
    steps = _evaluated(node, [first.steps, *arrays[1:]], opset) if keeps_steps else None
    return Known(_evaluated(node, arrays, opset), steps)


def _converted(node: Node, array: Any, scale: Any, zero_point: Any = None) -> Known:
    zero_point = np.uint8(0) if zero_point is None else zero_point
    scale, zero_point = (_along(part, node.attributes.get("axis", 1), array) for part in (scale, zero_point))
    if node.kind == "DequantizeLinear":
        real = (array.astype(np.result_type(array, np.float32)) - zero_point) * scale
        return Known(real, np.broadcast_to(scale, array.shape))
    bounds = np.iinfo(zero_point.dtype)
    return Known(
        np.clip(np.rint(array / scale) + zero_point, bounds.min, bounds.max).astype(zero_point.dtype)
    )


def _along(values: NDArray[Any], axis: int, array: NDArray[Any]) -> NDArray[Any]:
    shape = [1] * array.ndim
    if values.size > 1:
        shape[axis] = array.shape[axis]
    return values.reshape(shape)


def _largest_result(node: Node, arrays: list[NDArray[Any]]) -> float:
    if node.kind in ("ConstantOfShape", "Expand"):
        return arrays[0].size * float(np.prod(arrays[-1], dtype=np.float64))
    if node.kind in MOVING | {"Concat"}:
        return sum(array.size for array in arrays)
    if node.kind == "Gather":
        return math.prod(array.size for array in arrays)
    return math.prod(np.broadcast_shapes(*(array.shape for array in arrays)))


def _evaluated(node: Node, arrays: list[Any], opset: int) -> NDArray[Any]:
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
