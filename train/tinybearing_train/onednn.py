"""Keeps training away from a defect in oneDNN, the library that runs PyTorch's convolutions on a CPU.

To find the weight gradient of a strided 1x1 convolution, oneDNN first copies the strided pixels to a
buffer. If the tensor is channels-last, with fewer channels than a vector register holds, it writes past
that buffer's end, and training crashes or hangs. PyTorch 2.13 does so with up to 7 channels on an AVX2
processor: https://github.com/uxlfoundation/oneDNN/issues/6035
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d
from torch.overrides import TorchFunctionMode

# One number for both axes, or one for each.
AxisSizes = int | tuple[int, ...] | list[int]


class SafeConvolutions(TorchFunctionMode):
    """Within it, no strided 1x1 convolution reaches oneDNN in channels-last form, whatever its size.

    It replaces calls, not layers, so it covers any network and leaves what is exported as it is.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        return _REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))


def _conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: AxisSizes = 1,
    padding: AxisSizes | str = 0,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """Picks the strided pixels first, and then convolves at stride 1, which is the same function."""
    # A padded convolution takes another path through oneDNN, which is sound.
    if _is_strided_1x1(weight, stride) and (padding == "valid" or not np.any(padding)):
        # Slicing would pick the same pixels, but its gradient is not channels-last, and so is slow.
        input, stride = avg_pool2d(input, 1, stride), 1
    return torch.conv2d(input, weight, bias, stride, padding, *args, **kwargs)


def _conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: AxisSizes = 1,
    *args: Any,
    **kwargs: Any,
) -> Tensor:
    """Runs in the default memory format, which PyTorch chooses only if the input and weight both have it."""
    if _is_strided_1x1(weight, stride):
        input, weight = (part.clone(memory_format=torch.contiguous_format) for part in (input, weight))
    return torch.conv_transpose2d(input, weight, bias, stride, *args, **kwargs)


def _is_strided_1x1(weight: Tensor, stride: AxisSizes) -> bool:
    return weight.shape[2:] == (1, 1) and (stride if isinstance(stride, int) else max(stride)) > 1


_REPLACEMENTS: dict[Callable[..., Any], Callable[..., Tensor]] = {
    torch.conv2d: _conv2d,
    torch.conv_transpose2d: _conv_transpose2d,
}
