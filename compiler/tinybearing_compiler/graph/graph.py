"""A network as its layers, in the order in which they run."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.limits import (
    MAX_GRAPH_ELEMENTS,
    MAX_GRAPH_OPERATIONS,
    MAX_LAYERS,
    LimitCounter,
)
from tinybearing_compiler.graph.tensor import Tensor


@dataclass(frozen=True, eq=False)
class Graph:
    """One input and one output. Each tensor is written once, before anything reads it."""

    input: Tensor
    layers: tuple[Layer, ...]
    output: Tensor

    def __post_init__(self) -> None:
        written = {self.input}
        for layer in self.layers:
            layer.require(layer.input.data is None, "all of its inputs are constants")
            for tensor in layer.inputs:
                layer.require(tensor in written or tensor.data is not None, f"nothing writes {tensor.name!r}")
            layer.require(layer.output not in written, "its output is written twice")
            written.add(layer.output)
        if self.output not in written or self.output is self.input:
            raise InputError("no layer writes the model's output")

    @property
    def macs(self) -> int:
        return sum(layer.macs for layer in self.layers)

    def simplified(self) -> "Graph":
        """The same bits from fewer layers: each absorbs its producer if it can, and unread ones go."""
        producers: dict[Tensor, Layer] = {}
        for layer in self.layers:
            producers[layer.output] = layer.merged_with(producers.get(layer.input))
        needed, kept = {self.output}, []
        for layer in reversed(producers.values()):
            if layer.output in needed:
                needed.update(layer.inputs)
                kept.append(layer)
        return replace(self, layers=tuple(reversed(kept)))

    def for_tflite_micro(self) -> "Graph":
        """The same bits from only such layers as TFLite Micro can run."""
        return replace(self, layers=tuple(part for layer in self.layers for part in layer.for_tflite_micro()))


def within_limits(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """Collects layers as an importer makes them, and stops it as soon as the model is too large."""
    count = LimitCounter("layers", MAX_LAYERS)
    elements = LimitCounter("activations and weights", MAX_GRAPH_ELEMENTS)
    operations = LimitCounter("operations", MAX_GRAPH_OPERATIONS)
    collected = []
    for layer in layers:
        count.add(1)
        elements.add(layer.output.size + layer.constant_bytes)
        operations.add(layer.operation_count)
        collected.append(layer)
    return tuple(collected)
