"""Reads an int8 .tflite file, whoever converted it."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import OPERATORS, Graph, Layer, Reshape, Tensor, tflite_idioms
from tinybearing_compiler.graph.limits import MAX_NODES, MAX_OPERANDS, MAX_RANK, Allowance
from tinybearing_compiler.graph.network import within_limits
from tinybearing_compiler.graph.operation import Constant, Operation
from tinybearing_compiler.graph.rewrites import simplified
from tinybearing_compiler.graph.tensor import plain_name
from tinybearing_compiler.graph.tflite_schema import DTYPES, builtin, fields_of, names_of

LAYER_TYPES = {code: layer_type for layer_type in OPERATORS for code in layer_type.TFLITE_CODES}
UNSUPPORTED = "this operator is not supported"
EDGE_CODES = ("QUANTIZE", "DEQUANTIZE")
# What the flatbuffer's accessors raise when an offset, a length or an index is wrong.
CORRUPTION = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class _Node:
    code: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    stored: Any


def read_tflite(content: bytes, metadata_key: str) -> tuple[Graph, bytes | None]:
    """The int8 part of the model, less any conversion from or to float or uint8 at its two ends."""
    try:
        file = _File(content)
        return simplified(file.graph()), file.metadata(metadata_key)
    except CORRUPTION as error:
        raise InputError("the .tflite file is cut short or corrupt") from error


class _File:
    def __init__(self, content: bytes) -> None:
        self.model = tflite.Model.GetRootAs(content)
        self.subgraph = self.model.Subgraphs(0)
        self._operands: dict[int, Tensor | Constant] = {}

    def metadata(self, key: str) -> bytes | None:
        for index in range(min(self.model.MetadataLength(), MAX_NODES)):
            entry = self.model.Metadata(index)
            if entry.Name() == key.encode():
                return self._buffer(entry.Buffer()).tobytes()
        return None

    def graph(self) -> Graph:
        counts = (self.subgraph.InputsLength(), self.subgraph.OutputsLength())
        if counts != (1, 1):
            raise InputError("the model must have one input and one output, not {} and {}".format(*counts))
        Allowance("operators", MAX_NODES).spend(self.subgraph.OperatorsLength())
        first, last = self.subgraph.Inputs(0), self.subgraph.Outputs(0)
        nodes = _leading_to(last, [self._node(index) for index in range(self.subgraph.OperatorsLength())])
        if nodes and nodes[-1].code in EDGE_CODES and not self._is_int8(last):
            nodes.pop()
        if nodes and nodes[0].code in EDGE_CODES and not self._is_int8(first):
            first = nodes.pop(0).outputs[0]
        # A DEQUANTIZE inside the model serves some float operator, which is the one to name.
        nodes = [node for node in nodes if node.code != "DEQUANTIZE"]
        for node in nodes:
            if node.code not in LAYER_TYPES and node.code not in tflite_idioms.CODES:
                raise self._refusal(node, UNSUPPORTED)
        layers = within_limits(map(_layer, tflite_idioms.plain_operations(map(self._operation, nodes))))
        return Graph(self._activation(first), layers, layers[-1].output)

    def _node(self, index: int) -> _Node:
        stored = self.subgraph.Operators(index)
        Allowance("inputs to a layer", MAX_OPERANDS).spend(max(stored.InputsLength(), stored.OutputsLength()))
        entry = _item(self.model, "OperatorCodes", stored.OpcodeIndex())
        number = max(entry.BuiltinCode(), entry.DeprecatedBuiltinCode())
        code = _text(entry.CustomCode()) or names_of(tflite.BuiltinOperator).get(number, f"operator {number}")
        inputs = tuple(_vector(stored, "Inputs").tolist())
        # A reshape's target is its output's shape, so whatever computes that at run time is left out.
        needed = inputs[:1] if code in Reshape.TFLITE_CODES else inputs
        return _Node(code, needed, tuple(_vector(stored, "Outputs").tolist()), stored)

    def _operation(self, node: _Node) -> Operation:
        try:
            output = self._activation(node.outputs[0])
            inputs = tuple(None if index < 0 else self._operand(index) for index in node.inputs)
        except InputError as error:
            raise self._refusal(node, str(error)) from error
        return Operation(node.code, inputs, output, _options(node))

    def _refusal(self, node: _Node, reason: str) -> InputError:
        return InputError(f"layer {self._name(node.outputs[0])!r} ({node.code}): {reason}")

    def _stored(self, index: int) -> Any:
        return _item(self.subgraph, "Tensors", index)

    def _name(self, index: int) -> str:
        """TensorFlow joins the names of everything that it fused with semicolons."""
        return _text(self._stored(index).Name()).partition(";")[0] or f"tensor{index}"

    def _is_int8(self, index: int) -> bool:
        return self._stored(index).Type() == tflite.TensorType.INT8

    def _buffer(self, index: int) -> NDArray[np.uint8]:
        return _vector(_item(self.model, "Buffers", index), "Data")

    def _activation(self, index: int) -> Tensor:
        operand = self._operand(index)
        if isinstance(operand, Constant):
            raise InputError(f"tensor {self._name(index)!r} is both computed and constant")
        return operand

    def _operand(self, index: int) -> Tensor | Constant:
        if index not in self._operands:
            self._operands[index] = self._read_operand(index)
        return self._operands[index]

    def _read_operand(self, index: int) -> Tensor | Constant:
        stored, name = self._stored(index), self._name(index)
        shape = tuple(_vector(stored, "Shape")[: MAX_RANK + 1].tolist())
        content, quantization = self._buffer(stored.Buffer()), stored.Quantization()
        scales, zero_points = _vector(quantization, "Scale"), _vector(quantization, "ZeroPoint")
        if not (self._is_int8(index) or (content.size and stored.Type() in DTYPES)):
            kind = names_of(tflite.TensorType).get(stored.Type(), "of an unknown type").lower()
            raise InputError(f"tensor {name!r} is {kind}: convert the model with full int8 quantisation")
        if stored.Sparsity() or (zero_points != zero_points[:1]).any():
            raise InputError(f"tensor {name!r} is sparse, or has several zero points")
        zero_point = int(zero_points[0]) if zero_points.size else 0
        if content.size:
            return Constant(content.view(DTYPES[stored.Type()]).reshape(shape), scales, zero_point)
        if scales.size != 1:
            raise InputError(f"tensor {name!r} must have one scale, not {scales.size}")
        return Tensor(name, shape, float(scales[0]), zero_point)


def _layer(operation: Operation) -> Layer:
    if operation.code not in LAYER_TYPES:
        raise operation.refusal(UNSUPPORTED)
    return LAYER_TYPES[operation.code].from_tflite(operation)


def _leading_to(output: int, nodes: list[_Node]) -> list[_Node]:
    needed, kept = {output}, []
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return kept[::-1]


def _options(node: _Node) -> dict[str, Any]:
    name, stored = builtin(node.code).options, node.stored.BuiltinOptions()
    if not (name and stored):
        return {}
    options = getattr(tflite, name)()
    options.Init(stored.Bytes, stored.Pos)
    return {field: getattr(options, field)() for field in fields_of(name)}


def _item(table: Any, field: str, index: int) -> Any:
    """The generated accessors check no index."""
    return getattr(table, field)(range(getattr(table, f"{field}Length")())[index])


def _vector(table: Any, field: str) -> NDArray[Any]:
    present = table is not None and getattr(table, f"{field}Length")()
    return getattr(table, f"{field}AsNumpy")() if present else np.empty(0, np.float32)


def _text(stored: bytes | None) -> str:
    return plain_name((stored or b"").decode(errors="replace"))
