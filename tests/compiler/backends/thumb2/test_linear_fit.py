import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing_compiler.backends.thumb2.linear_fit import fit_linear
from tinybearing_compiler.graph.fixed_point import Multiplier

EVERY_LEVEL = np.arange(-127, 128)


def fitted(factors, lowest, highest, zero_point):
    bounds = (np.full(len(factors), bound) for bound in (lowest, highest))
    return fit_linear(Multiplier.of(factors), *bounds, EVERY_LEVEL, zero_point)


@settings(max_examples=60)
@given(
    st.lists(st.floats(2**-11, 0.49) | st.sampled_from([2**-8, 3 * 2**-9]), min_size=1, max_size=3),
    st.integers(-200_000, 50_000),
    st.integers(0, 400_000),
    st.sampled_from([-128, -128, 0, 127]),
)
def test_a_fitted_line_equals_the_reference_at_every_accumulator(factors, lowest, width, zero_point):
    fit = fitted(factors, lowest, lowest + width, zero_point)
    if fit is not None:
        accumulators = np.arange(lowest, lowest + width + 1)[:, np.newaxis]
        heights = ((((accumulators + fit.offsets) * fit.slopes) >> 32) + fit.intercepts) >> fit.shift
        expected = Multiplier.of(factors).apply(accumulators) + zero_point
        np.testing.assert_array_equal(np.clip(heights, -128, 127), np.clip(expected, -128, 127))


def test_a_usual_layer_with_a_relu_gets_lines():
    factors = np.random.default_rng(0).uniform(0.002, 0.008, 64)
    assert fitted(factors, -500_000, 500_000, -128) is not None


def test_rounding_away_from_zero_on_both_sides_is_no_line():
    assert fitted([0.003], -500_000, 500_000, 0) is None
