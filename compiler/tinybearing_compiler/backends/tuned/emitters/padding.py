"""Lets a kernel that knows nothing of padding serve a padded window, through a padded copy of each band."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from tinybearing_compiler.backends.memory_plan import whole_words
from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, lead_bytes, past
from tinybearing_compiler.backends.tuned.emitters.copy import padder
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.window import Band, Window


def on_padded_bands(
    job: Job,
    window: Window,
    value: int,
    limits: Limits,
    kernel: Callable[[Window], Function],
    kernel_scratch_bytes: int = 0,
    other: Callable[[Band], str] = lambda _: "scratch",
) -> Candidate:
    """`kernel` compiles an unpadded window. Its third argument is `other`, and its scratch comes first."""
    row_bytes = window.columns.needed * window.depth
    bands = window.bands(row_bytes, limits.scratch_bytes)
    variants = list(dict.fromkeys(band.window for band in bands))
    copy = past("scratch", kernel_scratch_bytes)
    compiled = cache(kernel)

    @cache
    def padding(part: Window) -> Function:
        extents = (part.rows, part.columns)
        shape, strides = [*(e.used for e in extents), part.depth], (part.input_row_bytes, part.depth, 1)
        before, after = [*(e.pad for e in extents), 0], [*(e.needed - e.pad - e.used for e in extents), 0]
        return padder(f"{job.name}_pad{variants.index(part)}", shape, strides, before, after, value, limits)

    calls = []
    for band in bands:
        rows, columns = (replace(e, size=e.needed, pad=0) for e in (band.window.rows, window.columns))
        unpadded = compiled(replace(window, rows=rows, columns=columns))
        calls.append(Call(padding(band.window), past("input0", band.input_start), copy))
        calls.append(Call(unpadded, copy, past("output", band.output_start), other(band)))
    lead = lead_bytes([band.input_start for band in bands], [band.output_end for band in bands])
    scratch_bytes = kernel_scratch_bytes + whole_words(bands[0].window.rows.needed * row_bytes)
    return Candidate(calls, scratch_bytes, lead, lead_is_exact=False)
