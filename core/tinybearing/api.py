"""The calls that `import tinybearing` gives. docs/python.md is their manual."""

import os
from collections.abc import Sequence
from functools import cache
from numbers import Real
from pathlib import Path

from tinybearing import recordings
from tinybearing.analysis.evaluation import Evaluation, evaluate_entries
from tinybearing.analysis.result import Diagnosis
from tinybearing.analysis.sources import diagnose_source
from tinybearing.bearings import describe_machine
from tinybearing.datasets.manifest import read_manifest
from tinybearing.machine import MACHINE_CLASSES
from tinybearing.model import DEFAULT_MODEL, Model, load_model, shipped_models
from tinybearing.recordings import Recording
from tinybearing.recordings.reading import Source, typed_options
from tinybearing_compiler.errors import InputError


def diagnose(
    source: Source,
    *,
    rpm: float | None = None,
    bearing: str | int | None = None,
    geometry: Sequence[float] | None = None,
    orders: Sequence[float] | None = None,
    rate_hz: float | None = None,
    channel: str | int | None = None,
    unit: str | None = None,
    sensitivity_mv_per_g: float | None = None,
    baseline: Source | Sequence[Source] | None = None,
    machine_class: str | None = None,
    model: str | Path | Model = DEFAULT_MODEL,
) -> Diagnosis:
    """Judges a file, a folder of dated snapshots or an array, as the device would.

    The bearing is a designation such as "6205"; or `geometry`, as (balls, ball diameter, pitch diameter,
    and any contact angle in degrees); or `orders`, as (BPFO, BPFI, BSF, FTF). `rate_hz`, `channel`, `unit`
    and `sensitivity_mv_per_g` are as for `read_recording`. `baseline` is one source, or a list of them, from
    when the machine was healthy. `machine_class`, such as "medium-rigid", gives the ISO 20816-3 zone.

    Raises `InputError` for a source or an argument that cannot be used.
    """
    if (machine_class := machine_class or "none") not in MACHINE_CLASSES:
        raise InputError(f"`machine_class` takes {', '.join(MACHINE_CLASSES)}, not {machine_class!r}")
    return diagnose_source(
        source,
        describe_machine(rpm, bearing, geometry, orders),
        typed_options(rate_hz, channel, unit, sensitivity_mv_per_g),
        _loaded(model),
        _as_list(baseline),
        MACHINE_CLASSES[machine_class],
    )


def read_recording(
    source: Source,
    *,
    rate_hz: float | None = None,
    channel: str | int | None = None,
    unit: str | None = None,
    sensitivity_mv_per_g: float | None = None,
) -> Recording:
    """Opens one signal of a file in any known format. Each argument overrides what the file says.

    `channel` is a name, or a number from 1. `unit` is "g", "mg", "m/s2" or "V"; volts need the sensor's
    sensitivity to become g.
    """
    return recordings.read_recording(source, typed_options(rate_hz, channel, unit, sensitivity_mv_per_g))


def evaluate(
    manifest: str | Path,
    *,
    model: str | Path | Model = DEFAULT_MODEL,
    jobs: int | None = 1,
    progress: bool = False,
) -> Evaluation:
    """Scores a model on a manifest of labelled recordings, beside classical envelope analysis.

    `jobs` is the number of processes, or None for one on each core.
    """
    return evaluate_entries(_loaded(model), read_manifest(manifest), jobs or os.cpu_count() or 1, progress)


def _as_list(sources: Source | Sequence[Source] | None) -> list[Source]:
    """A list of numbers is one signal, and any other list is several sources."""
    if sources is None:
        return []
    is_several = isinstance(sources, list | tuple) and not any(isinstance(one, Real) for one in sources[:1])
    return list(sources) if is_several else [sources]  # type: ignore[arg-type, list-item]


def _loaded(model: str | Path | Model) -> Model:
    """A shipped model is read once. A user's file is read each time, since it may have been trained again."""
    if isinstance(model, Model):
        return model
    return _shipped(str(model)) if str(model) in shipped_models() else load_model(model)


_shipped = cache(load_model)
