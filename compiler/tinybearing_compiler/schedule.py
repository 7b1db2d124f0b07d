"""What a back end takes and gives: groups of layers in the order in which they run, and a kernel for each."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler.graph import Graph, Layer, Tensor
from tinybearing_compiler.operators import Reshape


@dataclass(frozen=True, eq=False)
class LayerGroup:
    """Layers that run as one kernel. `name` is its C function's, and starts every symbol of its kernel.

    `inputs` and `output` are buffers in the arena, each known by the tensor first written to it. Constants
    lie in flash, so they are not among the `inputs`.
    """

    name: str
    layers: tuple[Layer, ...]
    inputs: tuple[Tensor, ...]
    output: Tensor


@dataclass(frozen=True)
class Kernel:
    """The generated code for one group of layers.

    `statements` is the body of a C function that has `const int8_t *input0`, `input1` and so on (one for each
    of the group's inputs), `int8_t *output`, and `void *scratch`. All are word-aligned. `definitions` stands
    before that function, and `assembly` in a file of its own. `shared` holds `#include` lines and C
    functions, each written once however many kernels list it.

    `lead_bytes` lets the output overlap the largest input, where nothing later reads that input. The output
    must then start that many bytes before the input, or at least that many unless `lead_is_exact`. With 0 the
    kernel works in place. With None the two must not overlap.
    """

    statements: str
    definitions: str = ""
    assembly: str = ""
    shared: tuple[str, ...] = ()
    scratch_bytes: int = 0
    lead_bytes: int | None = None
    lead_is_exact: bool = True


@dataclass(frozen=True, eq=False)
class ScheduledKernel:
    """`is_fallback` says that the back end lacks this operator, and took the kernel from another."""

    group: LayerGroup
    kernel: Kernel
    is_fallback: bool = False


@dataclass(frozen=True, eq=False)
class Schedule:
    """A group for each layer but the reshapes, which share their input's buffer and need no code."""

    input: Tensor
    groups: tuple[LayerGroup, ...]
    output: Tensor

    @cached_property
    def _reader_counts(self) -> Counter[Tensor]:
        return Counter(tensor for group in self.groups for tensor in set(group.inputs))

    def has_one_reader(self, buffer: Tensor) -> bool:
        """Whether one group alone reads the buffer, and it is not the network's output."""
        return self._reader_counts[buffer] == 1 and buffer is not self.output


def layer_symbol(prefix: str, index: int) -> str:
    """The start of every symbol that is generated for the graph's layer of this index."""
    return f"{prefix}_layer{index}"


def schedule_of(graph: Graph, prefix: str) -> Schedule:
    buffers = {graph.input: graph.input}
    groups = []
    for index, layer in enumerate(graph.layers):
        inputs = tuple(buffers[tensor] for tensor in layer.inputs if tensor.data is None)
        layer.require(inputs, "all its inputs are constants: fold it before converting the model")
        if isinstance(layer, Reshape):
            buffers[layer.output] = inputs[0]
        else:
            buffers[layer.output] = layer.output
            groups.append(LayerGroup(layer_symbol(prefix, index), (layer,), inputs, layer.output))
    return Schedule(graph.input, tuple(groups), buffers[graph.output])
