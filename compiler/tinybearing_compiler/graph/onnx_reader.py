"""Reads a quantised ONNX file, whoever made it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph, Layer, Tensor
from tinybearing_compiler.graph.from_onnx import RULES
from tinybearing_compiler.graph.from_onnx.constants import fold
from tinybearing_compiler.graph.from_onnx.lowering import CONVERSIONS, Lowering
from tinybearing_compiler.graph.from_onnx.nodes import INTEGER_OFFSETS, Node, read_array, read_nodes
from tinybearing_compiler.graph.from_onnx.quantization import input_quantization
from tinybearing_compiler.graph.from_onnx.values import Known, Value, channels_last
from tinybearing_compiler.graph.limits import MAX_GRAPH_ELEMENTS, MAX_NODES, Allowance
from tinybearing_compiler.graph.network import within_limits
from tinybearing_compiler.graph.rewrites import simplified
from tinybearing_compiler.graph.tensor import plain_name

CHANNELS_FIRST_KINDS = ("AveragePool", "Conv", "GlobalAveragePool", "GlobalMaxPool", "MaxPool")
LAYOUT_KEEPING_KINDS = tuple(
    set(RULES) - {"Flatten", "Gemm", "MatMul", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}
)
# What NumPy and ONNX raise when a node's shapes, types or attributes make no sense together.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError)


@dataclass(frozen=True, eq=False)
class Lowered:
    """`values` says where each of the file's computed tensors lies in those of `unsimplified`."""

    unsimplified: Graph
    metadata: str | None
    values: dict[str, Value]
    input_name: str

    @property
    def graph(self) -> Graph:
        return simplified(self.unsimplified)


def read_onnx(content: bytes, metadata_key: str) -> Lowered:
    """Channels-first images, at the input and at the output, become channels-last."""
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            return _lower(onnx.ModelProto.FromString(content), metadata_key)
    except (DecodeError, *MALFORMED) as error:
        raise InputError("the file is cut short, corrupt, or neither ONNX nor .tflite") from error


def _lower(model: onnx.ModelProto, metadata_key: str) -> Lowered:
    stored = model.graph
    Allowance("operators", MAX_NODES).spend(max(len(stored.node), len(stored.initializer)))
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    metadata = {entry.key: entry.value for entry in model.metadata_props}.get(metadata_key)
    constants = {tensor.name: Known(read_array(tensor)) for tensor in stored.initializer}
    inputs = [entry for entry in stored.input if entry.name not in constants]
    if (len(inputs), len(stored.output)) != (1, 1):
        raise InputError(
            f"the model must have one input and one output, not {len(inputs)} and {len(stored.output)}"
        )
    nodes = [node for entry in stored.node for node in read_nodes(entry)]
    _require_one_writer_each(nodes, {inputs[0].name, *constants})
    lowering = Lowering(nodes, opset)
    lowering.named.update(constants)
    elements = Allowance("activations and weights", MAX_GRAPH_ELEMENTS)
    # Constants go first, because a layer looks ahead to scales that may be stated further on.
    nodes = [node for node in nodes if not _fold(lowering, node, elements)]
    first = _input_value(lowering, inputs[0], channels_first=metadata is not None)
    lowering.named[inputs[0].name] = first
    layers = within_limits(layer for node in nodes for layer in _layers(lowering, node, elements))
    output = _output_tensor(lowering, nodes, stored.output[0].name)
    graph = Graph(first.tensor, (*layers, *lowering.new_layers), output)
    values = {name: value for name, value in lowering.named.items() if isinstance(value, Value)}
    return Lowered(graph, metadata, values, inputs[0].name)


def _require_one_writer_each(nodes: list[Node], written: set[str]) -> None:
    """With every name written once, before it is read, looking ahead cannot go round in a circle."""
    for node in nodes:
        if not written.issuperset(filter(None, node.inputs)) or written.intersection(node.outputs):
            raise node.refusal("it reads a tensor that nothing has written, or writes one a second time")
        written.update(filter(None, node.outputs))


def _fold(lowering: Lowering, node: Node, elements: Allowance) -> bool:
    if any(name and name not in lowering.named for name in node.inputs):
        return False
    known = fold(node, [lowering.named.get(name) for name in node.inputs], lowering.opset)
    if known:
        elements.spend(known.array.size)
        lowering.named[node.outputs[0]] = known
    return known is not None


def _layers(lowering: Lowering, node: Node, elements: Allowance) -> Iterator[Layer]:
    if node in lowering.absorbed:
        lowering.named[node.outputs[0]] = lowering.named[lowering.absorbed[node]]
    elif not _fold(lowering, node, elements):
        if node.kind not in RULES:
            raise node.refusal("this operator is not supported")
        try:
            result = RULES[node.kind](lowering, node)
        except MALFORMED as error:
            raise node.refusal("its inputs and attributes do not fit together") from error
        for name, value in zip(node.outputs, result if isinstance(result, list) else [result], strict=False):
            elements.spend(0 if node.kind in CONVERSIONS else value.places.size)
            lowering.named[name] = value
    while lowering.new_layers:
        yield lowering.new_layers.pop(0)


def _input_value(lowering: Lowering, stored: onnx.ValueInfoProto, channels_first: bool) -> Value:
    name, described = plain_name(stored.name), stored.type.tensor_type
    shape = tuple(
        size.dim_value if size.dim_value > 0 or axis else 1 for axis, size in enumerate(described.shape.dim)
    )
    if min(shape, default=0) < 1 or described.elem_type not in INTEGER_OFFSETS:
        raise InputError(f"input {name!r} must be float, int8 or uint8, with every size but the batch fixed")
    later = lowering.following(stored.name, LAYOUT_KEEPING_KINDS)
    channels_first = channels_first or any(node.kind in CHANNELS_FIRST_KINDS for node in later)
    order = channels_last(len(shape)) if channels_first else tuple(range(len(shape)))
    tensor = Tensor(name, tuple(shape[axis] for axis in order), *input_quantization(lowering, stored.name))
    return Value.stored_in(tensor, shape, order, INTEGER_OFFSETS[described.elem_type])


def _output_tensor(lowering: Lowering, nodes: list[Node], name: str) -> Tensor:
    value = lowering.named[name]
    if not isinstance(value, Value):
        raise InputError("the model's output does not depend on its input")
    images: set[str] = set()
    for node in nodes:
        if node.kind in CHANNELS_FIRST_KINDS or (
            node.kind in LAYOUT_KEEPING_KINDS and images & {*node.inputs}
        ):
            images.update(node.outputs)
    order = channels_last(value.rank) if name in images else tuple(range(value.rank))
    return lowering.arranged(plain_name(name), value, order, tuple(value.shape[axis] for axis in order))
