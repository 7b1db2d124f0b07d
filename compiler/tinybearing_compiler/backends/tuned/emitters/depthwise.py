"""Depthwise convolution: its bands, and which way to lay each channel's plane."""

import math
from collections.abc import Iterator

from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES
from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, lead_bytes, past
from tinybearing_compiler.backends.tuned.emitters.depthwise_filter import Filter
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.window import Window

# Every tap is unrolled. The plane of a larger kernel would fill a quarter of the chip's RAM alone.
MAX_TAPS = 16_384


def candidates(job: Job, limits: Limits) -> Iterator[Candidate]:
    window = Window.of(job.layer)
    taps = window.rows.kernel * window.columns.kernel
    job.layer.require(taps <= MAX_TAPS, f"its kernel has {taps:,} taps, and the limit is {MAX_TAPS:,}")
    bands = window.bands(2 * window.columns.needed, limits.scratch_bytes)
    lead = None
    if window.channels == window.depth:
        # A band may write over its own input, but only where every byte keeps its channel.
        starts, ends = [band.input_start for band in bands], [band.output_end for band in bands]
        lead = lead_bytes(starts, ends, math.lcm(WORD_BYTES, window.channels))
    for each in filters(job, window, limits):
        calls = [
            Call(function, past("input0", band.input_start), past("output", band.output_start), "scratch")
            for band, function in zip(bands, each.functions(bands), strict=True)
        ]
        yield Candidate(calls, each.scratch_bytes(bands), lead)


def filters(job: Job, window: Window, limits: Limits) -> list[Filter]:
    """Lines of one pixel would leave nothing to pair."""
    directions = [extent is window.rows for extent in (window.columns, window.rows) if extent.needed > 1]
    return [Filter(job, window, downward, limits) for downward in directions or [False]]
