"""A 1x1 convolution and the depthwise one after it, band by band, so the tensor between is never whole."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.candidate import Call, Candidate, lead_bytes, pointer_plus
from tinybearing_compiler.backends.thumb2.geometry import AxisGeometry, WindowGeometry
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.backends.thumb2.kernels.copy import copy_function
from tinybearing_compiler.backends.thumb2.kernels.depthwise import orientations
from tinybearing_compiler.backends.thumb2.kernels.gemm import Gemm, gemm_candidates
from tinybearing_compiler.memory_plan import whole_words
from tinybearing_compiler.operators import Conv, Depthwise


def can_fuse(producer: KernelSpec, spec: KernelSpec) -> bool:
    first, second = producer.layer, spec.layer
    if not isinstance(first, Conv) or not isinstance(second, Depthwise):
        return False
    is_pointwise = first.window.kernel == first.window.stride == (1, 1) and not first.window.padded
    return is_pointwise and first.output.shape == second.input.shape


def pointwise_and_depthwise(spec: KernelSpec, constraints: Constraints) -> Iterator[Candidate]:
    """Rows that two bands share are carried over, not computed again.

    Scratch holds one band of the 1x1 convolution's output, the depthwise plane, and the GEMM's own scratch.
    """
    producer = spec.producer
    assert producer is not None
    geometry, pointwise = WindowGeometry.of(spec.layer), WindowGeometry.of(producer.layer)
    row_bytes, source_row_bytes = geometry.input_row_bytes, geometry.columns.size * pointwise.depth
    bands = geometry.bands(row_bytes + 2 * geometry.columns.covered, constraints.scratch_bytes)
    options = [(each, each.functions(bands)) for each in orientations(spec, geometry, constraints)]
    best, convolutions = min(options, key=lambda option: sum(function.cycles for function in option[1]))
    plane_offset = whole_words(max(band.geometry.rows.size for band in bands) * row_bytes)
    gemm_offset = plane_offset + best.scratch_bytes(bands)
    plane, workspace = pointer_plus("scratch", plane_offset), pointer_plus("scratch", gemm_offset)

    @cache
    def carry_over(rows: int) -> AssemblyFunction:
        return copy_function(f"{spec.name}_keep{rows}", [rows * row_bytes], [1], [1], constraints)

    def pixels_of(rows: int) -> WindowGeometry:
        pixels = rows * geometry.columns.size
        return replace(pointwise, rows=AxisGeometry(pixels, pixels), columns=AxisGeometry(1, 1))

    def candidate(gemm: Gemm) -> Candidate:
        expand = cache(lambda rows: gemm.function(pixels_of(rows)))
        calls, read_starts, held = gemm.set_up_calls(workspace), [], range(0)
        for band, convolve_band in zip(bands, convolutions, strict=True):
            needed = range(band.first_input_row, band.first_input_row + band.geometry.rows.size)
            kept = max(held.stop - needed.start, 0)
            if kept and needed.start > held.start:
                calls.append(
                    Call(
                        carry_over(kept),
                        pointer_plus("scratch", (needed.start - held.start) * row_bytes),
                        "scratch",
                    )
                )
            read_starts.append((needed.start + kept) * source_row_bytes)
            if len(needed) > kept:
                ends = pointer_plus("input0", read_starts[-1]), pointer_plus("scratch", kept * row_bytes)
                calls.append(Call(expand(len(needed) - kept), *ends, workspace))
            calls.append(Call(convolve_band, "scratch", pointer_plus("output", band.output_start), plane))
            held = needed
        lead = lead_bytes(read_starts, [band.output_end for band in bands])
        return Candidate(calls, gemm_offset + gemm.scratch_bytes, lead, lead_is_exact=False)

    return gemm_candidates(producer, pixels_of(geometry.rows.size), constraints, candidate)
