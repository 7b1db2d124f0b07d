"""ONNX nodes as plain values, with each QOperator spelled out as the QDQ nodes that it stands for."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import onnx
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.limits import MAX_OPERANDS, MAX_TENSOR_ELEMENTS, Allowance
from tinybearing_compiler.graph.tensor import plain_name

Type = onnx.TensorProto
INTEGER_OFFSETS: dict[int, int | None] = {Type.FLOAT: None, Type.INT8: 0, Type.UINT8: 128}
READABLE_TYPES = {Type.FLOAT, Type.DOUBLE, Type.INT8, Type.UINT8, Type.INT32, Type.INT64, Type.BOOL}


@dataclass(frozen=True, eq=False)
class Node:
    """An input left out is the empty string."""

    name: str
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def has(self, index: int) -> bool:
        return index < len(self.inputs) and bool(self.inputs[index])

    def refusal(self, reason: str) -> InputError:
        return InputError(f"layer {self.name!r} ({self.kind}): {reason}")


@dataclass(frozen=True)
class QOperator:
    """Where the operands and the output's scale lie among its inputs. A scale is followed by a zero point.

    `weight_axis` is the axis of the second operand's scales, where it has several.
    """

    kind: str
    operands: slice
    output_scale: int
    bias: int | None = None
    weight_axis: int = 0


QOPERATORS = {
    "QGemm": QOperator("Gemm", slice(0, 6), 7, bias=6, weight_axis=1),
    "QLinearAdd": QOperator("Add", slice(0, 6), 6),
    "QLinearAveragePool": QOperator("AveragePool", slice(0, 3), 3),
    "QLinearConcat": QOperator("Concat", slice(2, None), 0),
    "QLinearConv": QOperator("Conv", slice(0, 6), 6, bias=8),
    "QLinearGlobalAveragePool": QOperator("GlobalAveragePool", slice(0, 3), 3),
    "QLinearLeakyRelu": QOperator("LeakyRelu", slice(0, 3), 3),
    "QLinearMatMul": QOperator("MatMul", slice(0, 6), 6, weight_axis=1),
    "QLinearMul": QOperator("Mul", slice(0, 6), 6),
    "QLinearSigmoid": QOperator("Sigmoid", slice(0, 3), 3),
    "QLinearSoftmax": QOperator("Softmax", slice(0, 3), 3),
}


def read_array(stored: onnx.TensorProto) -> NDArray[Any]:
    """Never opens another file, which a model could name to have it read."""
    name = plain_name(stored.name)
    if stored.data_location == Type.EXTERNAL or stored.external_data:
        raise InputError(f"tensor {name!r} is kept in another file: save the model as one file")
    if stored.data_type not in READABLE_TYPES:
        raise InputError(f"tensor {name!r} is {Type.DataType.Name(stored.data_type)}, which is not supported")
    Allowance("elements in a tensor", MAX_TENSOR_ELEMENTS).spend(math.prod(stored.dims[:MAX_OPERANDS]))
    return onnx.numpy_helper.to_array(stored)


def read_nodes(stored: onnx.NodeProto) -> Iterator[Node]:
    Allowance("inputs to a layer", MAX_OPERANDS).spend(max(len(stored.input), len(stored.output)))
    attributes = {attribute.name: _attribute(attribute) for attribute in stored.attribute}
    name = plain_name(stored.name or stored.output[0])
    node = Node(name, plain_name(stored.op_type), tuple(stored.input), tuple(stored.output), attributes)
    if node.kind in QOPERATORS:
        yield from _spelled_out(node, QOPERATORS[node.kind])
    else:
        yield node


def _attribute(stored: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(stored)
    if isinstance(value, onnx.TensorProto):
        return read_array(value)
    return value.decode() if isinstance(value, bytes) else value


def _spelled_out(node: Node, form: QOperator) -> Iterator[Node]:
    if node.attributes.get("channels_last") or not node.has(form.output_scale):
        raise node.refusal("it must be channels-first, with a quantised output")
    output, operands = node.outputs[0], node.inputs[form.operands]
    weight_axis = 0 if node.attributes.get("transB") else form.weight_axis
    inputs = []
    for start in range(0, len(operands), 3):
        inputs.append(f"{output}\0input{start}")
        yield Node(
            node.name, "DequantizeLinear", operands[start : start + 3], (inputs[-1],), {"axis": weight_axis}
        )
    if form.bias is not None and node.has(form.bias):
        inputs.append(node.inputs[form.bias])
    real = f"{output}\0real"
    yield replace(node, kind=form.kind, inputs=tuple(inputs), outputs=(real,))
    yield Node(node.name, "QuantizeLinear", (real, *node.inputs[form.output_scale :][:2]), (output,))
