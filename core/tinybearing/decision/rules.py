"""What the decision needs to know of a model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tinybearing.decision.constants import LOG_ONE, MAX_SPAN
from tinybearing.decision.verdict import BEARING_FAULTS, HEALTHY, UNJUDGED, UNKNOWN
from tinybearing.model import Model
from tinybearing_compiler.errors import InputError

AVERAGE_S = 5
LEARNING_S = 180
# The natural log of the odds against `healthy` that no baseline may discount. A model's
# `clear_margin` threshold replaces it.
CLEAR_MARGIN = 4.0

_PER_NAT = LOG_ONE / math.log(2)
_MAX_LOGIT_STEP = 64.0
_MAX_CLEAR_MARGIN = 64.0


@dataclass(frozen=True)
class FaultLine:
    """Where in the features a label's own line lies."""

    label: int
    channel: int


@dataclass(frozen=True)
class Rules:
    """`span` windows make the average; `learning_windows` complete a speed range.

    One int8 step of a logit is `logit_step_q8 / 256` in the margins' unit.
    """

    labels: tuple[str, ...]
    logit_step_q8: int
    clear_margin: int
    span: int
    learning_windows: int
    min_samples: int
    needs_machine: bool
    feature_shape: tuple[int, int, int]
    fault_lines: tuple[FaultLine, ...]

    @property
    def healthy(self) -> int | None:
        return self.labels.index(HEALTHY) if HEALTHY in self.labels else None


def rules_for(model: Model) -> Rules:
    view, labels = model.view, model.info.labels
    clear_margin = model.info.thresholds.get("clear_margin", CLEAR_MARGIN)
    if not 0 < clear_margin <= _MAX_CLEAR_MARGIN:
        raise InputError(f"the model's clear_margin must lie between 0 and {_MAX_CLEAR_MARGIN:g}")
    window_s = view.window_samples / view.sample_rate_hz
    return Rules(
        labels=labels,
        logit_step_q8=max(1, round(min(model.graph.output.scale, _MAX_LOGIT_STEP) * _PER_NAT * 256)),
        clear_margin=math.ceil(clear_margin * _PER_NAT),
        span=min(MAX_SPAN, max(1, round(AVERAGE_S / window_s))),
        learning_windows=math.ceil(LEARNING_S / window_s),
        min_samples=view.min_samples,
        needs_machine=view.needs_machine,
        feature_shape=view.shape,
        fault_lines=tuple(
            FaultLine(labels.index(name), channel)
            for name, channel in view.fault_channels.items()
            if name in labels
        ),
    )


def is_fault(verdict: str, labels: Sequence[str]) -> bool:
    """Without a `healthy` label, nothing says which of a model's own names are bad news."""
    if HEALTHY in labels:
        return verdict != HEALTHY and verdict not in UNJUDGED
    return verdict in (*BEARING_FAULTS, UNKNOWN)
