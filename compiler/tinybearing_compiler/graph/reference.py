"""Runs a graph in NumPy. These are the bits that every back end must give."""

from tinybearing_compiler.graph.graph import Graph
from tinybearing_compiler.graph.tensor import Int8Array, Tensor


def run_all(graph: Graph, values: Int8Array) -> dict[Tensor, Int8Array]:
    """The contents of every tensor. `values` holds the input's elements in order, in any shape."""
    tensors = {graph.input: values.reshape(graph.input.shape)}
    for layer in graph.layers:
        operands = [tensors[tensor] if tensor.data is None else tensor.data for tensor in layer.inputs]
        tensors[layer.output] = layer.run(*operands).reshape(layer.output.shape)
    return tensors


def run(graph: Graph, values: Int8Array) -> Int8Array:
    return run_all(graph, values)[graph.output]
