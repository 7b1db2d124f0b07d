from dataclasses import astuple

import pytest

from tinybearing.bearings import (
    BEARINGS,
    ESTIMATED_BEARINGS,
    Geometry,
    bearing_orders,
    checked_orders,
    describe_bearing,
    describe_machine,
)
from tinybearing.machine import Machine
from tinybearing.views.combs.search import order_ranges_q16
from tinybearing_compiler.errors import InputError


@pytest.mark.parametrize(
    ("geometry", "name"),
    [(Geometry(9, 7.94, 39.04), "6205"), (Geometry(8, 6.75, 28.5), "6203")],
)
def test_geometry_gives_the_published_orders(geometry, name):
    assert astuple(geometry.orders) == pytest.approx(astuple(bearing_orders(name)), rel=1e-3)


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("Rexnord ZA2115", (7.0921, 8.9079, 4.1975, 0.4433)),  # Its contact angle counts.
        ("MB ER-16K", (3.572, 5.428, 2.322, 0.3969)),
    ],
)
def test_a_designation_gives_the_published_orders(name, published):
    assert astuple(bearing_orders(name)) == pytest.approx(published, rel=3e-4)


@pytest.mark.parametrize("name", BEARINGS)
def test_the_ball_pass_orders_sum_to_a_whole_number_of_balls(name):
    orders = bearing_orders(name)
    balls = round(orders.bpfo + orders.bpfi)
    assert (orders.bpfo + orders.bpfi, orders.bpfo / balls) == pytest.approx((balls, orders.ftf), rel=0.01)


@pytest.mark.parametrize(
    "name",
    ["SKF 6205-2RS", "6205ZZ", " 6205 ", "fag 6205.2zr", "NSK6205DDU", "6205-2Z/C3", "62052RS", "6205/C3"],
)
def test_makers_and_seals_do_not_change_the_size(name):
    assert bearing_orders(name) == BEARINGS["6205"]


@pytest.mark.parametrize("name", ["62052", "16205", "6205/22", "NU6205", "6299", ""])
def test_no_geometry_is_invented(name):
    with pytest.raises(InputError, match="`geometry`"):
        bearing_orders(name)


@pytest.mark.parametrize(
    "sizes", [(9, 39, 7.9), (9, 7.9, 19.5), (0, 7.9, 39), (9, float("nan"), 39), (9, 8, 39, 100)]
)
def test_an_impossible_geometry_is_refused(sizes):
    with pytest.raises(InputError):
        Geometry(*sizes)


@pytest.mark.parametrize("orders", [(107.3, 162.1, 70.5, 11.9), (5.4, 3.6, 2.4, 0.4), (0.4, 2.4, 3.6, 5.4)])
def test_hertz_and_another_sequence_are_not_orders(orders):
    with pytest.raises(InputError, match="multiples of shaft speed"):
        checked_orders(*orders)


@pytest.mark.parametrize("name", ["6000", "SKF 6008-2Z", "6210", "6305ZZ", "6320"])
def test_a_size_with_no_published_geometry_has_no_race_orders_and_says_so(name):
    machine = describe_machine(1480, name)
    assert machine.is_estimated and not machine.has_orders
    assert "estimated" in describe_bearing(machine)


@pytest.mark.parametrize("name", sorted(BEARINGS.keys() & ESTIMATED_BEARINGS.keys()))
def test_the_search_for_an_estimated_size_covers_its_published_orders(name):
    ranges = order_ranges_q16(Machine.of(1480, ESTIMATED_BEARINGS[name])) / 2**16
    strikes = BEARINGS[name].strikes
    for (low, high), kind in zip(ranges, ("outer", "inner", "ball", "cage"), strict=True):
        assert low < strikes[kind] < high
