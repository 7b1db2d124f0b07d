"""Convolutions and fully connected layers: which blockings of the matrix product are worth trying."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from tinybearing_compiler.backends.tuned.candidate import Call, Candidate, feasible
from tinybearing_compiler.backends.tuned.emitters.matrix_product import Blocking, Product
from tinybearing_compiler.backends.tuned.emitters.matrix_weights import matrix_of, run_length_of
from tinybearing_compiler.backends.tuned.emitters.padding import on_padded_bands
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.backends.tuned.window import Window

# Pixels by channels. Eight sums are all that the registers hold.
_FAST_SHAPES = ((4, 2), (3, 2), (2, 4), (1, 8))
_SMALL_SHAPES = ((4, 2), (2, 2), (1, 6), (1, 2))
# Less unrolling can be faster, where it brings one more loop within the instruction cache.
_UNROLLING_SHARES = (0.9, 0.75, 0.5)
# The furthest that one load reaches into a tile, less what an unrolled loop adds.
_MAX_TILE_OFFSET = 3800
# From this many passes over the weights, copying them to RAM costs less than the flash's wait states.
_PASSES_WORTH_A_COPY = 4


def candidates(job: Job, limits: Limits) -> Iterator[Candidate]:
    window = Window.of(job.layer)

    def candidate(product: Product) -> Candidate:
        if window.padded:
            padding = job.layer.input.zero_point
            result = on_padded_bands(job, window, padding, limits, product.function, product.scratch_bytes)
        else:
            call = Call(product.function(window), "input0", "output", "scratch")
            result = Candidate([call], product.scratch_bytes, product.lead_bytes(window), lead_is_exact=False)
        return replace(result, calls=[*product.preparation("scratch"), *result.calls])

    return try_products(job, window, limits, candidate)


def try_products(
    job: Job, window: Window, limits: Limits, build: Callable[[Product], Candidate]
) -> Iterator[Candidate]:
    """Tries each blocking, then varies the fastest in its unrolling and in where its weights lie."""
    matrix = cache(partial(matrix_of, job, Window.of(job.layer)))
    products = [Product(job, matrix(each.direct), each, limits) for each in _blockings(window, limits)]
    tried = dict(feasible(products, lambda product: (product, build(product))))
    if limits.loop_bytes:

        def fastest() -> Product:
            return min(tried, key=lambda product: tried[product].cycles)

        # The tallest block reads the weights least often, and loses only where it overflows the cache.
        for product in dict.fromkeys([max(tried, key=lambda each: each.blocking.pixels), fastest()]):
            budgets = [
                replace(limits, loop_bytes=int(share * limits.loop_bytes)) for share in _UNROLLING_SHARES
            ]
            variants = [replace(product, limits=budget) for budget in budgets]
            tried.update(feasible(variants, lambda variant: (variant, build(variant))))
        best = fastest()
        if window.output_bytes >= _PASSES_WORTH_A_COPY * best.blocking.pixels * window.channels:
            yield from feasible([replace(best, copies_weights=True)], build)
    yield from tried.values()


def _blockings(window: Window, limits: Limits) -> Iterator[Blocking]:
    flat, depth = window.flattened(), window.rows.kernel * window.columns.kernel * window.depth
    for pixels, most_channels in _FAST_SHAPES if limits.loop_bytes else _SMALL_SHAPES:
        channels = min(most_channels, window.channels + window.channels % 2)
        if pixels == 1:
            yield Blocking(1, channels)
            yield Blocking(1, channels, direct=run_length_of(window) == depth)
        elif (pixels - 1) * 2 * depth <= _MAX_TILE_OFFSET:
            for downward, extent in ((False, flat.columns), (True, flat.rows)):
                if pixels <= extent.outputs:
                    yield Blocking(pixels, channels, downward)
