"""The window that convolutions and poolings slide over an image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.graph.layer import Layer
from tinybearing_compiler.graph.limits import MAX_TENSOR_ELEMENTS
from tinybearing_compiler.graph.operation import Operation
from tinybearing_compiler.graph.tensor import Shape

Pair = tuple[int, int]
TFLITE_SAME, TFLITE_VALID = 0, 1
MAX_EXTENT = 2**15 - 1  # TFLite Micro keeps strides, dilations and padding in 16 bits


@dataclass(frozen=True)
class Sliding:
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
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def padded_size(self, image: Shape) -> Pair:
        height, width = (image[1 + axis] + self.pad_before[axis] + self.pad_after[axis] for axis in (0, 1))
        return height, width

    def output_size(self, image: Shape) -> Pair:
        padded = self.padded_size(image)
        height, width = ((padded[axis] - self.span(axis)) // self.stride[axis] + 1 for axis in (0, 1))
        return height, width

    def same(self, image: Shape) -> "Sliding":
        """Padded as TFLite's SAME: one output for each stride, with any odd row or column after."""
        rows, columns = (max(self.span(a) - 1 - (image[1 + a] - 1) % self.stride[a], 0) for a in (0, 1))
        before = (rows // 2, columns // 2)
        return replace(self, pad_before=before, pad_after=(rows - before[0], columns - before[1]))

    def valid(self) -> "Sliding":
        return replace(self, pad_before=(0, 0), pad_after=(0, 0))

    def tflite_padding(self, image: Shape) -> int | None:
        """The padding mode that places the windows as they are here, if either does."""
        for mode, other in ((TFLITE_VALID, self.valid()), (TFLITE_SAME, self.same(image))):
            if (other.pad_before, other.output_size(image)) == (self.pad_before, self.output_size(image)):
                return mode
        return None

    def taps(self, image: NDArray[Any], fill: int) -> Iterator[NDArray[Any]]:
        """For each place in the kernel, row by row, the pixels that it meets: one for each output."""
        batch, height, width, channels = image.shape
        padded = np.full((batch, *self.padded_size(image.shape), channels), fill, image.dtype)
        top, left = self.pad_before
        padded[:, top : top + height, left : left + width] = image
        rows, columns = self.output_size(image.shape)
        for y, x in product(range(self.kernel[0]), range(self.kernel[1])):
            met = padded[:, y * self.dilation[0] :: self.stride[0], x * self.dilation[1] :: self.stride[1]]
            yield met[:, :rows, :columns]

    def check(self, layer: Layer, output_channels: int) -> None:
        image = layer.input.shape
        steps, pads = self.kernel + self.stride + self.dilation, self.pad_before + self.pad_after
        layer.require(len(image) == 4 and image[0] == 1, f"its input is {image}, not a batch of one image")
        layer.require(
            min(steps) >= 1 and min(pads) >= 0 and max(steps + pads) <= MAX_EXTENT,
            "its kernel, stride, dilation or padding is out of range",
        )
        height, width = self.padded_size(image)
        layer.require(height * width * image[3] <= MAX_TENSOR_ELEMENTS, "its padded input is too large")
        layer.require_shape((1, *self.output_size(image), output_channels))

    @classmethod
    def from_tflite(cls, operation: Operation, kernel: Pair) -> "Sliding":
        options, image = operation.options, operation.tensor(0).shape
        stride = (options["StrideH"], options["StrideW"])
        if len(image) != 4 or min(stride) < 1:
            raise operation.refusal("it needs an image, and strides of 1 or more")
        sliding = cls(kernel, stride, (options.get("DilationHFactor", 1), options.get("DilationWFactor", 1)))
        return sliding.same(image) if options["Padding"] == TFLITE_SAME else sliding

    def tflite_options(self, image: Shape) -> dict[str, Any]:
        return {"Padding": self.tflite_padding(image), "StrideH": self.stride[0], "StrideW": self.stride[1]}
