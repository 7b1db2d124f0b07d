"""The int8 graph, which the importers make and the reference and the back ends take. Images are NHWC."""

from tinybearing_compiler.graph.graph import Graph
from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.tensor import Tensor

__all__ = ["Graph", "Layer", "Tensor"]
