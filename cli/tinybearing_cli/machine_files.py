"""The files and folders that `adapt` is given, each with its label, speed and bearing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from tinybearing.datasets.manifest import FOLDER_MANIFEST, plain_label, read_manifest
from tinybearing.machine import Machine
from tinybearing.recordings import ReadOptions, read_recording
from tinybearing.recordings.snapshots import recordings_in
from tinybearing_compiler.errors import InputError
from tinybearing_train.adaptation.clips import MAX_CLIPS_PER_LABEL, NO_LABEL, MachineRecording, evenly_spaced


@dataclass(frozen=True)
class ListedFile:
    """`machine` and `label` are what a folder's manifest says of the file, if anything."""

    path: Path
    options: ReadOptions
    machine: Machine = field(default_factory=Machine)
    label: str = NO_LABEL


def read_machine_recordings(
    named: Sequence[tuple[str, Path]], machine: Machine, options: ReadOptions
) -> list[MachineRecording]:
    """`named` pairs each file or folder with its label. Of very many files, only an even sample is opened."""
    listed: dict[str, list[ListedFile]] = {}
    labels: dict[tuple[Path, str | None], str] = {}
    for typed_label, path in named:
        label = plain_label(typed_label)
        for item in _list_files(path, label, options):
            signal = item.path.resolve(), item.options.channel
            if signal not in labels:
                listed.setdefault(label, []).append(item)
            if labels.setdefault(signal, label) != label:
                raise InputError(
                    f"{item.path} is given as both {_label_text(labels[signal])} and {_label_text(label)}"
                )
    recordings = [
        _read(item, label, machine)
        for label, items in listed.items()
        for item in evenly_spaced(items, MAX_CLIPS_PER_LABEL)
    ]
    # One machine has one bearing, so a file that does not name it takes it from one that does.
    bearing = next(
        (replace(one.machine, speed_millirpm=0) for one in recordings if one.machine.bpfo_q16), Machine()
    )
    return [replace(one, machine=bearing.updated_by(one.machine)) for one in recordings]


def _list_files(path: Path, label: str, options: ReadOptions) -> Iterator[ListedFile]:
    """From a folder with a manifest: the rows that have this label, or else those that have none."""
    if not path.is_dir():
        yield ListedFile(path, options)
    elif not (path / FOLDER_MANIFEST).is_file():
        yield from (ListedFile(file, options) for file in recordings_in(path))
    else:
        entries = read_manifest(path)
        chosen = [entry for entry in entries if entry.label == label]
        chosen = chosen or [entry for entry in entries if NO_LABEL in (entry.label, label)]
        if not chosen:
            found = ", ".join(sorted({entry.label for entry in entries}))
            raise InputError(f"{path / FOLDER_MANIFEST} lists no {label} recording, only {found}")
        for entry in chosen:
            stated = {name: value for name, value in vars(entry.options).items() if value}
            yield ListedFile(entry.path, replace(options, **stated), entry.machine, entry.label)


def _read(item: ListedFile, label: str, typed: Machine) -> MachineRecording:
    """Recordings may be at several speeds, so a stored speed outranks the typed one."""
    recording = read_recording(item.path, item.options)
    stored = recording.machine.updated_by(item.machine)
    if label and (item.label or plain_label(recording.label)) not in (label, NO_LABEL):
        raise InputError(f"{recording.name} was recorded as {recording.label}, but is given as {label}")
    return MachineRecording(
        recording, label, stored.updated_by(typed).updated_by(Machine(stored.speed_millirpm))
    )


def _label_text(label: str) -> str:
    return label or "unlabelled"
