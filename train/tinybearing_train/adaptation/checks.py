"""What is refused before any training starts."""

from collections.abc import Sequence
from dataclasses import replace

from tinybearing.analysis.diagnosis import diagnose
from tinybearing.decision import Status
from tinybearing.decision.verdict import HEALTHY, VERDICT_CODES
from tinybearing.model import Model
from tinybearing.recordings import recording_from_array
from tinybearing.views.orders import ORDERS, can_resolve
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.clips import Clip, Given, fault_labels
from tinybearing_train.adaptation.distilling import ABNORMAL

MIN_JUDGED_WINDOWS = 3


def check_labels(base: Model, given: Sequence[Given]) -> None:
    if not any(one.label == HEALTHY for one in given):
        raise InputError("adapt needs recordings of the machine when it is healthy: give --healthy")
    if HEALTHY not in base.info.labels:
        raise InputError("adapt needs a model with the label `healthy` to start from")
    faults = fault_labels(given)
    if taken := sorted({ABNORMAL, *VERDICT_CODES}.intersection(faults)):
        raise InputError(f"{taken[0]!r} has a meaning of its own as a verdict: give the fault another label")
    # What the model file would refuse must not wait until the training is done.
    kept = base.info.labels if base.view.needs_machine else (HEALTHY,)
    replace(base.info, labels=tuple(dict.fromkeys([*kept, *faults, ABNORMAL])))


def check_resolved(base: Model, given: Sequence[Given]) -> None:
    for one in given if base.view.needs_machine else ():
        if not one.machine.configured:
            missing = "--rpm" if one.machine.bpfo_q16 else "one of --bearing, --geometry or --orders"
            raise InputError(f"{one.recording.name}: give {missing}, or do without by --view spectrum")
        if not can_resolve(one.machine, ORDERS.window_samples):
            raise InputError(
                f"{one.recording.name}: at {one.machine.rpm:g} rpm the fault frequencies are too slow or too "
                "fast to resolve: do without them by --view spectrum"
            )


def check_healthy(base: Model, clips: Sequence[Clip]) -> None:
    """As with a baseline, a clear fault that was there from the start is not learned as normal."""
    decisions = {
        clip: [
            window.decision
            for window in diagnose(
                base, recording_from_array(clip.signal, SAMPLE_RATE_HZ, None), clip.machine
            ).windows
        ]
        for clip in clips
    }
    # Snapshots are too short to count one by one, so all clips are also counted together.
    for group in (*([clip] for clip in clips), clips):
        judged = [(clip, decision) for clip in group for decision in decisions[clip]]
        clear = [(clip, decision) for clip, decision in judged if decision.status & Status.CLEAR_FAULT]
        if len(judged) >= MIN_JUDGED_WINDOWS and 2 * len(clear) > len(judged):
            clip, decision = clear[-1]
            raise InputError(
                f"{clip.name} is given as healthy, but shows a clear fault ({decision.verdict}): "
                "check the bearing, and if it is sound, add --trust-healthy"
            )
