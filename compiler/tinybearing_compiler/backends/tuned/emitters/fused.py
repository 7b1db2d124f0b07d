"""A 1x1 convolution and the depthwise one after it, band by band: the wide tensor between never exists."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from tinybearing_compiler.backends.memory_plan import whole_words
from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, lead_bytes, past
from tinybearing_compiler.backends.tuned.emitters import copy, depthwise
from tinybearing_compiler.backends.tuned.emitters.matrix import try_products
from tinybearing_compiler.backends.tuned.emitters.matrix_product import Product
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.window import Extent, Window
from tinybearing_compiler.graph import Conv, Depthwise


def can_fuse(feeder: Job, job: Job) -> bool:
    first, second = feeder.layer, job.layer
    if not isinstance(first, Conv) or not isinstance(second, Depthwise):
        return False
    is_pointwise = first.sliding.kernel == first.sliding.stride == (1, 1) and not first.sliding.padded
    return is_pointwise and first.output.shape == second.input.shape


def candidates(job: Job, limits: Limits) -> Iterator[Candidate]:
    """Scratch holds the wide rows of one band, then the depthwise plane, then what the product needs."""
    feeder = job.feeder
    assert feeder is not None
    window, feeding = Window.of(job.layer), Window.of(feeder.layer)
    row_bytes, source_row_bytes = window.input_row_bytes, window.columns.size * feeding.depth
    bands = window.bands(row_bytes + 2 * window.columns.needed, limits.scratch_bytes)
    options = [(each, each.functions(bands)) for each in depthwise.filters(job, window, limits)]
    best, filters = min(options, key=lambda option: sum(function.cycles for function in option[1]))
    plane_offset = whole_words(max(band.window.rows.size for band in bands) * row_bytes)
    product_offset = plane_offset + best.scratch_bytes(bands)
    plane, workspace = past("scratch", plane_offset), past("scratch", product_offset)

    @cache
    def keep(rows: int) -> Function:
        return copy.mover(f"{job.name}_keep{rows}", [rows * row_bytes], [1], [1], limits)

    def pixels_of(rows: int) -> Window:
        pixels = rows * window.columns.size
        return replace(feeding, rows=Extent(pixels, pixels), columns=Extent(1, 1))

    def candidate(product: Product) -> Candidate:
        expand = cache(lambda rows: product.function(pixels_of(rows)))
        calls, read_starts, held = product.preparation(workspace), [], range(0)
        for band, filter_band in zip(bands, filters, strict=True):
            needed = range(band.first_input_row, band.first_input_row + band.window.rows.size)
            kept = max(held.stop - needed.start, 0)
            if kept and needed.start > held.start:
                calls.append(
                    Call(keep(kept), past("scratch", (needed.start - held.start) * row_bytes), "scratch")
                )
            read_starts.append((needed.start + kept) * source_row_bytes)
            if len(needed) > kept:
                ends = past("input0", read_starts[-1]), past("scratch", kept * row_bytes)
                calls.append(Call(expand(len(needed) - kept), *ends, workspace))
            calls.append(Call(filter_band, "scratch", past("output", band.output_start), plane))
            held = needed
        lead = lead_bytes(read_starts, [band.output_end for band in bands])
        return Candidate(calls, product_offset + product.scratch_bytes, lead, lead_is_exact=False)

    return try_products(feeder, pixels_of(window.rows.size), limits, candidate)
