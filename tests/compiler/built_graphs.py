"""Graphs of chosen shapes with random weights, built a layer at a time."""

from dataclasses import replace

import numpy as np

from tinybearing_compiler import operators
from tinybearing_compiler.graph import Graph, Tensor
from tinybearing_compiler.graph.layer import Activation
from tinybearing_compiler.operators.sliding_window import SlidingWindow
from tinybearing_compiler.tflite_writer import write_tflite


class Builder:
    """Each method adds a layer after the last, with a scale that keeps its outputs spread out."""

    def __init__(self, *shape):
        self._random = np.random.default_rng(0)
        self._layers = []
        self.input = self.last = Tensor("input", (1, *shape), 0.05, 3)

    def graph(self):
        return Graph(self.input, tuple(self._layers), self.last)

    def conv(self, channels, kernel=(1, 1), stride=1, relu=True):
        weight_shape = (channels, *kernel, self.last.shape[3])
        return self._windowed(operators.Conv, weight_shape, channels, kernel, stride, relu)

    def depthwise(self, kernel=(3, 3), stride=1, relu=True):
        channels = self.last.shape[3]
        return self._windowed(operators.Depthwise, (1, *kernel, channels), channels, kernel, stride, relu)

    def dense(self, channels):
        """With one scale for all its weights, which CMSIS-NN needs."""
        self._weighted(operators.FullyConnected, (channels, self.last.size), (1, channels), relu=False)
        self._layers[-1] = replace(self._layers[-1], weight_scales=self._layers[-1].weight_scales[:1])
        return self

    def pool(self, kind, kernel, stride):
        window = SlidingWindow(kernel, (stride, stride)).same(self.last.shape)
        shape = (1, *window.output_size(self.last.shape), self.last.shape[3])
        return self._append(kind, replace(self.last, name=self._name, shape=shape), window=window)

    def hard_swish(self):
        return self._append(operators.HardSwish, Tensor(self._name, self.last.shape, 0.04, -110))

    def add(self, other):
        return self._append(operators.Add, Tensor(self._name, other.shape, 0.07, -2), other)

    def inverted_residual(self, channels, stride):
        start = self.last
        self.conv(6 * start.shape[3]).depthwise(stride=stride).conv(channels, relu=False)
        return self.add(start) if self.last.shape == start.shape else self

    @property
    def _name(self):
        return f"layer{len(self._layers)}"

    def _append(self, kind, output, *others, **fields):
        self._layers.append(kind(inputs=(self.last, *others), output=output, **fields))
        self.last = output
        return self

    def _windowed(self, kind, weight_shape, channels, kernel, stride, relu):
        window = SlidingWindow(kernel, (stride, stride)).same(self.last.shape)
        shape = (1, *window.output_size(self.last.shape), channels)
        return self._weighted(kind, weight_shape, shape, relu, window=window)

    def _weighted(self, kind, weight_shape, shape, relu, **fields):
        weights = np.clip(self._random.normal(0, 40, weight_shape), -127, 127).astype(np.int8)
        spread = 50 * np.sqrt(weights.size / shape[-1])
        return self._append(
            kind,
            Tensor(self._name, shape, self.last.scale, -128 if relu else 5),
            weights=weights,
            weight_scales=(self._random.uniform(0.5, 2, shape[-1]) / spread).astype(np.float32),
            bias=self._random.integers(-2000, 2000, shape[-1]).astype(np.int32),
            activation=Activation.RELU if relu else Activation.NONE,
            **fields,
        )


def saved(graph, path):
    path.write_bytes(write_tflite(graph, {}))
    return path
