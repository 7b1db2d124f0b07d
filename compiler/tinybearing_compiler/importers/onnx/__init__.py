"""Reads a quantised ONNX file, in QDQ or QOperator form, whoever made it.

Each node is lowered by the rule in its operator's file.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph, Layer, Tensor
from tinybearing_compiler.graph.graph import within_limits
from tinybearing_compiler.graph.limits import MAX_GRAPH_ELEMENTS, MAX_NODES, LimitCounter
from tinybearing_compiler.graph.onnx_lowering import (
    CONVERSIONS,
    NOT_QUANTISED,
    ONNX_RULES,
    OnnxLowering,
    commutes_with_quantization,
)
from tinybearing_compiler.graph.onnx_values import (
    INTEGER_OFFSETS,
    OnnxConstant,
    OnnxNode,
    OnnxTensor,
    channels_last,
)
from tinybearing_compiler.graph.tensor import (
    INT8_MAX,
    INT8_MIN,
    Quantization,
    plain_name,
    quantization_covering,
)
from tinybearing_compiler.importers.onnx.constants import fold
from tinybearing_compiler.importers.onnx.nodes import read_array, read_nodes
from tinybearing_compiler.operators.transpose import arranged

# What NumPy and ONNX raise when a node's shapes, types or attributes make no sense together.
MALFORMED = (ArithmeticError, AttributeError, LookupError, RuntimeError, StopIteration, TypeError, ValueError)

# What undoes each operator that a model may apply to its float input before it quantises it.
INVERSES = {"Add": np.subtract, "Div": np.multiply, "Mul": np.divide, "Sub": np.add}


@dataclass(frozen=True, eq=False)
class LoweredOnnx:
    """`values` gives, for each of the file's computed tensors, where it lies in those of `unsimplified`."""

    unsimplified: Graph
    metadata: str | None
    values: dict[str, OnnxTensor]
    input_name: str

    @property
    def graph(self) -> Graph:
        return self.unsimplified.simplified()


def read_onnx(content: bytes, metadata_key: str | None = None) -> LoweredOnnx:
    """A channels-first input or output becomes channels-last.

    A convolution or pooling shows that a tensor is channels-first. So does metadata under `metadata_key`, for
    the input: such a file comes from the caller's own training.
    """
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            return _lower(onnx.ModelProto.FromString(content), metadata_key)
    except (DecodeError, *MALFORMED) as error:
        raise InputError("the file is cut short, corrupt, or neither ONNX nor .tflite") from error


