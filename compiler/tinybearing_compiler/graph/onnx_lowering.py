"""What an operator's ONNX rule is declared with, and the state of the lowering that it works on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph.layer import ACTIVATION_RANGES, Activation, Clamped, Layer
from tinybearing_compiler.graph.onnx_values import ONNX_INT8, OnnxConstant, OnnxNode, OnnxOperand, OnnxTensor
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Quantization, Shape, Tensor

# How far to look for the quantisation of a result. With no bound, a chain of thousands of no-ops takes
# quadratic time. A chosen round figure.
MAX_LOOKAHEAD_NODES = 32
CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")
CLAMPS = ("Clip", "Relu")


NOT_QUANTISED = "quantise the whole model statically, to int8 weights and int8 or uint8 activations"

OnnxLower = Callable[["OnnxLowering", OnnxNode], OnnxTensor | list[OnnxTensor]]
_Lower = TypeVar("_Lower", bound=OnnxLower)


@dataclass(frozen=True)
class QOperator:
    """An operator's quantised form, such as QLinearConv: its `kind`, and where things lie among its inputs.

    Each of the `operands` is three inputs: a tensor, its scale and its zero point. The output's zero point
    follows `output_scale`. `weight_axis` is the axis of the second operand's scales, where it has several.
    """

    kind: str
    operands: slice
    output_scale: int
    bias: int | None = None
    weight_axis: int = 0


@dataclass(frozen=True)
class OnnxRule:
    """How to lower one kind of node, and what the importer may assume of it when it looks ahead.

    `commutes_with_quantization`: quantising its input gives the same integers as quantising its output.
    `is_channels_first`: its input and output are images or signals with their channels on axis 1.
    `moves_axes`: an axis of its output need not mean what the same axis of its input does.
    """

    lower: OnnxLower
    commutes_with_quantization: bool = False
    is_channels_first: bool = False
    moves_axes: bool = False
    qoperator: QOperator | None = None


# By ONNX's `op_type`. Importing an operator's module adds its rules.
ONNX_RULES: dict[str, OnnxRule] = {}


def onnx_rule(*kinds: str, **traits: Any) -> Callable[[_Lower], _Lower]:
    """Declares the function that lowers nodes of these kinds. `traits` are the other fields of OnnxRule."""

    def declare(lower: _Lower) -> _Lower:
        ONNX_RULES.update(dict.fromkeys(kinds, OnnxRule(lower, **traits)))
        return lower

    return declare


def commutes_with_quantization(node: OnnxNode) -> bool:
    return node.kind in ONNX_RULES and ONNX_RULES[node.kind].commutes_with_quantization


class OnnxLowering:
    """One ONNX graph on its way to layers. A rule reads its node's operands here, and calls `emit`."""

    def __init__(self, nodes: Sequence[OnnxNode], opset: int) -> None:
        self.opset = opset
        # What each ONNX name stands for, so far.
        self.operands: dict[str, OnnxOperand] = {}
        # The layers emitted since the importer last collected them.
        self.new_layers: list[Layer] = []
        # The nodes whose work an earlier layer took over, each with the ONNX name of that layer's result.
        self.absorbed: dict[OnnxNode, str] = {}
        self._integer_ranges: dict[Tensor, tuple[int, int]] = {}
        self._readers: dict[str, list[OnnxNode]] = defaultdict(list)
        for node in nodes:
            for name in dict.fromkeys(node.inputs) if node.kind != "Shape" else ():
                self._readers[name].append(node)

    def operand(self, node: OnnxNode, index: int) -> OnnxOperand:
        if not node.has(index) or node.inputs[index] not in self.operands:
            raise node.refusal(f"its input {index} is missing")
        return self.operands[node.inputs[index]]

    def all_operands(self, node: OnnxNode) -> list[OnnxOperand]:
        return [self.operand(node, index) for index in range(len(node.inputs))]

    def tensor(self, node: OnnxNode, index: int = 0) -> OnnxTensor:
        operand = self.operand(node, index)
        if not isinstance(operand, OnnxTensor):
            raise node.refusal(f"its input {index} cannot be a constant")
        return operand

    def constant(self, node: OnnxNode, index: int) -> OnnxConstant:
        operand = self.operand(node, index)
        if not isinstance(operand, OnnxConstant):
            raise node.refusal(f"its input {index} must be a constant")
        return operand

    def parameter(self, node: OnnxNode, index: int, attribute: str, default: Any = None) -> Any:
        """A list of numbers from input `index`, or from the `attribute` that held it in earlier opsets."""
        if node.has(index):
            return self.constant(node, index).array.ravel().tolist()
        return np.ravel(node.attributes[attribute]).tolist() if attribute in node.attributes else default

    def only_reader(self, name: str) -> OnnxNode | None:
        readers = self._readers[name]
        return readers[0] if len(readers) == 1 else None

    def downstream(self, name: str, through: Callable[[OnnxNode], bool]) -> Iterator[OnnxNode]:
        """The nodes that read `name`, and those beyond any node that `through` accepts, nearest first."""
        found = list(self._readers[name])
        seen = set(found)
        for node in found:
            yield node
            if through(node):
                found += [later for later in self._readers[node.outputs[0]] if later not in seen]
                seen.update(self._readers[node.outputs[0]])

    def conversion(self, node: OnnxNode) -> tuple[Quantization, int]:
        """A QuantizeLinear or DequantizeLinear node's quantisation as int8, and its `integer_offset`."""
        scale = self.constant(node, 1).array
        signed = node.attributes.get("output_dtype") == ONNX_INT8 or (
            isinstance(source := self.operands.get(node.inputs[0]), OnnxTensor) and source.integer_offset == 0
        )
        zero_point = (
            self.constant(node, 2).array if node.has(2) else np.zeros(1, np.int8 if signed else np.uint8)
        )
        if scale.size != 1 or zero_point.dtype not in (np.int8, np.uint8):
            raise node.refusal("activations must be int8 or uint8, with one scale")
        offset = -INT8_MIN * (zero_point.dtype == np.uint8)
        return (float(scale.item()), int(zero_point.item()) - offset), offset

    def declared_quantization(self, name: str) -> Quantization | None:
        """The quantisation that the model goes on to give the tensor `name`, if it gives it any."""
        for _ in range(MAX_LOOKAHEAD_NODES):
            direct = [node for node in self._readers[name] if node.kind in CONVERSIONS]
            if direct:
                return self.conversion(direct[0])[0]
            reader = self.only_reader(name)
            if reader is None or not commutes_with_quantization(reader):
                break
            name = reader.outputs[0]
        return None

    def clamp_range(self, node: OnnxNode) -> tuple[float, float]:
        if node.kind == "Relu":
            return 0.0, np.inf
        return self.parameter(node, 1, "min", [-np.inf])[0], self.parameter(node, 2, "max", [np.inf])[0]

    def fused_activation(self, name: str) -> Activation:
        """The activation for a layer whose result only a clamp reads. That clamp then emits nothing."""
        reader = self.only_reader(name)
        clamp = self.clamp_range(reader) if reader and reader.kind in CLAMPS else None
        return next((kind for kind, own in ACTIVATION_RANGES.items() if own == clamp), Activation.NONE)

    def integer_range(self, tensor: Tensor) -> tuple[int, int]:
        """The least and greatest integers that the tensor can hold."""
        if tensor.data is not None:
            return int(tensor.data.min()), int(tensor.data.max())
        return self._integer_ranges.get(tensor, (INT8_MIN, INT8_MAX))

    def real_range(self, tensor: Tensor) -> NDArray[np.float64]:
        return tensor.dequantize(np.array(self.integer_range(tensor), np.int8))

    def emit(
        self,
        kind: type[Layer],
        name: str,
        inputs: Sequence[Tensor],
        shape: Shape | None = None,
        quantization: Quantization | None = None,
        **fields: Any,
    ) -> Tensor:
        """Adds a layer, and gives its output, whose shape and quantisation default to its first input's."""
        like = inputs[0]
        output = Tensor(name, like.shape if shape is None else shape, *(quantization or like.quantization))
        layer = kind(inputs=tuple(inputs), output=output, **fields)
        if isinstance(layer, Clamped):
            self._integer_ranges[output] = layer.output_range
        self.new_layers.append(layer)
        return output
