"""The `cmsis-nn` engine, which is the baseline: one call to Arm's library for each layer that it can run."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tinybearing_compiler import c_text, toolchain
from tinybearing_compiler.backends import Backend, KernelLibrary, thumb2
from tinybearing_compiler.graph import Layer
from tinybearing_compiler.graph.fixed_point import Multiplier
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.tensor import Shape
from tinybearing_compiler.operators import (
    Add,
    AveragePool,
    Concatenate,
    Conv,
    Depthwise,
    FullyConnected,
    MaxPool,
    Multiply,
    Softmax,
)
from tinybearing_compiler.operators.convolution import Convolution
from tinybearing_compiler.operators.pooling import Pool
from tinybearing_compiler.operators.sliding_window import MAX_EXTENT, Pair
from tinybearing_compiler.operators.weighted import Weighted
from tinybearing_compiler.schedule import Kernel, Schedule, ScheduledKernel
from tinybearing_compiler.target import Target

LIBRARY = KernelLibrary(
    name="CMSIS-NN",
    find_folder=toolchain.cmsis_nn_dir,
    cmake_variable="CMSIS_NN_DIR",
    header="Include/arm_nnfunctions.h",
    # Only the files that the calls below can reach.
    source_patterns=(
        "Source/BasicMathFunctions/arm_elementwise_???_s8.c",
        "Source/ConcatenationFunctions/arm_concatenation_s8_x.c",
        "Source/ConvolutionFunctions/arm_convolve*_s8*.c",
        "Source/ConvolutionFunctions/arm_depthwise_conv*_s8*.c",
        "Source/ConvolutionFunctions/arm_nn_mat_mult_kernel*_s8_s16.c",
        "Source/FullyConnectedFunctions/arm_fully_connected_s8.c",
        "Source/NNSupportFunctions/arm_nn_mat_mult_nt_t_s8.c",
        "Source/NNSupportFunctions/arm_nn_vec_mat_mult_t_s8.c",
        "Source/NNSupportFunctions/arm_*_with_offset.c",
        "Source/PoolingFunctions/arm_*_s8.c",
        "Source/SoftmaxFunctions/arm_*softmax*_s8.c",
    ),
)


def select_kernels(schedule: Schedule, target: Target, optimize: str) -> list[ScheduledKernel]:
    """A layer that the library cannot run gets the Thumb-2 back end's kernel."""
    fallbacks = cache(partial(thumb2.select_kernels, schedule, target, optimize, fuses_layers=False))
    scheduled = []
    for index, group in enumerate(schedule.groups):
        (layer,) = group.layers
        kernel = _KERNELS[type(layer)](layer, group.name) if type(layer) in _KERNELS else None
        scheduled.append(
            ScheduledKernel(group, kernel or fallbacks()[index].kernel, is_fallback=kernel is None)
        )
    return scheduled


