"""The recordings to learn from, out of the files and folders that a user names for one label."""

from dataclasses import replace
from pathlib import Path

from tinybearing.datasets.manifest import FOLDER_MANIFEST, Entry, read_manifest
from tinybearing.machine import Machine, settle_machine
from tinybearing.recordings import ReadOptions, Recording
from tinybearing.recordings.snapshots import recordings_in
from tinybearing_compiler.errors import InputError


def entries_labelled(label: str, path: Path, options: ReadOptions) -> list[Entry]:
    """A file, or a folder's files. An empty `label` asks for running of any health.

    A folder with a manifest gives only the rows with this label, or else those with none. What a row says
    of its file outranks `options`, which are meant for all the files alike.
    """
    if not path.is_dir():
        return [Entry(path, "", options=options)]
    if not (path / FOLDER_MANIFEST).is_file():
        return [Entry(file, "", options=options) for file in recordings_in(path)]
    entries = read_manifest(path)
    chosen = [entry for entry in entries if entry.label == label]
    chosen = chosen or [entry for entry in entries if not (entry.label and label)]
    if not chosen:
        found = ", ".join(sorted({entry.label for entry in entries}))
        raise InputError(f"{path / FOLDER_MANIFEST} lists no {label} recording, only {found}")
    return [replace(entry, options=options.updated_by(entry.options)) for entry in chosen]


def read_labelled(label: str, entry: Entry, typed: Machine) -> Recording:
    """The recording, with its speed and bearing settled. One recorded under another label is refused."""
    recording = entry.read()
    if label and recording.label not in (label, ""):
        raise InputError(f"{recording.name} was recorded as {recording.label}, but is given as {label}")
    return replace(recording, machine=settle_machine(typed, recording.machine, one_of_several=True))
