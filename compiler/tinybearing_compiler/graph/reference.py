"""Runs a graph in NumPy. These are the bits that every engine must give."""

from tinybearing_compiler.graph.network import Graph
from tinybearing_compiler.graph.tensor import Int8Array, Tensor


def run_all(graph: Graph, values: Int8Array) -> dict[Tensor, Int8Array]:
    """Every tensor. `values` holds the input's elements in order, in any shape."""
    known = {graph.input: values.reshape(graph.input.shape)}
    for layer in graph.layers:
        operands = [known[tensor] if tensor.data is None else tensor.data for tensor in layer.inputs]
        known[layer.output] = layer.run(*operands).reshape(layer.output.shape)
    return known


def run(graph: Graph, values: Int8Array) -> Int8Array:
    return run_all(graph, values)[graph.output]
