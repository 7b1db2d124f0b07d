"""Kernels that only move bytes, and the padded copies that other kernels work on.

Contiguous bytes move as words, which the Cortex-M4 allows at any alignment.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, FunctionBuilder, Pointer
from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import (
    LoopDimension,
    loop_nest,
    merged,
    strides_of,
)
from tinybearing_compiler.backends.thumb2.candidate import (
    Call,
    Candidate,
    kernel_for,
    lead_bytes,
    pointer_plus,
)
from tinybearing_compiler.backends.thumb2.geometry import RowBand, WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.memory_plan import whole_words
from tinybearing_compiler.operators import Concatenate, Pad, Slice, Transpose

# At this factor the loop's own instructions take under a tenth of the time, so more would gain little.
_MAX_UNROLL = 16
# For 1 to 4 bytes: the suffix and the offset of each load or store that moves them.
_PIECES = {4: [("", 0)], 3: [("h", 0), ("b", 2)], 2: [("h", 0)], 1: [("b", 0)]}


@kernel_for(Concatenate, applies_table=False)
def concatenate(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    strides = strides_of(spec.layer.output.shape)
    calls, start = [], 0
    for index, (tensor, argument) in enumerate(zip(spec.layer.inputs, spec.arguments, strict=True)):
        function = copy_function(
            f"{spec.name}_part{index}", tensor.shape, strides_of(tensor.shape), strides, constraints
        )
        calls.append(Call(function, argument, pointer_plus("output", start)))
        start += tensor.shape[spec.layer.axis] * strides[spec.layer.axis]
    yield Candidate(calls, constants=spec.constants)


@kernel_for(Transpose, applies_table=False)
def transpose(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    shape, strides = spec.layer.output.shape, strides_of(spec.layer.input.shape)
    function = copy_function(
        f"{spec.name}_move", shape, [strides[a] for a in spec.layer.order], strides_of(shape), constraints
    )
    yield Candidate([Call(function, "input0", "output")])


@kernel_for(Slice, applies_table=False)
def strided_slice(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    pairs = list(zip(spec.layer.ranges, strides_of(spec.layer.input.shape), strict=True))
    shape, strides = spec.layer.kept_shape, [kept.step * stride for kept, stride in pairs]
    source = pointer_plus("input0", sum(kept.start * stride for kept, stride in pairs))
    function = copy_function(f"{spec.name}_move", shape, strides, strides_of(shape), constraints)
    yield Candidate([Call(function, source, "output")], lead_bytes=0)


@kernel_for(Pad, applies_table=False)
def pad(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    layer = spec.layer
    shape = layer.input.shape
    function = pad_function(
        f"{spec.name}_pad", shape, strides_of(shape), layer.before, layer.after, layer.value, constraints
    )
    lead = whole_words(layer.output.size - layer.input.size)
    yield Candidate([Call(function, "input0", "output")], lead_bytes=lead)


def copy_function(
    name: str,
    shape: Sequence[int],
    source_strides: Sequence[int],
    strides: Sequence[int],
    constraints: Constraints,
    reads_flash: bool = False,
) -> AssemblyFunction:
    """Copies in the order of the axes, so the destination may overlap the source if it starts before it."""
    builder = FunctionBuilder(name, constraints.flash_wait_states)
    source, destination = builder.argument(0), builder.argument(1)
    axes = zip(shape, source_strides, strides, strict=True)
    _copy(
        builder,
        [LoopDimension(n, {source: a, destination: b}) for n, a, b in axes],
        source,
        destination,
        constraints,
    )
    builder.expect_streaming(math.prod(shape) * reads_flash, 1)
    return builder.finish()


def pad_function(
    name: str,
    shape: Sequence[int],
    source_strides: Sequence[int],
    before: Sequence[int],
    after: Sequence[int],
    value: int,
    constraints: Constraints,
) -> AssemblyFunction:
    """Writes a dense, padded copy from its first byte to its last."""
    builder = FunctionBuilder(name, constraints.flash_wait_states)
    source, destination = builder.argument(0), builder.argument(1)
    strides = strides_of([sum(sizes) for sizes in zip(before, shape, after, strict=True)])
    fill_word = builder.constant((value & 0xFF) * 0x0101_0101)
    axes = [
        LoopDimension(n, {source: a, destination: b})
        for n, a, b in zip(shape, source_strides, strides, strict=True)
    ]

    def fill(size_bytes: int) -> None:
        def store(count: int) -> None:
            for suffix, offset in _PIECES[count]:
                builder.store(f"str{suffix}", fill_word, destination, offset)

        loop_nest(
            builder, [LoopDimension(size_bytes, {destination: 1}, WORD_BYTES)], store, _unroll(constraints)
        )
        destination.advance(size_bytes)

    def write(axis: int) -> None:
        def write_inner() -> None:
            write(axis + 1)
            source.advance(source_strides[axis])

        fill(before[axis] * strides[axis])
        if any(before[axis + 1 :]) or any(after[axis + 1 :]):
            builder.repeat(shape[axis], write_inner, moving=(source, destination))
            source.advance(-shape[axis] * source_strides[axis])
        else:
            _copy(builder, axes[axis:], source, destination, constraints)
            destination.advance(math.prod(shape[axis:]))
        fill(after[axis] * strides[axis])

    write(0)
    return builder.finish()


def _copy(
    builder: FunctionBuilder,
    axes: Sequence[LoopDimension],
    source: Pointer,
    destination: Pointer,
    constraints: Constraints,
) -> None:
    def copy_piece(count: int = 1) -> None:
        for suffix, offset in _PIECES[count]:
            builder.store(f"str{suffix}", builder.load(f"ldr{suffix}", source, offset), destination, offset)

    loops = merged(axes)
    if loops and set(loops[-1].strides.values()) == {1}:
        loops[-1] = replace(loops[-1], tile=WORD_BYTES)
    loop_nest(builder, loops, copy_piece, _unroll(constraints))


def _unroll(constraints: Constraints) -> int:
    return _MAX_UNROLL if constraints.unroll_bytes else _MAX_UNROLL // 2


def on_padded_bands(
    spec: KernelSpec,
    geometry: WindowGeometry,
    value: int,
    constraints: Constraints,
    kernel: Callable[[WindowGeometry], AssemblyFunction],
    kernel_scratch_bytes: int = 0,
    other: Callable[[RowBand], str] = lambda _: "scratch",
) -> Candidate:
    """Lets a kernel that knows nothing of padding serve a padded window, through a padded copy of each band.

    `kernel` compiles an unpadded geometry. Its third argument is `other`, and its own scratch comes before
    the copy.
    """
    row_bytes = geometry.columns.covered * geometry.depth
    bands = geometry.bands(row_bytes, constraints.scratch_bytes)
    shapes = list(dict.fromkeys(band.geometry for band in bands))
    padded_copy = pointer_plus("scratch", kernel_scratch_bytes)
    compiled = cache(kernel)

    @cache
    def padding(part: WindowGeometry) -> AssemblyFunction:
        sides = (part.rows, part.columns)
        shape, strides = [*(side.used for side in sides), part.depth], (part.input_row_bytes, part.depth, 1)
        before, after = (
            [*(side.pad for side in sides), 0],
            [*(side.covered - side.pad - side.used for side in sides), 0],
        )
        return pad_function(
            f"{spec.name}_pad{shapes.index(part)}", shape, strides, before, after, value, constraints
        )

    calls = []
    for band in bands:
        rows, columns = (
            replace(side, size=side.covered, pad=0) for side in (band.geometry.rows, geometry.columns)
        )
        unpadded = compiled(replace(geometry, rows=rows, columns=columns))
        calls.append(Call(padding(band.geometry), pointer_plus("input0", band.input_start), padded_copy))
        calls.append(Call(unpadded, padded_copy, pointer_plus("output", band.output_start), other(band)))
    lead = lead_bytes([band.input_start for band in bands], [band.output_end for band in bands])
    scratch_bytes = kernel_scratch_bytes + whole_words(bands[0].geometry.rows.covered * row_bytes)
    return Candidate(calls, scratch_bytes, lead, lead_is_exact=False)