def _conv(layer: Conv, name: str) -> Kernel | None:
    window = layer.window
    pointwise = window.kernel == (1, 1) and window.dilation == (1, 1) and window.pad_before == (0, 0)
    if pointwise and window.padded:  # the library's pointwise kernels would read past the image
        return None
    im2col_bytes = 2 * 2 * -(-layer.weights[0].size // 4) * 4
    return _convolution(layer, name, "convolve", "conv", {}, 0 if pointwise else im2col_bytes)


def _depthwise(layer: Depthwise, name: str) -> Kernel | None:
    window = layer.window
    is_plain = layer.depth_multiplier == 1 and window.dilation == (1, 1)
    three_by_three = is_plain and window.kernel == (3, 3) and max(window.pad_before) <= 1
    last_centre = (layer.output.shape[2] - 1) * window.stride[1] - window.pad_before[1] + 1
    if three_by_three and last_centre >= layer.input.shape[2]:  # that kernel always reads its middle column
        return None
    if not window.always_meets_image:  # the library's kernels would write past their buffer
        return None
    scratch_bytes = 2 * layer.weights.size if is_plain and not three_by_three else 0
    extra = {"ch_mult": layer.depth_multiplier}
    return _convolution(layer, name, "depthwise_conv", "dw_conv", extra, scratch_bytes)


def _convolution(
    layer: Convolution, name: str, function: str, struct: str, extra: dict[str, Any], scratch_bytes: int
) -> Kernel | None:
    window = layer.window
    # The library counts these in 16 bits.
    if max(*layer.input.shape, *layer.output.shape, layer.weights[0].size) > MAX_EXTENT:
        return None
    geometry = {
        "stride": _tile(window.stride),
        "padding": _tile(window.pad_before),
        "dilation": _tile(window.dilation),
    }
    scaling = {"multiplier": f"(int32_t *){name}_mantissas", "shift": f"(int32_t *){name}_shifts"}
    structs = [
        _struct(f"{struct}_params", "parameters", _offsets(layer) | geometry | extra),
        _struct("per_channel_quant_params", "scaling", scaling),
    ]
    arrays = {"mantissas": layer.multiplier.mantissa, "shifts": layer.multiplier.shift}
    shapes = (layer.input.shape, layer.weights.shape, layer.output.shape)
    return _weighted(layer, name, f"arm_{function}_wrapper_s8", structs, arrays, shapes, scratch_bytes)


def _fully_connected(layer: FullyConnected, name: str) -> Kernel | None:
    """The pinned version of the library takes only one scale for all the weights."""
    if layer.weight_scales.size > 1:
        return None
    scaling = {"multiplier": layer.multiplier.mantissa[0], "shift": layer.multiplier.shift[0]}
    structs = [
        _struct("fc_params", "parameters", _offsets(layer)),
        _struct("per_tensor_quant_params", "scaling", scaling),
    ]
    rows, depth, channels = layer.rows, layer.depth, layer.channels
    shapes = ((rows, 1, 1, depth), (depth, 1, 1, channels), (rows, 1, 1, channels))
    return _weighted(layer, name, "arm_fully_connected_s8", structs, {}, shapes, 0)


def _weighted(
    layer: Weighted,
    name: str,
    function: str,
    structs: list[str],
    arrays: dict[str, Any],
    shapes: tuple[Shape, Shape, Shape],
    scratch_bytes: int,
) -> Kernel:
    constants = {key: values.astype(np.int32) for key, values in arrays.items()}
    constants |= {"weights": layer.weights, "bias": layer.bias}
    definitions = [
        c_text.array(f"{name}_{key}", values, static=True, align_bytes=4) for key, values in constants.items()
    ]
    call = (
        f"{function}(&context, &parameters, &scaling, &input_dims, input0, &filter_dims,\n"
        f"    {name}_weights, &bias_dims, {name}_bias, &output_dims, output);"
    )
    statements = [*structs, *_dims(*shapes), _struct("dims", "bias_dims", {"c": layer.channels}), call]
    return _kernel(statements, definitions, scratch_bytes)


def _pool(layer: Pool, name: str) -> Kernel | None:
    # The library counts these in 16 bits.
    if max(layer.input.shape) > MAX_EXTENT or layer.output.size > 2 * MAX_EXTENT:
        return None
    window, averages = layer.window, isinstance(layer, AveragePool)
    geometry = {"stride": _tile(window.stride), "padding": _tile(window.pad_before)}
    function = "arm_avgpool_s8" if averages else "arm_max_pool_s8"
    statements = [
        _struct("pool_params", "parameters", geometry | _activation(layer)),
        *_dims(layer.input.shape, (1, *window.kernel, 1), layer.output.shape),
        f"{function}(&context, &parameters, &input_dims, input0, &filter_dims, &output_dims, output);",
    ]
    return _kernel(statements, [], 4 * layer.input.shape[3] * averages)


def _elementwise(layer: Add | Multiply, name: str) -> Kernel | None:
    """The pinned version of the library does not broadcast."""
    if any(tensor.size != layer.output.size for tensor in layer.inputs):
        return None
    operands, definitions = _operands(layer, name)
    first, second = (-tensor.zero_point for tensor in layer.inputs)
    if isinstance(layer, Add):
        one, other = map(_scaling, layer.input_multipliers)
        start = ("arm_elementwise_add_s8", *operands, first, *one, second, *other, layer.LEFT_SHIFT)
    else:
        start = ("arm_elementwise_mul_s8", *operands, first, second)
    end = (layer.output.zero_point, *_scaling(layer.multiplier), *layer.output_range, layer.output.size)
    return _kernel([_call(*start, "output", *end)], definitions)


def _concatenate(layer: Concatenate, name: str) -> Kernel | None:
    rows = int(np.prod(layer.output.shape[: layer.axis]))
    width = layer.output.size // rows
    # The library counts these in 16 bits.
    if max(rows, width) > MAX_EXTENT:
        return None
    operands, definitions = _operands(layer, name)
    statements, offset = [], 0
    for operand, tensor in zip(operands, layer.inputs, strict=True):
        part_width = tensor.size // rows
        statements.append(
            _call("arm_concatenation_s8_x", operand, part_width, rows, 1, 1, "output", width, offset)
        )
        offset += part_width
    return _kernel(statements, definitions)


def _softmax(layer: Softmax, name: str) -> Kernel:
    length = layer.input.shape[-1]
    scaling = (*_scaling(layer.multiplier), -layer.largest_distance)
    return _kernel(
        [_call("arm_softmax_s8", "input0", layer.input.size // length, length, *scaling, "output")], []
    )


def _kernel(statements: list[str], definitions: list[str], scratch_bytes: int | None = None) -> Kernel:
    """`scratch_bytes` is None for a function that takes no context."""
    context = (
        [] if scratch_bytes is None else [f"const cmsis_nn_context context = {{scratch, {scratch_bytes}}};"]
    )
    return Kernel(
        statements="\n".join([*context, *statements]),
        definitions="\n".join(definitions),
        shared=(f'#include "{Path(LIBRARY.header).name}"',),
        scratch_bytes=scratch_bytes or 0,
    )


def _operands(layer: Layer, name: str) -> tuple[list[str], list[str]]:
    """What each input is called in C, and the arrays of those that are constants."""
    names: list[str] = []
    arrays: list[str] = []
    for tensor in layer.inputs:
        if tensor.data is None:
            names.append(f"input{len(names) - len(arrays)}")
        else:
            names.append(f"{name}_constant{len(arrays)}")
            arrays.append(c_text.array(names[-1], tensor.data, static=True, align_bytes=4))
    return names, arrays


def _call(function: object, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))});"


