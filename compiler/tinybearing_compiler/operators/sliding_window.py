"""What convolutions and poolings share: the window that they slide over an image, and its ONNX form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS
from tinybearing_compiler.graph.onnx_lowering import OnnxLowering
from tinybearing_compiler.graph.onnx_values import OnnxNode, OnnxTensor, channels_last
from tinybearing_compiler.graph.tensor import Shape
from tinybearing_compiler.graph.tflite_operation import TfliteOperation
from tinybearing_compiler.operators.pad import Pad
from tinybearing_compiler.operators.transpose import arranged

Pair = tuple[int, int]
# The values of `Padding` in TFLite's schema.
TFLITE_SAME, TFLITE_VALID = 0, 1
# TFLite Micro and CMSIS-NN keep strides, dilations and padding in 16 bits.
MAX_EXTENT = 2**15 - 1


@dataclass(frozen=True)
class SlidingWindow:
    """Each pair is (height, width). The padding may be any, not only TFLite's SAME and VALID."""

    kernel: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    pad_before: Pair = (0, 0)
    pad_after: Pair = (0, 0)

    @property
    def padded(self) -> bool:
        return any(self.pad_before + self.pad_after)

    @property
    def tap_count(self) -> int:
        return self.kernel[0] * self.kernel[1]

    @property
    def always_meets_image(self) -> bool:
        """False where the padding is so wide that some window lies wholly in it."""
        return all(max(self.pad_before[axis], self.pad_after[axis]) < self.span(axis) for axis in (0, 1))

    def span(self, axis: int) -> int:
        """The rows (axis 0) or columns (axis 1) that one window covers, the gaps of dilation included."""
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def padded_size(self, image: Shape) -> Pair:
        height, width = (image[1 + axis] + self.pad_before[axis] + self.pad_after[axis] for axis in (0, 1))
        return height, width

    def output_size(self, image: Shape) -> Pair:
        padded = self.padded_size(image)
        height, width = ((padded[axis] - self.span(axis)) // self.stride[axis] + 1 for axis in (0, 1))
        return height, width

    def same(self, image: Shape) -> "SlidingWindow":
        """Padded as TFLite's SAME: one output for each stride, with any odd row or column after."""
        rows, columns = (max(self.span(a) - 1 - (image[1 + a] - 1) % self.stride[a], 0) for a in (0, 1))
        before = (rows // 2, columns // 2)
        return replace(self, pad_before=before, pad_after=(rows - before[0], columns - before[1]))

    def valid(self) -> "SlidingWindow":
        return replace(self, pad_before=(0, 0), pad_after=(0, 0))

    def tflite_padding(self, image: Shape) -> int | None:
        """TFLITE_VALID or TFLITE_SAME, if either puts the windows where they are here."""
        for mode, other in ((TFLITE_VALID, self.valid()), (TFLITE_SAME, self.same(image))):
            if (other.pad_before, other.output_size(image)) == (self.pad_before, self.output_size(image)):
                return mode
        return None

    def taps(self, image: NDArray[Any], fill: int) -> Iterator[NDArray[Any]]:
        """For each tap of the kernel, row by row, the input pixel that it meets for each output pixel."""
        batch, height, width, channels = image.shape
        padded = np.full((batch, *self.padded_size(image.shape), channels), fill, image.dtype)
        top, left = self.pad_before
        padded[:, top : top + height, left : left + width] = image
        rows, columns = self.output_size(image.shape)
        for y, x in product(range(self.kernel[0]), range(self.kernel[1])):
            pixels = padded[:, y * self.dilation[0] :: self.stride[0], x * self.dilation[1] :: self.stride[1]]
            yield pixels[:, :rows, :columns]

    def check(self, layer: Layer, output_channels: int) -> None:
        image = layer.input.shape
        sizes, pads = self.kernel + self.stride + self.dilation, self.pad_before + self.pad_after
        layer.require(len(image) == 4 and image[0] == 1, f"its input is {image}, not a batch of one image")
        layer.require(
            min(sizes) >= 1 and min(pads) >= 0 and max(sizes + pads) <= MAX_EXTENT,
            "its kernel, stride, dilation or padding is out of range",
        )
        height, width = self.padded_size(image)
        layer.require(height * width * image[3] <= MAX_TENSOR_ELEMENTS, "its padded input is too large")
        layer.require_shape((1, *self.output_size(image), output_channels))

    @classmethod
    def from_tflite(cls, operation: TfliteOperation, kernel: Pair) -> "SlidingWindow":
        options, image = operation.options, operation.tensor(0).shape
        stride = (options["StrideH"], options["StrideW"])
        if len(image) != 4 or min(stride) < 1:
            raise operation.refusal("it needs an image, and strides of 1 or more")
        window = cls(kernel, stride, (options.get("DilationHFactor", 1), options.get("DilationWFactor", 1)))
        return window.same(image) if options["Padding"] == TFLITE_SAME else window

    def tflite_options(self, image: Shape) -> dict[str, Any]:
        return {"Padding": self.tflite_padding(image), "StrideH": self.stride[0], "StrideW": self.stride[1]}


@dataclass(frozen=True, eq=False, kw_only=True)
class Windowed(Layer):
    """A layer that slides a window over an image."""

    window: SlidingWindow

    @property
    def padding_value(self) -> int | None:
        """The stored integer that the window's own padding is equivalent to, if there is one."""
        return None

    def merged_with(self, producer: Layer | None) -> Layer:
        """A Pad around the image becomes the window's own padding."""
        if not isinstance(producer, Pad) or producer.value != self.padding_value:
            return self
        before, after = self.window.pad_before, self.window.pad_after
        window = replace(
            self.window,
            pad_before=(before[0] + producer.before[1], before[1] + producer.before[2]),
            pad_after=(after[0] + producer.after[1], after[1] + producer.after[2]),
        )
        pads_batch_or_channels = any(producer.before[::3] + producer.after[::3])
        keeps_quantization = producer.input.quantization == producer.output.quantization
        if keeps_quantization and window.always_meets_image and not pads_batch_or_channels:
            return replace(self, inputs=producer.inputs, window=window)
        return self

    def for_tflite_micro(self) -> list[Layer]:
        """Padding that is neither SAME nor VALID becomes a Pad of its own."""
        window, shape, value = self.window, self.input.shape, self.padding_value
        if value is None or window.tflite_padding(shape) is not None:
            return [self]
        padded = replace(self.input, name="", shape=(1, *window.padded_size(shape), shape[3]))
        before, after = (0, *window.pad_before, 0), (0, *window.pad_after, 0)
        return [
            Pad(inputs=self.inputs, output=padded, before=before, after=after, value=value),
            replace(self, inputs=(padded,), window=window.valid()),
        ]


def onnx_image(lowering: OnnxLowering, node: OnnxNode, value: OnnxTensor) -> Tensor:
    """A channels-first signal or image as the graph holds it: channels-last, and a signal one row high."""
    if value.rank not in (3, 4) or value.shape[0] != 1:
        raise node.refusal(f"its input is {value.shape}, not a batch of one signal or image")
    return arranged(lowering, node.name, value, channels_last(value.rank))


def image_as_onnx(image: Tensor, source: OnnxTensor) -> OnnxTensor:
    """The reverse of `onnx_image`, with the rank and element type of `source`."""
    shape = (1, image.shape[3], *image.shape[5 - source.rank : 3])
    return OnnxTensor.stored_in(image, shape, channels_last(source.rank), source.integer_offset)


def onnx_window(node: OnnxNode, kernel: Sequence[int], image: Shape) -> SlidingWindow:
    attributes, pads = node.attributes, node.attributes.get("pads", ())
    window = SlidingWindow(
        _pair(kernel, 1),
        _pair(attributes.get("strides", ()), 1),
        _pair(attributes.get("dilations", ()), 1),
        _pair(pads[: len(pads) // 2], 0),
        _pair(pads[len(pads) // 2 :], 0),
    )
    same = window.same(image)
    return {
        "NOTSET": window,
        "VALID": window.valid(),
        "SAME_UPPER": same,
        "SAME_LOWER": replace(same, pad_before=same.pad_after, pad_after=same.pad_before),
    }[attributes.get("auto_pad") or "NOTSET"]


def with_partial_windows(window: SlidingWindow, image: Shape) -> SlidingWindow:
    """ONNX's `ceil_mode`: one more window on each axis, where it would start inside the image."""
    after = list(window.pad_after)
    for axis, count in enumerate(window.output_size(image)):
        start, padded = count * window.stride[axis], window.padded_size(image)[axis]
        some_left_over = (padded - window.span(axis)) % window.stride[axis]
        if some_left_over and start < padded - after[axis]:
            after[axis] += start + window.span(axis) - padded
    return replace(window, pad_after=_pair(after, 0))


def _pair(values: Sequence[int], default: int) -> Pair:
    height, width = (default,) * (2 - len(values)) + tuple(values)
    return height, width
