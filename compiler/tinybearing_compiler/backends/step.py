"""A network as the engines see it: steps that read and write buffers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler.backends.kernel import Kernel
from tinybearing_compiler.graph import Graph, Layer, Reshape, Tensor


@dataclass(frozen=True, eq=False)
class Work:
    """Layers that run as one. A buffer is known by the tensor first written to it; constants have none."""

    name: str
    layers: tuple[Layer, ...]
    inputs: tuple[Tensor, ...]
    output: Tensor


@dataclass(frozen=True, eq=False)
class Step:
    """`is_borrowed`: the engine lacks this operator, so the kernel is the other engine's."""

    work: Work
    kernel: Kernel
    is_borrowed: bool = False


@dataclass(frozen=True, eq=False)
class Schedule:
    """One piece of work for each layer but the reshapes, which share their input's buffer."""

    input: Tensor
    works: tuple[Work, ...]
    output: Tensor

    @cached_property
    def _reader_counts(self) -> Counter[Tensor]:
        return Counter(tensor for work in self.works for tensor in set(work.inputs))

    def is_private(self, buffer: Tensor) -> bool:
        """Whether one layer alone reads it, and the caller does not."""
        return self._reader_counts[buffer] == 1 and buffer is not self.output


def layer_symbol(index: int) -> str:
    """How every symbol generated for the graph's layer of this index starts."""
    return f"tb_layer{index}"


def schedule_of(graph: Graph) -> Schedule:
    buffers = {graph.input: graph.input}
    works = []
    for index, layer in enumerate(graph.layers):
        inputs = tuple(buffers[tensor] for tensor in layer.inputs if tensor.data is None)
        layer.require(inputs, "all its inputs are constants: fold it before converting the model")
        if isinstance(layer, Reshape):
            buffers[layer.output] = inputs[0]
        else:
            buffers[layer.output] = layer.output
            works.append(Work(layer_symbol(index), (layer,), inputs, layer.output))
    return Schedule(graph.input, tuple(works), buffers[graph.output])
