"""The rigs that the recipes and studies select from, and how their rows differ from the package's."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace

import bearing_datasets

from tinybearing.datasets.public.rows import ManifestRow, Signal
from tinybearing.machine import FaultOrders
from tinybearing_compiler.errors import InputError

# The publisher gives no geometry. These were inferred from the lines of its labelled faults.
UESTC_ORDERS = FaultOrders(bpfo=3.08, bpfi=4.92, bsf=2.059, ftf=0.385)

# The publisher says 20,000 Hz, but only this rate puts the outer-race line where the geometry does.
IMS_RATE_HZ = 20_480
IMS_SNAPSHOT_PERIOD_S = 600
IMS_SNAPSHOTS_PER_HOUR = 6
# Model-labelled from bearing 1's envelope line, which appears in hour 88 and later reaches the others.
IMS_SURELY_HEALTHY_H = 83
IMS_FAULT_H = 89
IMS_STOPPED_H = 163.6


@dataclass(frozen=True)
class PublicRig:
    """`revise` gives None for a signal that is left out."""

    package_name: str
    revise: Callable[[ManifestRow, Signal], ManifestRow | None] = lambda row, _signal: row


def _cwru(row: ManifestRow, signal: Signal) -> ManifestRow:
    fault = "normal" if row.label == "healthy" else f"{row.label}_{row.severity.removesuffix(' in')}"
    position = "" if signal["or_position"] == "none" else f" @{signal['or_position']}"
    return replace(
        row,
        specimen=f"cwru_{row.sensor}_{fault}",
        condition=f"{signal['load']:g}hp",
        severity=row.severity and f"{row.severity} EDM{position}",
    )


def _hit_mfs(row: ManifestRow, signal: Signal) -> ManifestRow | None:
    arc_deg = signal["fault_arc_deg"]
    severity = f"{arc_deg:g} deg arc" if arc_deg else ""
    return replace(row, severity=severity) if signal["rig"] == "spectraquest" else None


def _uestc(row: ManifestRow, _signal: Signal) -> ManifestRow:
    return replace(row, orders=UESTC_ORDERS)


def _ims2(row: ManifestRow, signal: Signal) -> ManifestRow | None:
    """The second run to failure: one snapshot an hour, and those after the rig had stopped."""
    assert row.hours is not None
    hourly = round(signal["time_s"] / IMS_SNAPSHOT_PERIOD_S) % IMS_SNAPSHOTS_PER_HOUR == 0
    if signal["run_id"] != "test2" or not (hourly or row.hours > IMS_STOPPED_H):
        return None
    number = row.sensor.removeprefix("bearing")
    label = _ims2_label(row.hours, fails=number == "1")
    return replace(
        row,
        label=label,
        sample_rate_hz=IMS_RATE_HZ,
        unit="g",
        specimen=f"ims2_b{number}",
        condition="2000rpm_6000lb",
    )


def _ims2_label(hours: float, fails: bool) -> str:
    if hours > IMS_STOPPED_H:
        return "stopped"
    if hours >= IMS_FAULT_H:
        return "outer" if fails else ""
    return "" if fails and hours > IMS_SURELY_HEALTHY_H else "healthy"


RIGS = {
    "cwru": PublicRig("cwru", _cwru),
    "hit_mfs": PublicRig("hit_sm", _hit_mfs),
    "uestc": PublicRig("uestc", _uestc),
    "ims2": PublicRig("ims", _ims2),
}


def rig_named(name: str) -> PublicRig:
    names = sorted({*RIGS, *bearing_datasets.list_datasets()})
    if name not in names:
        close = "".join(f" Did you mean {match}?" for match in difflib.get_close_matches(name, names, 1))
        raise InputError(
            f"bearing-datasets has no {name!r}.{close} `bearing-datasets list` shows what it has"
        )
    return RIGS.get(name, PublicRig(name))
