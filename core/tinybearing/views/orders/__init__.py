"""The `orders` view: envelope spectra of whitened S-transform voices, read at the fault frequencies.

It keeps what a defect does on any machine, and drops what one machine sounds like.
"""

import numpy as np

from tinybearing.dsp.spectrum import Spectrum
from tinybearing.machine import Machine
from tinybearing.views.orders.lines import ENVELOPE_BINS, WINDOW_SAMPLES, find_lines, lines_tables
from tinybearing.views.orders.order_map import LINES, SHAPE, Family, OrderLine, map_tables, order_map
from tinybearing.views.orders.shaft_speed import (
    bins_q16,
    family_orders_q16,
    find_speed_millirpm,
    speed_tables,
)
from tinybearing.views.view import Features, Tables, View
from tinybearing.window import SAMPLE_RATE_HZ

MIN_SAMPLES = SAMPLE_RATE_HZ
TAPER_SAMPLES = 256

# 300 to 6,000 rpm, with room for a tachometer's reading of either end.
MIN_SPEED_MILLIRPM = 275_000
MAX_SPEED_MILLIRPM = 6_500_000
# Both race lines must lie in the envelope spectrum, clear of its first bins and of its end.
LOWEST_RACE_BIN = 12
HIGHEST_STRIKE_BIN = ENVELOPE_BINS - 64


def can_resolve(machine: Machine, sample_count: int) -> bool:
    if not machine.configured or sample_count < MIN_SAMPLES:
        return False
    if not MIN_SPEED_MILLIRPM <= machine.speed_millirpm <= MAX_SPEED_MILLIRPM:
        return False
    strike_bins = (family_orders_q16(machine) * bins_q16(machine.speed_millirpm)) >> 32
    return bool(
        strike_bins[: Family.BALL].min() >= LOWEST_RACE_BIN and strike_bins.max() < HIGHEST_STRIKE_BIN
    )


def features(spectrum: Spectrum, machine: Machine) -> Features:
    if not can_resolve(machine, spectrum.sample_count):
        return Features(np.zeros(SHAPE, np.int8), resolved=False)
    lines = find_lines(spectrum)
    shaft_millirpm = find_speed_millirpm(lines, machine)
    values = order_map(lines, machine, shaft_millirpm, spectrum.sample_count)
    return Features(values, shaft_millirpm=shaft_millirpm)


def tables() -> Tables:
    return {
        "TB_ORDERS_MIN_SAMPLES": MIN_SAMPLES,
        "TB_ORDERS_MIN_SPEED_MILLIRPM": MIN_SPEED_MILLIRPM,
        "TB_ORDERS_MAX_SPEED_MILLIRPM": MAX_SPEED_MILLIRPM,
        "TB_ORDERS_LOWEST_RACE_BIN": LOWEST_RACE_BIN,
        "TB_ORDERS_HIGHEST_STRIKE_BIN": HIGHEST_STRIKE_BIN,
        **lines_tables(),
        **speed_tables(),
        **map_tables(),
    }


ORDERS = View(
    name="orders",
    version=1,
    sample_rate_hz=SAMPLE_RATE_HZ,
    window_samples=WINDOW_SAMPLES,
    min_samples=MIN_SAMPLES,
    shape=SHAPE,
    needs_machine=True,
    features=features,
    tables=tables,
    taper_samples=TAPER_SAMPLES,
    fault_channels={
        family.name.lower(): LINES.index(OrderLine(family, 2))
        for family in (Family.OUTER, Family.INNER, Family.BALL)
    },
)
