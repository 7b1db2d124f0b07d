"""The checks that refuse bad input before any training starts."""

from collections.abc import Sequence
from dataclasses import replace

from tinybearing.analysis.diagnosis import judge_recording
from tinybearing.decision import Status
from tinybearing.decision.verdict import HEALTHY, VERDICT_CODES
from tinybearing.model import Model
from tinybearing.recordings import recording_from_array
from tinybearing.views.lines import can_search
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.clips import Clip, MachineRecording, fault_labels
from tinybearing_train.adaptation.from_scratch import ABNORMAL

# The fewest windows whose majority may refuse a recording that is given as healthy.
MIN_WINDOWS_TO_REFUSE = 3


def check_labels(base: Model, recordings: Sequence[MachineRecording]) -> None:
    if not any(item.label == HEALTHY for item in recordings):
        raise InputError("adapt needs recordings of the machine when it is healthy, and none has that label")
    if HEALTHY not in base.info.labels:
        raise InputError(f"adapt needs a model with the label {HEALTHY!r} to start from")
    faults = fault_labels(recordings)
    if reserved := sorted({ABNORMAL, *VERDICT_CODES}.intersection(faults)):
        raise InputError(
            f"{reserved[0]!r} has a meaning of its own as a verdict: give the fault another label"
        )
    # ModelInfo validates the number and length of its labels. Building one now refuses them before training.
    inherited = base.info.labels if base.view.needs_speed else (HEALTHY,)
    replace(base.info, labels=tuple(dict.fromkeys([*inherited, *faults, ABNORMAL])))


def check_machines(base: Model, recordings: Sequence[MachineRecording]) -> None:
    """A model of fault orders needs each recording's speed and bearing, in a range that it resolves."""
    if not base.view.needs_speed:
        return
    for item in recordings:
        name, machine = item.recording.name, item.machine
        has_bearing = machine.has_orders or (machine.is_estimated and not base.view.needs_bearing)
        if not (has_bearing and machine.speed_millirpm):
            missing = "`rpm`" if has_bearing else "one of `bearing`, `geometry` or `orders`"
            raise InputError(f"{name}: give {missing}, or do without by `view` spectrum")
        if not can_search(machine, base.view.window_samples):
            raise InputError(
                f"{name}: at {machine.rpm:g} rpm the fault frequencies are too slow or too fast to resolve: "
                "do without them by `view` spectrum"
            )


def check_healthy(base: Model, clips: Sequence[Clip]) -> None:
    """Refuses healthy clips if most of their windows show a clear fault, which would be learned as normal."""
    decisions = {}
    for clip in clips:
        diagnosis = judge_recording(
            base, recording_from_array(clip.signal, SAMPLE_RATE_HZ, None), clip.machine
        )
        decisions[clip] = [window.decision for window in diagnosis.windows]
    # Short clips have too few windows to count one by one, so all clips are also counted together.
    for group in (*([clip] for clip in clips), clips):
        counted = [(clip, decision) for clip in group for decision in decisions[clip]]
        faulty = [(clip, decision) for clip, decision in counted if decision.status & Status.CLEAR_FAULT]
        if len(counted) >= MIN_WINDOWS_TO_REFUSE and 2 * len(faulty) > len(counted):
            clip, decision = faulty[-1]
            raise InputError(
                f"{clip.name} is given as healthy, but shows a clear fault ({decision.verdict}): "
                "check the bearing, and if it is sound, add `trust_healthy`"
            )