def _struct(kind: str, name: str, fields: dict[str, Any]) -> str:
    entries = ", ".join(f".{field} = {value}" for field, value in fields.items())
    return f"static const cmsis_nn_{kind} {name} = {{{entries}}};"


def _dims(*shapes: Shape) -> list[str]:
    named = zip(("input_dims", "filter_dims", "output_dims"), shapes, strict=True)
    return [_struct("dims", name, dict(zip("nhwc", shape, strict=True))) for name, shape in named]


def _tile(pair: Pair) -> str:
    return f"{{.h = {pair[0]}, .w = {pair[1]}}}"


def _activation(layer: Clamped) -> dict[str, Any]:
    return {"activation": "{{{}, {}}}".format(*layer.output_range)}


def _offsets(layer: Weighted) -> dict[str, Any]:
    offsets = {"input_offset": -layer.input.zero_point, "output_offset": layer.output.zero_point}
    return offsets | _activation(layer)


def _scaling(multiplier: Multiplier) -> tuple[int, int]:
    return int(multiplier.mantissa), int(multiplier.shift)


# Each takes a layer and its group's name, and gives None where the library lacks that form of the operator.
_KERNELS: dict[type[Layer], Callable[[Any, str], Kernel | None]] = {
    Add: _elementwise,
    AveragePool: _pool,
    Concatenate: _concatenate,
    Conv: _conv,
    Depthwise: _depthwise,
    FullyConnected: _fully_connected,
    MaxPool: _pool,
    Multiply: _elementwise,
    Softmax: _softmax,
}


BACKEND = Backend(select_kernels, LIBRARY)
