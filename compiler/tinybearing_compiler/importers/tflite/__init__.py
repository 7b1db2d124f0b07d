"""Reads an int8 .tflite file, whoever converted it."""

import struct
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import tflite
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph, Layer, Tensor
from tinybearing_compiler.graph.graph import within_limits
from tinybearing_compiler.graph.limits import MAX_NODES, MAX_OPERANDS, MAX_RANK, LimitCounter
from tinybearing_compiler.graph.tensor import layer_refusal, plain_name
from tinybearing_compiler.graph.tflite_operation import CONSTANT_TYPES, TfliteConstant, TfliteOperation
from tinybearing_compiler.importers.tflite.idioms import DILATION_CODES, without_idioms
from tinybearing_compiler.operators import TFLITE_BUILTINS, TFLITE_LAYERS, Reshape

UNSUPPORTED = "this operator is not supported"
CONVERSION_CODES = ("QUANTIZE", "DEQUANTIZE")
# What the flatbuffer's accessors raise when an offset, a length or an index is wrong.
CORRUPTION = (struct.error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class _StoredOperator:
    """`inputs` and `outputs` are indices of tensors, and `stored` is the flatbuffer's own table."""

    code: str
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    stored: Any


def read_tflite(content: bytes, metadata_key: str | None = None) -> tuple[Graph, bytes | None]:
    """The int8 part of the model, less any conversion at its two ends; and its metadata under the key."""
    try:
        reader = _TfliteReader(content)
        return reader.graph().simplified(), reader.metadata(metadata_key) if metadata_key else None
    except CORRUPTION as error:
        raise InputError("the .tflite file is cut short or corrupt") from error


class _TfliteReader:
    def __init__(self, content: bytes) -> None:
        self.model = tflite.Model.GetRootAs(content)
        self.subgraph = self.model.Subgraphs(0)
        self._operands: dict[int, Tensor | TfliteConstant] = {}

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
        LimitCounter("operators", MAX_NODES).add(self.subgraph.OperatorsLength())
        first, last = self.subgraph.Inputs(0), self.subgraph.Outputs(0)
        nodes = _ancestors(last, [self._node(index) for index in range(self.subgraph.OperatorsLength())])
        if nodes and nodes[-1].code in CONVERSION_CODES and not self._is_int8(last):
            nodes.pop()
        if nodes and nodes[0].code in CONVERSION_CODES and not self._is_int8(first):
            first = nodes.pop(0).outputs[0]
        # A DEQUANTIZE inside the model feeds a float operator, which is the one that the refusal should name.
        nodes = [node for node in nodes if node.code != "DEQUANTIZE"]
        for node in nodes:
            if node.code not in TFLITE_LAYERS and node.code not in DILATION_CODES:
                raise self._refusal(node, UNSUPPORTED)
        layers = within_limits(chain.from_iterable(map(_layers, without_idioms(map(self._operation, nodes)))))
        return Graph(self._activation(first), layers, layers[-1].output)

    def _node(self, index: int) -> _StoredOperator:
        stored = self.subgraph.Operators(index)
        LimitCounter("inputs to a layer", MAX_OPERANDS).add(
            max(stored.InputsLength(), stored.OutputsLength())
        )
        entry = _item(self.model, "OperatorCodes", stored.OpcodeIndex())
        number = max(entry.BuiltinCode(), entry.DeprecatedBuiltinCode())
        code = _text(entry.CustomCode()) or _names_of(tflite.BuiltinOperator).get(
            number, f"operator {number}"
        )
        inputs = tuple(_vector(stored, "Inputs").tolist())
        # A reshape's target is its output's shape, so whatever computes that at run time is left out.
        needed = inputs[:1] if TFLITE_LAYERS.get(code) is Reshape else inputs
        return _StoredOperator(code, needed, tuple(_vector(stored, "Outputs").tolist()), stored)

    def _operation(self, node: _StoredOperator) -> TfliteOperation:
        try:
            output = self._activation(node.outputs[0])
            inputs = tuple(None if index < 0 else self._operand(index) for index in node.inputs)
        except InputError as error:
            raise self._refusal(node, str(error)) from error
        return TfliteOperation(node.code, inputs, output, _options(node))

    def _refusal(self, node: _StoredOperator, reason: str) -> InputError:
        return layer_refusal(self._name(node.outputs[0]), node.code, reason)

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
        if isinstance(operand, TfliteConstant):
            raise InputError(f"tensor {self._name(index)!r} is both computed and constant")
        return operand

    def _operand(self, index: int) -> Tensor | TfliteConstant:
        if index not in self._operands:
            self._operands[index] = self._read_operand(index)
        return self._operands[index]

    def _read_operand(self, index: int) -> Tensor | TfliteConstant:
        stored, name = self._stored(index), self._name(index)
        shape = tuple(_vector(stored, "Shape")[: MAX_RANK + 1].tolist())
        content, quantization = self._buffer(stored.Buffer()), stored.Quantization()
        scales, zero_points = _vector(quantization, "Scale"), _vector(quantization, "ZeroPoint")
        kind = _names_of(tflite.TensorType).get(stored.Type(), "of an unknown type")
        if not (self._is_int8(index) or (content.size and kind in CONSTANT_TYPES)):
            raise InputError(
                f"tensor {name!r} is {kind.lower()}: convert the model with full int8 quantisation"
            )
        if stored.Sparsity() or (zero_points != zero_points[:1]).any():
            raise InputError(f"tensor {name!r} is sparse, or has several zero points")
        zero_point = int(zero_points[0]) if zero_points.size else 0
        if content.size:
            return TfliteConstant(content.view(CONSTANT_TYPES[kind]).reshape(shape), scales, zero_point)
        if scales.size != 1:
            raise InputError(f"tensor {name!r} must have one scale, not {scales.size}")
        return Tensor(name, shape, float(scales[0]), zero_point)


def _layers(operation: TfliteOperation) -> list[Layer]:
    if operation.code not in TFLITE_LAYERS:
        raise operation.refusal(UNSUPPORTED)
    return TFLITE_LAYERS[operation.code].from_tflite(operation)


def _ancestors(output: int, nodes: list[_StoredOperator]) -> list[_StoredOperator]:
    """The operators that the tensor `output` depends on, in their order."""
    needed, kept = {output}, []
    for node in reversed(nodes):
        if needed.intersection(node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    return kept[::-1]


def _options(node: _StoredOperator) -> dict[str, Any]:
    builtin = TFLITE_BUILTINS.get(node.code)
    name, stored = builtin.options_table if builtin else "", node.stored.BuiltinOptions()
    if not (name and stored):
        return {}
    options = getattr(tflite, name)()
    options.Init(stored.Bytes, stored.Pos)
    return {field: getattr(options, field)() for field in _fields_of(name)}


def _item(table: Any, field: str, index: int) -> Any:
    """An entry of a flatbuffer's vector. The generated accessors check no index, so this does."""
    return getattr(table, field)(range(getattr(table, f"{field}Length")())[index])


def _vector(table: Any, field: str) -> NDArray[Any]:
    present = table is not None and getattr(table, f"{field}Length")()
    return getattr(table, f"{field}AsNumpy")() if present else np.empty(0, np.float32)


def _text(stored: bytes | None) -> str:
    return plain_name((stored or b"").decode(errors="replace"))


@cache
def _names_of(enumeration: type) -> dict[int, str]:
    return {number: name for name, number in vars(enumeration).items() if name.isupper()}


@cache
def _fields_of(table: str) -> list[str]:
    prefix = f"{table}Add"
    return [name.removeprefix(prefix) for name in vars(tflite) if name.startswith(prefix)]
