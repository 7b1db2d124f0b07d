"""The `orders` view: envelope spectra of whitened S-transform voices, read at the fault frequencies.

Whitening flattens a fault that strikes with no slip, and the map looks nowhere but at the frequencies that
it is given. The `combs` view mends both.
"""

import numpy as np

from tinybearing.dsp.spectrum import Spectrum
from tinybearing.machine import Machine
from tinybearing.views.lines import (
    DEPTH_PERCENT,
    MIN_SAMPLES,
    TAPER_SAMPLES,
    WINDOW_SAMPLES,
    can_resolve,
    shared_tables,
)
from tinybearing.views.orders.order_map import LINES, SHAPE, Family, OrderLine, map_tables, order_map
from tinybearing.views.orders.spectra import find_lines, lines_tables
from tinybearing.views.shaft_speed import find_speed_millirpm, has_own_lines, measured_millirpm, speed_tables
from tinybearing.views.view import NO_SERIES, Features, Series, Signs, Tables, View
from tinybearing.window import SAMPLE_RATE_HZ

# The channels that hold the outer, inner and ball lines themselves.
FAULT_CHANNELS = [LINES.index(OrderLine(family, 2)) for family in (Family.OUTER, Family.INNER, Family.BALL)]
# A whitened envelope's floor lies at a depth of about 2.2%, so a line's height less this gives its depth.
FLOOR_UNDER_DEPTH = 24


def features(spectrum: Spectrum, machine: Machine) -> Features:
    if not can_resolve(machine, spectrum.sample_count):
        return Features(np.zeros(SHAPE, np.int8), Signs(resolved=False))
    lines = find_lines(spectrum)
    highest = lines.envelopes.max(axis=0)
    shaft_millirpm = find_speed_millirpm(lines.raw, highest, machine)
    values = order_map(lines, machine, shaft_millirpm, spectrum.sample_count)
    heights = values[:, :, FAULT_CHANNELS].max(axis=1).T
    depths = DEPTH_PERCENT.take(heights.max(axis=1).astype(int) - FLOOR_UNDER_DEPTH, mode="clip")
    signs = Signs(
        shaft_millirpm=measured_millirpm(
            shaft_millirpm, machine.speed_millirpm, has_own_lines(lines.raw, highest, shaft_millirpm)
        ),
        series=(*(Series(depth_percent=depth) for depth in depths.tolist()), NO_SERIES, NO_SERIES),
        line_heights=tuple(heights.ravel().tolist()),
    )
    return Features(values, signs)


def tables() -> Tables:
    own: Tables = {
        "tb_orders_fault_channels": np.array(FAULT_CHANNELS, np.uint8),
        "TB_ORDERS_FLOOR_UNDER_DEPTH": FLOOR_UNDER_DEPTH,
    }
    return {**shared_tables(), **lines_tables(), **speed_tables(), **map_tables(), **own}


ORDERS = View(
    name="orders",
    version=1,
    sample_rate_hz=SAMPLE_RATE_HZ,
    window_samples=WINDOW_SAMPLES,
    min_samples=MIN_SAMPLES,
    shape=SHAPE,
    features=features,
    tables=tables,
    taper_samples=TAPER_SAMPLES,
    needs_speed=True,
    needs_bearing=True,
)
