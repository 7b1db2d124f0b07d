"""From the table of `bearing-datasets`, which has a row for each signal, to a manifest's rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from typing import Any, TypeVar

import numpy as np
from bearing_datasets.units import convert

from tinybearing.bearings import RPM_RANGE, bearing_orders, checked_orders
from tinybearing.datasets.manifest import ORDER_COLUMNS
from tinybearing.machine import FaultOrders
from tinybearing.recordings.limits import MAX_RATE_HZ, MIN_RATE_HZ
from tinybearing_compiler.errors import InputError

Signal = Mapping[str, Any]
T = TypeVar("T")

COLUMNS = (
    *("dataset", "file", "label", "rpm", "sample_rate_hz", "unit", "bearing", *ORDER_COLUMNS),
    *("specimen", "condition", "severity", "sensor", "hours", "measured_rpm"),
)
BEARING_PARTS = {"inner": "inner", "outer": "outer", "rolling_element": "ball", "cage": "cage"}
UNNAMED_FAULTS = {"bearing", "other", "unknown"}
SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class ManifestRow:
    dataset: str
    label: str
    rpm: float | None
    sample_rate_hz: float
    unit: str
    bearing: str
    orders: FaultOrders | None
    specimen: str
    condition: str
    severity: str
    sensor: str
    hours: float | None

    def cells(self, file: str) -> list[object]:
        orders = [round(order, 4) for order in astuple(self.orders)] if self.orders else [None] * 4
        # Recipes select on the text of a rate, which has no decimals.
        known = {"file": file, "sample_rate_hz": f"{self.sample_rate_hz:.10g}"}
        cells = vars(self) | known | dict(zip(ORDER_COLUMNS, orders, strict=True))
        return [cells.get(column) for column in COLUMNS]


def bearing_signals(table: Sequence[Signal]) -> list[Signal]:
    """Acceleration at the damaged bearing, and from the same sensors when nothing is damaged."""
    usable = [
        signal
        for signal in table
        if signal.get("quantity", "acceleration") == "acceleration"
        and MIN_RATE_HZ <= signal["fs"] <= MAX_RATE_HZ
    ]
    heard_nearby = {signal["recording_id"] for signal in usable if signal["sensor_at_fault"]}

    def is_damaged(signal: Signal) -> bool:
        return _label(signal) != "healthy"

    def is_nearest(signal: Signal) -> bool:
        return bool(signal["sensor_at_fault"]) or signal["recording_id"] not in heard_nearby

    channels = {signal["channel"] for signal in usable if is_damaged(signal) and is_nearest(signal)}
    return [
        signal
        for signal in usable
        if (is_nearest(signal) if is_damaged(signal) else signal["channel"] in channels or not channels)
    ]


def plain_row(dataset: str, signal: Signal) -> ManifestRow:
    """What the package's standard columns say, whatever the dataset."""
    steady = signal.get("speed_profile", "constant") in ("constant", "unknown")
    rpm = signal.get("speed_rpm", 0)
    rpm = round(rpm, 1) if steady and RPM_RANGE[0] <= rpm <= RPM_RANGE[1] else None
    bearing = _text(signal, "bearing_model")
    orders = _known(lambda: checked_orders(*(signal.get(key, 0) for key in ("bpfo", "bpfi", "bsf", "ftf"))))
    orders = orders or _known(lambda: bearing_orders(bearing))
    load = f"{signal['load']:g}{_text(signal, 'load_unit')}" if "load" in signal else ""
    other_faults = _faults(signal) - {"normal", *BEARING_PARTS, *UNNAMED_FAULTS}
    return ManifestRow(
        dataset=dataset,
        label=_label(signal),
        rpm=rpm,
        sample_rate_hz=signal["fs"],
        unit=conversion(signal) or ("V" if signal.get("unit") == "V" else ""),
        # A manifest may name a bearing of unknown geometry only beside its orders.
        bearing=bearing if orders else "",
        orders=orders,
        specimen=f"{dataset}_{_text(signal, 'bearing_id') or signal['native_label']}",
        condition=_text(signal, "operating_condition")
        or "_".join(filter(None, [rpm and f"{rpm:g}rpm", load])),
        severity=" + ".join(filter(None, [_text(signal, "fault_severity"), *sorted(other_faults)])),
        sensor=signal["channel"],
        hours=round(signal["time_s"] / SECONDS_PER_HOUR, 3) if "time_s" in signal else None,
    )


def conversion(signal: Signal) -> str | None:
    """`g` where the package knows enough of the signal's unit to give that."""
    try:
        convert(np.empty(0), signal.get("unit", "unknown"), "g", signal.get("sensitivity", "none"))
    except ValueError:
        return None
    return "g"


def _label(signal: Signal) -> str:
    """A label is the bearing's, so a machine with only imbalance or a bad gear is `healthy`."""
    faults = _faults(signal)
    if parts := [label for part, label in BEARING_PARTS.items() if part in faults]:
        return parts[0] if len(parts) == 1 else "combined"
    return "" if faults & UNNAMED_FAULTS else "healthy"


def _faults(signal: Signal) -> set[str]:
    return set(signal["fault_type"].split("+"))


def _text(signal: Signal, column: str) -> str:
    text = str(signal.get(column, ""))
    return "" if text in ("none", "unknown", "not graded") else text


def _known(find: Callable[[], T]) -> T | None:
    try:
        return find()
    except InputError:
        return None
