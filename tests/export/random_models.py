"""A deployable model with random weights, for tests that need one but not its accuracy."""

from dataclasses import replace

import numpy as np

from tinybearing.model import Model, ModelInfo
from tinybearing.views import VIEWS
from tinybearing.views.view import INPUT_SCALE
from tinybearing_compiler.graph import Graph, Tensor, reference
from tinybearing_compiler.graph.layer import Activation
from tinybearing_compiler.operators import Conv, Depthwise, FullyConnected
from tinybearing_compiler.operators.sliding_window import SlidingWindow

LABELS = ("healthy", "inner", "outer", "ball")
LOGIT_SCALE = 1 / 16


def random_model(view_name="image", labels=LABELS, seed=0, thresholds=None):
    view = VIEWS[view_name]
    info = ModelInfo(view.name, view.version, view.sample_rate_hz, tuple(labels), thresholds or {})
    return Model(info, random_network(view.shape, len(labels), seed))


def random_network(shape, outputs, seed=0):
    """Convolution, depthwise and fully connected, each scaled so that its outputs are spread out."""
    random = np.random.default_rng(seed)
    features = Tensor("features", (1, *shape), INPUT_SCALE, 0)
    sample = random.integers(-64, 64, features.shape).astype(np.int8)
    layers = []

    def add(kind, output, weight_shape, **fields):
        source = layers[-1].output if layers else features
        channels = output.shape[-1]
        layer = kind(
            inputs=(source,),
            output=output,
            weights=random.integers(-127, 128, weight_shape).astype(np.int8),
            weight_scales=np.ones(channels, np.float32),
            bias=random.integers(-500, 500, channels).astype(np.int32),
            **fields,
        )
        seen = reference.run(Graph(features, tuple(layers), source), sample) if layers else sample
        spread = np.sqrt(np.mean(source.dequantize(seen) ** 2) * layer.weights.size / channels) * 73
        scales = random.uniform(20, 40, channels) * output.scale / spread
        layers.append(replace(layer, weight_scales=scales.astype(np.float32)))
        return output

    image = features
    for kind, name, weight_shape in (
        (Conv, "stem", (8, 3, 3, shape[2])),
        (Depthwise, "depthwise", (1, 3, 3, 8)),
    ):
        window = SlidingWindow((3, 3), (3, 3)).same(image.shape)
        output = Tensor(name, (1, *window.output_size(image.shape), 8), 1 / 32, -128)
        image = add(kind, output, weight_shape, window=window, activation=Activation.RELU)
    logits = add(FullyConnected, Tensor("logits", (1, outputs), LOGIT_SCALE, 3), (outputs, image.size))
    return Graph(features, tuple(layers), logits)
