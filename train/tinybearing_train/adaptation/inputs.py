"""The files and folders that `adapt` is given, each with its label, speed and bearing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tinybearing.datasets.manifest import Entry, plain_label
from tinybearing.datasets.selection import entries_labelled, read_labelled
from tinybearing.machine import Machine, settle_machine
from tinybearing.recordings import ReadOptions
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.clips import MAX_CLIPS_PER_LABEL, MachineRecording, evenly_spaced


def read_machine_recordings(
    named: Sequence[tuple[str, Path]], typed: Machine, options: ReadOptions
) -> list[MachineRecording]:
    """`named` pairs each file or folder with its label. Of very many files, only an even sample is opened."""
    entries: dict[str, list[Entry]] = {}
    labels: dict[tuple[Path, str | None], str] = {}
    for typed_label, path in named:
        label = plain_label(typed_label)
        for entry in entries_labelled(label, path, options):
            signal = entry.path.resolve(), entry.options.channel
            if signal not in labels:
                entries.setdefault(label, []).append(entry)
            if labels.setdefault(signal, label) != label:
                both = " and ".join(one or "unlabelled" for one in (labels[signal], label))
                raise InputError(f"{entry.path} is given as both {both}")
    recordings = [
        (read_labelled(label, entry, typed), label)
        for label, listed in entries.items()
        for entry in evenly_spaced(listed, MAX_CLIPS_PER_LABEL)
    ]
    # One machine has one bearing, so a file that does not name it takes it from one that does.
    named_bearings = (recording.machine for recording, _ in recordings if recording.machine.ftf_q16)
    bearing = replace(next(named_bearings, Machine()), speed_millirpm=0)
    return [
        MachineRecording(recording, label, settle_machine(recording.machine, bearing))
        for recording, label in recordings
    ]
