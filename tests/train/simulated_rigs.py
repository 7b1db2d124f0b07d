"""Simulated recordings under the public datasets' names, so that recipes and studies run without them."""

import numpy as np

from tinybearing.datasets.manifest import write_manifest
from tinybearing.machine import Machine
from tinybearing.simulator import EXAMPLE_MACHINE, simulate
from tinybearing.window import SAMPLE_RATE_HZ

LABELS = ("healthy", "inner", "outer", "ball")
SECONDS = 6


def write_rig(folder, dataset, speeds_rpm, specimens):
    """`speeds_rpm` is by condition, and `specimens` by label. Gives the manifest's rows."""
    rows = []
    for condition, rpm in speeds_rpm.items():
        for seed, (label, specimen) in enumerate(specimens.items()):
            file = f"{specimen}_{condition}.npy"
            np.save(folder / file, simulate(label, Machine.of(rpm, EXAMPLE_MACHINE.orders), SECONDS, seed))
            names = {"dataset": dataset, "specimen": specimen, "condition": condition}
            rows.append({"file": file, "label": label, "rpm": rpm, "sample_rate_hz": SAMPLE_RATE_HZ, **names})
    return rows


def write_rigs(folder):
    uestc_speeds = {f"{rpm}rpm": rpm for rpm in (800, 1000, 1400)}
    cwru_specimens = {label: f"cwru_DE_{label}_0.021" for label in LABELS} | {"healthy": "cwru_DE_normal"}
    paderborn_specimens = {"healthy": "K004", "outer": "KA16", "inner": "KI18", "combined": "KB24"}
    rows = [
        *write_rig(folder, "uestc", uestc_speeds, {label: f"uestc_{label}" for label in LABELS}),
        *write_rig(folder, "cwru", {"1hp": 1772}, cwru_specimens),
        *write_rig(folder, "paderborn", {"N09_M07_F10": 900, "N15_M07_F04": 1500}, paderborn_specimens),
    ]
    write_manifest(folder / "manifest.csv", rows)
    return folder / "manifest.csv"
