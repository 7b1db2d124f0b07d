"""Changes to a graph that leave every bit of its output as it was."""

from collections.abc import Iterator
from dataclasses import replace

from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.network import Graph
from tinybearing_compiler.graph.operators.concatenate import Concatenate
from tinybearing_compiler.graph.operators.convolution import Convolution
from tinybearing_compiler.graph.operators.pad import Pad
from tinybearing_compiler.graph.operators.pooling import MaxPool
from tinybearing_compiler.graph.operators.rearrange import Reshape
from tinybearing_compiler.graph.tensor import INT8_MIN

TFLITE_MICRO_MAX_CONCATENATED = 10


def simplified(graph: Graph) -> Graph:
    """Folds padding into the window that follows it, joins reshapes, and drops what nothing reads."""
    writers: dict[object, Layer] = {}
    for layer in graph.layers:
        writers[layer.output] = _joined(writers.get(layer.input), layer)
    needed, kept = {graph.output}, []
    for layer in reversed(writers.values()):
        if layer.output in needed:
            needed.update(layer.inputs)
            kept.append(layer)
    return replace(graph, layers=tuple(reversed(kept)))


def _joined(before: Layer | None, layer: Layer) -> Layer:
    if isinstance(before, Reshape) and isinstance(layer, Reshape):
        return replace(layer, inputs=before.inputs)
    if not (isinstance(before, Pad) and isinstance(layer, Convolution | MaxPool)):
        return layer
    own = layer.sliding
    sliding = replace(
        own,
        pad_before=(own.pad_before[0] + before.before[1], own.pad_before[1] + before.before[2]),
        pad_after=(own.pad_after[0] + before.after[1], own.pad_after[1] + before.after[2]),
    )
    only_around_image = not any(before.before[::3] + before.after[::3])
    same_meaning = before.value == _fill(layer) and before.input.quantization == before.output.quantization
    if only_around_image and same_meaning and sliding.always_meets_image:
        return replace(layer, inputs=before.inputs, sliding=sliding)
    return layer


def _fill(layer: Convolution | MaxPool) -> int:
    """The padding value that leaves the layer's result as if those taps were skipped."""
    return INT8_MIN if isinstance(layer, MaxPool) else layer.input.zero_point


def for_tflite(graph: Graph) -> Graph:
    """The graph in only such layers as TFLite Micro can run."""
    return replace(graph, layers=tuple(part for layer in graph.layers for part in _tflite_parts(layer)))


def _tflite_parts(layer: Layer) -> Iterator[Layer]:
    if isinstance(layer, Convolution | MaxPool) and layer.sliding.tflite_padding(layer.input.shape) is None:
        sliding, shape = layer.sliding, layer.input.shape
        padded = replace(layer.input, name="", shape=(1, *sliding.padded_size(shape), shape[3]))
        before, after = (0, *sliding.pad_before, 0), (0, *sliding.pad_after, 0)
        yield Pad(inputs=layer.inputs, output=padded, before=before, after=after, value=_fill(layer))
        yield replace(layer, inputs=(padded,), sliding=sliding.valid())
    elif isinstance(layer, Concatenate) and len(layer.inputs) > TFLITE_MICRO_MAX_CONCATENATED:
        first, axis = layer.inputs[:TFLITE_MICRO_MAX_CONCATENATED], layer.axis
        shape = layer.output.shape
        length = sum(tensor.shape[axis] for tensor in first)
        joined = replace(layer.output, name="", shape=(*shape[:axis], length, *shape[axis + 1 :]))
        yield replace(layer, inputs=first, output=joined)
        yield from _tflite_parts(replace(layer, inputs=(joined, *layer.inputs[len(first) :])))
    else:
        yield layer
