"""MLPerf Tiny's four architectures with random weights, converted to int8 by TensorFlow's own converter.

They are benchmarks of speed and of bits, and have learned nothing.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from tinybearing_export.bench.keras_conversion import converted


def _normalized(layers: Any, x: Any, relu: bool = True) -> Any:
    x = layers.BatchNormalization()(x)
    return layers.Activation("relu")(x) if relu else x


def _separable(layers: Any, x: Any, channels: int, stride: int = 1) -> Any:
    x = _normalized(layers, layers.DepthwiseConv2D(3, stride, "same")(x))
    return _normalized(layers, layers.Conv2D(channels, 1)(x))


def _classified(layers: Any, x: Any, classes: int) -> Any:
    pooled = layers.AveragePooling2D(x.shape[1:3])(x)
    return layers.Dense(classes, activation="softmax")(layers.Flatten()(pooled))


def keyword_spotting(layers: Any, x: Any) -> Any:
    x = _normalized(layers, layers.Conv2D(64, (10, 4), 2, "same")(x))
    for _ in range(4):
        x = _separable(layers, x, 64)
    return _classified(layers, x, 12)


def visual_wake_words(layers: Any, x: Any) -> Any:
    x = _separable(layers, _normalized(layers, layers.Conv2D(8, 3, 2, "same")(x)), 16)
    for channels, repeats in ((32, 2), (64, 2), (128, 6), (256, 2)):
        for stride in [2] + [1] * (repeats - 1):
            x = _separable(layers, x, channels, stride)
    return _classified(layers, x, 2)


def resnet_8(layers: Any, x: Any) -> Any:
    x = _normalized(layers, layers.Conv2D(16, 3, 1, "same")(x))
    for channels, stride in ((16, 1), (32, 2), (64, 2)):
        path = _normalized(layers, layers.Conv2D(channels, 3, stride, "same")(x))
        path = _normalized(layers, layers.Conv2D(channels, 3, 1, "same")(path), relu=False)
        shortcut = x if stride == 1 else layers.Conv2D(channels, 1, stride, "same")(x)
        x = layers.Activation("relu")(layers.Add()([shortcut, path]))
    return _classified(layers, x, 10)


def autoencoder(layers: Any, x: Any) -> Any:
    for width in [128] * 4 + [8] + [128] * 4:
        x = _normalized(layers, layers.Dense(width)(x))
    return layers.Dense(640)(x)


ARCHITECTURES: dict[str, tuple[Callable[[Any, Any], Any], tuple[int, ...]]] = {
    "keyword-spotting": (keyword_spotting, (49, 10, 1)),
    "visual-wake-words": (visual_wake_words, (96, 96, 3)),
    "resnet-8": (resnet_8, (32, 32, 3)),
    "autoencoder": (autoencoder, (640,)),
}


def mlperf_tiny_path(name: str) -> Path:
    """Dense layers have one scale each, as in MLPerf's own files, so CMSIS-NN can run them."""
    return converted(*ARCHITECTURES[name], per_channel_dense=False)
