"""The state of one lowering, and the steps that every operator's rule is made from."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Activation, Clamped, Layer, Requantize, Reshape, Tensor, Transpose
from tinybearing_compiler.graph.from_onnx.nodes import Node, Type
from tinybearing_compiler.graph.from_onnx.values import (
    Known,
    Order,
    Quantization,
    Value,
    as_transpose,
    stored_shape,
)
from tinybearing_compiler.graph.layer import ACTIVATION_BOUNDS
from tinybearing_compiler.graph.tensor import INT8_MAX, INT8_MIN, Shape

MAX_LOOKAHEAD_NODES = 32
CONVERSIONS = ("QuantizeLinear", "DequantizeLinear")
CLAMPS = ("Clip", "Relu")
RESHAPES = (
    "Cast",
    "Expand",
    "Dropout",
    "Flatten",
    "Identity",
    "Reshape",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
)
# Quantising before one of these gives the same integers as quantising after it.
ORDER_KEEPING = (
    *CLAMPS,
    *RESHAPES,
    "Concat",
    "Gather",
    "GlobalMaxPool",
    "Max",
    "MaxPool",
    "Pad",
    "ReduceMax",
    "Slice",
)


class Lowering:
    def __init__(self, nodes: Sequence[Node], opset: int) -> None:
        self.opset = opset
        self.named: dict[str, Known | Value] = {}
        self.new_layers: list[Layer] = []
        self.absorbed: dict[
            Node, str
        ] = {}  # nodes whose work an earlier layer did, and the name of its result
        self._bounds: dict[Tensor, tuple[int, int]] = {}
        self._readers: dict[str, list[Node]] = defaultdict(list)
        for node in nodes:
            for name in dict.fromkeys(node.inputs) if node.kind != "Shape" else ():
                self._readers[name].append(node)

    def operand(self, node: Node, index: int) -> Known | Value:
        if not node.has(index) or node.inputs[index] not in self.named:
            raise node.refusal(f"its input {index} is missing")
        return self.named[node.inputs[index]]

    def value(self, node: Node, index: int = 0) -> Value:
        operand = self.operand(node, index)
        if not isinstance(operand, Value):
            raise node.refusal(f"its input {index} cannot be a constant")
        return operand

    def known(self, node: Node, index: int) -> Known:
        operand = self.operand(node, index)
        if not isinstance(operand, Known):
            raise node.refusal(f"its input {index} must be a constant")
        return operand

    def setting(self, node: Node, index: int, attribute: str, default: Any = None) -> Any:
        """Later operator sets take as an input what earlier ones took as an attribute."""
        if node.has(index):
            return self.known(node, index).array.ravel().tolist()
        return np.ravel(node.attributes[attribute]).tolist() if attribute in node.attributes else default

    def only_reader(self, name: str) -> Node | None:
        readers = self._readers[name]
        return readers[0] if len(readers) == 1 else None

    def following(self, name: str, through: Sequence[str]) -> Iterator[Node]:
        """The nodes that read `name`, and those beyond any of the kinds in `through`, nearest first."""
        found = list(self._readers[name])
        seen = set(found)
        for node in found:
            yield node
            if node.kind in through:
                found += [later for later in self._readers[node.outputs[0]] if later not in seen]
                seen.update(self._readers[node.outputs[0]])

    def conversion(self, node: Node) -> tuple[Quantization, int]:
        """A (de)quantising node's parameters as int8, and how far its own integers lie above those."""
        scale = self.known(node, 1).array
        signed = node.attributes.get("output_dtype") == Type.INT8 or (
            isinstance(source := self.named.get(node.inputs[0]), Value) and source.integer_offset == 0
        )
        zero_point = (
            self.known(node, 2).array if node.has(2) else np.zeros(1, np.int8 if signed else np.uint8)
        )
        if scale.size != 1 or zero_point.dtype not in (np.int8, np.uint8):
            raise node.refusal("activations must be int8 or uint8, with one scale")
        offset = -INT8_MIN * (zero_point.dtype == np.uint8)
        return (float(scale.item()), int(zero_point.item()) - offset), offset

    def stated_quantization(self, name: str, through: Sequence[str] = ORDER_KEEPING) -> Quantization | None:
        """What the model goes on to quantise this result to, if anything."""
        for _ in range(MAX_LOOKAHEAD_NODES):
            direct = [node for node in self._readers[name] if node.kind in CONVERSIONS]
            if direct:
                return self.conversion(direct[0])[0]
            reader = self.only_reader(name)
            if reader is None or reader.kind not in through:
                break
            name = reader.outputs[0]
        return None

    def clamp_bounds(self, node: Node) -> tuple[float, float]:
        if node.kind == "Relu":
            return 0.0, np.inf
        return self.setting(node, 1, "min", [-np.inf])[0], self.setting(node, 2, "max", [np.inf])[0]

    def fused_activation(self, name: str) -> Activation:
        """The clamp that alone reads this result. Its own rule then finds nothing left to do."""
        reader = self.only_reader(name)
        bounds = self.clamp_bounds(reader) if reader and reader.kind in CLAMPS else None
        return next((kind for kind, own in ACTIVATION_BOUNDS.items() if own == bounds), Activation.NONE)

    def bounds(self, tensor: Tensor) -> tuple[int, int]:
        """The least and greatest integers that the tensor can hold."""
        if tensor.data is not None:
            return int(tensor.data.min()), int(tensor.data.max())
        return self._bounds.get(tensor, (INT8_MIN, INT8_MAX))

    def real_bounds(self, tensor: Tensor) -> NDArray[np.float64]:
        return tensor.dequantize(np.array(self.bounds(tensor), np.int8))

    def emit(
        self,
        kind: type[Layer],
        name: str,
        inputs: Sequence[Tensor],
        shape: Shape | None = None,
        quantization: Quantization | None = None,
        **fields: Any,
    ) -> Tensor:
        """Adds a layer. Its output is like its first input, unless told otherwise."""
        like = inputs[0]
        output = Tensor(name, like.shape if shape is None else shape, *(quantization or like.quantization))
        layer = kind(inputs=tuple(inputs), output=output, **fields)
        if isinstance(layer, Clamped):
            self._bounds[output] = layer.output_range
        self.new_layers.append(layer)
        return output

    def requantized(self, name: str, value: Value, quantization: Quantization) -> Value:
        if value.tensor.quantization == (float(np.float32(quantization[0])), quantization[1]):
            return value
        return replace(value, tensor=self.emit(Requantize, name, [value.tensor], None, quantization))

    def reshaped(self, name: str, tensor: Tensor, shape: Shape) -> Tensor:
        return tensor if tensor.shape == shape else self.emit(Reshape, f"{name}/reshape", [tensor], shape)

    def arranged(self, name: str, value: Value, order: Order, shape: Shape | None = None) -> Tensor:
        """The value as a tensor whose axes run in this order, moving bytes only if they do not yet."""
        tensor = value.tensor
        if not value.lies_in(order):
            found = as_transpose(value.places.transpose(order).ravel())
            if found is None:
                raise InputError(
                    f"layer {name!r}: no one transpose does the reshapes and transposes before it"
                )
            sizes, axes = found
            source = self.reshaped(name, tensor, sizes)
            moved_shape = tuple(sizes[axis] for axis in axes)
            tensor = self.emit(Transpose, f"{name}/transpose", [source], moved_shape, order=axes)
        return self.reshaped(name, tensor, stored_shape(value.shape, order) if shape is None else shape)