def _lower(model: onnx.ModelProto, metadata_key: str | None) -> LoweredOnnx:
    stored = model.graph
    LimitCounter("operators", MAX_NODES).add(max(len(stored.node), len(stored.initializer)))
    opset = next(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    metadata = {entry.key: entry.value for entry in model.metadata_props}.get(metadata_key)
    constants = {tensor.name: OnnxConstant(read_array(tensor)) for tensor in stored.initializer}
    inputs = [entry for entry in stored.input if entry.name not in constants]
    if (len(inputs), len(stored.output)) != (1, 1):
        raise InputError(
            f"the model must have one input and one output, not {len(inputs)} and {len(stored.output)}"
        )
    nodes = [node for entry in stored.node for node in read_nodes(entry)]
    _require_one_writer_each(nodes, {inputs[0].name, *constants})
    lowering = OnnxLowering(nodes, opset)
    lowering.operands.update(constants)
    elements = LimitCounter("activations and weights", MAX_GRAPH_ELEMENTS)
    # Constants are folded first, because a rule looks ahead to scales that later nodes may compute.
    nodes = [node for node in nodes if not _fold(lowering, node, elements)]
    first = _input_tensor(lowering, inputs[0], channels_first=metadata is not None)
    lowering.operands[inputs[0].name] = first
    layers = within_limits(layer for node in nodes for layer in _layers(lowering, node, elements))
    output = _output_tensor(lowering, nodes, stored.output[0].name)
    graph = Graph(first.tensor, (*layers, *lowering.new_layers), output)
    values = {name: value for name, value in lowering.operands.items() if isinstance(value, OnnxTensor)}
    return LoweredOnnx(graph, metadata, values, inputs[0].name)


def _require_one_writer_each(nodes: list[OnnxNode], written: set[str]) -> None:
    """With every name written once, before it is read, looking ahead cannot enter a cycle."""
    for node in nodes:
        if not written.issuperset(filter(None, node.inputs)) or written.intersection(node.outputs):
            raise node.refusal("it reads a tensor that nothing has written, or writes one a second time")
        written.update(filter(None, node.outputs))


def _fold(lowering: OnnxLowering, node: OnnxNode, elements: LimitCounter) -> bool:
    """Whether the node's result is a constant, which is then among the lowering's operands."""
    if any(name and name not in lowering.operands for name in node.inputs):
        return False
    constant = fold(node, [lowering.operands.get(name) for name in node.inputs], lowering.opset)
    if constant:
        elements.add(constant.array.size)
        lowering.operands[node.outputs[0]] = constant
    return constant is not None


def _layers(lowering: OnnxLowering, node: OnnxNode, elements: LimitCounter) -> Iterator[Layer]:
    if node in lowering.absorbed:
        lowering.operands[node.outputs[0]] = lowering.operands[lowering.absorbed[node]]
    elif not _fold(lowering, node, elements):
        if node.kind not in ONNX_RULES:
            raise node.refusal("this operator is not supported")
        try:
            result = ONNX_RULES[node.kind].lower(lowering, node)
        except MALFORMED as error:
            raise node.refusal("its inputs and attributes do not fit together") from error
        for name, value in zip(node.outputs, result if isinstance(result, list) else [result], strict=False):
            elements.add(0 if node.kind in CONVERSIONS else value.indices.size)
            lowering.operands[name] = value
    while lowering.new_layers:
        yield lowering.new_layers.pop(0)


def _input_tensor(lowering: OnnxLowering, stored: onnx.ValueInfoProto, channels_first: bool) -> OnnxTensor:
    name, described = plain_name(stored.name), stored.type.tensor_type
    shape = tuple(
        size.dim_value if size.dim_value > 0 or axis else 1 for axis, size in enumerate(described.shape.dim)
    )
    if min(shape, default=0) < 1 or described.elem_type not in INTEGER_OFFSETS:
        raise InputError(f"input {name!r} must be float, int8 or uint8, with every size but the batch fixed")
    later = lowering.downstream(stored.name, _keeps_axes)
    channels_first = channels_first or any(map(_is_channels_first, later))
    order = channels_last(len(shape)) if channels_first else tuple(range(len(shape)))
    tensor = Tensor(name, tuple(shape[axis] for axis in order), *_input_quantization(lowering, stored.name))
    return OnnxTensor.stored_in(tensor, shape, order, INTEGER_OFFSETS[described.elem_type])


def _input_quantization(lowering: OnnxLowering, name: str) -> Quantization:
    """The model's first quantisation of its input, traced back through any normalisation left in float."""
    normalisations = []
    while (node := lowering.only_reader(name)) and node.kind in INVERSES:
        constant = lowering.operands.get(node.inputs[1])
        if not isinstance(constant, OnnxConstant):
            break
        normalisations.append((INVERSES[node.kind], constant.array))
        name = node.outputs[0]
    nearest = list(lowering.downstream(name, commutes_with_quantization))
    conversion = next((node for node in nearest if node.kind in CONVERSIONS), None)
    if conversion is None:
        raise nearest[0].refusal(f"its input is not quantised: {NOT_QUANTISED}")
    scale, zero_point = quantization = lowering.conversion(conversion)[0]
    extremes = (np.array([INT8_MIN, INT8_MAX]) - zero_point) * scale
    for inverse, array in reversed(normalisations):
        extremes = inverse.outer([extremes.min(), extremes.max()], array)
    return quantization_covering(extremes.min(), extremes.max()) if normalisations else quantization


def _output_tensor(lowering: OnnxLowering, nodes: list[OnnxNode], name: str) -> Tensor:
    value = lowering.operands[name]
    if not isinstance(value, OnnxTensor):
        raise InputError("the model's output does not depend on its input")
    images: set[str] = set()
    for node in nodes:
        if _is_channels_first(node) or (_keeps_axes(node) and images & {*node.inputs}):
            images.update(node.outputs)
    order = channels_last(value.rank) if name in images else tuple(range(value.rank))
    return arranged(lowering, plain_name(name), value, order, tuple(value.shape[axis] for axis in order))


def _is_channels_first(node: OnnxNode) -> bool:
    return node.kind in ONNX_RULES and ONNX_RULES[node.kind].is_channels_first


def _keeps_axes(node: OnnxNode) -> bool:
    return node.kind in ONNX_RULES and not ONNX_RULES[node.kind].moves_axes
