"""Layers in the order in which they run."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.limits import MAX_GRAPH_ELEMENTS, MAX_GRAPH_STEPS, MAX_LAYERS, Allowance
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

    @cached_property
    def readers(self) -> dict[Tensor, list[Layer]]:
        """The layers that read each tensor, in order."""
        found: dict[Tensor, list[Layer]] = {layer.output: [] for layer in self.layers}
        for layer in self.layers:
            for tensor in dict.fromkeys(layer.inputs):
                found.setdefault(tensor, []).append(layer)
        return found


def within_limits(layers: Iterable[Layer]) -> tuple[Layer, ...]:
    """Collects layers as a reader makes them, and stops it as soon as the model is too large."""
    count = Allowance("layers", MAX_LAYERS)
    elements = Allowance("activations and weights", MAX_GRAPH_ELEMENTS)
    steps = Allowance("operations", MAX_GRAPH_STEPS)
    collected = []
    for layer in layers:
        count.spend(1)
        elements.spend(layer.output.size + layer.constant_bytes)
        steps.spend(layer.steps)
        collected.append(layer)
    return tuple(collected)
