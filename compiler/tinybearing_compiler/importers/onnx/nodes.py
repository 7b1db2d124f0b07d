"""Reads ONNX's nodes and constants into plain values. A QOperator becomes the QDQ nodes it stands for."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import onnx
from numpy.typing import NDArray
from onnx import TensorProto

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.limits import MAX_OPERANDS, MAX_TENSOR_ELEMENTS, LimitCounter
from tinybearing_compiler.graph.onnx_lowering import QOperator
from tinybearing_compiler.graph.onnx_values import OnnxNode
from tinybearing_compiler.graph.tensor import plain_name
from tinybearing_compiler.operators import QOPERATORS

READABLE_TYPES = {
    TensorProto.FLOAT,
    TensorProto.DOUBLE,
    TensorProto.INT8,
    TensorProto.UINT8,
    TensorProto.INT32,
    TensorProto.INT64,
    TensorProto.BOOL,
}


def read_array(stored: TensorProto) -> NDArray[Any]:
    """Refuses external data, by which a model could have any other file read."""
    name = plain_name(stored.name)
    if stored.data_location == TensorProto.EXTERNAL or stored.external_data:
        raise InputError(f"tensor {name!r} is kept in another file: save the model as one file")
    if stored.data_type not in READABLE_TYPES:
        raise InputError(
            f"tensor {name!r} is {TensorProto.DataType.Name(stored.data_type)}, which is not supported"
        )
    LimitCounter("elements in a tensor", MAX_TENSOR_ELEMENTS).add(math.prod(stored.dims[:MAX_OPERANDS]))
    return onnx.numpy_helper.to_array(stored)


def read_nodes(stored: onnx.NodeProto) -> Iterator[OnnxNode]:
    LimitCounter("inputs to a layer", MAX_OPERANDS).add(max(len(stored.input), len(stored.output)))
    attributes = {attribute.name: _attribute(attribute) for attribute in stored.attribute}
    name = plain_name(stored.name or stored.output[0])
    node = OnnxNode(name, plain_name(stored.op_type), tuple(stored.input), tuple(stored.output), attributes)
    if node.kind in QOPERATORS:
        yield from _as_qdq(node, *QOPERATORS[node.kind])
    else:
        yield node


def _attribute(stored: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(stored)
    if isinstance(value, TensorProto):
        return read_array(value)
    return value.decode() if isinstance(value, bytes) else value


def _as_qdq(node: OnnxNode, kind: str, form: QOperator) -> Iterator[OnnxNode]:
    """The new tensors' names hold a NUL, so that they differ from any name that an exporter gives."""
    if node.attributes.get("channels_last") or not node.has(form.output_scale):
        raise node.refusal("it must be channels-first, with a quantised output")
    output, operands = node.outputs[0], node.inputs[form.operands]
    weight_axis = 0 if node.attributes.get("transB") else form.weight_axis
    inputs = []
    for start in range(0, len(operands), 3):
        inputs.append(f"{output}\0input{start}")
        yield OnnxNode(
            node.name, "DequantizeLinear", operands[start : start + 3], (inputs[-1],), {"axis": weight_axis}
        )
    if form.bias is not None and node.has(form.bias):
        inputs.append(node.inputs[form.bias])
    real = f"{output}\0real"
    yield replace(node, kind=kind, inputs=tuple(inputs), outputs=(real,))
    yield OnnxNode(node.name, "QuantizeLinear", (real, *node.inputs[form.output_scale :][:2]), (output,))
