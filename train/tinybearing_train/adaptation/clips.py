"""The user's recordings as clips of unbroken, usable signal, and their split into training and held out."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from tinybearing.decision.verdict import HEALTHY
from tinybearing.machine import Machine
from tinybearing.recordings import Recording, resampled, windows
from tinybearing.simulator.rig import Signal
from tinybearing.views.spectrum import SPECTRUM
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_train.sources.recordings import UNUSABLE

log = logging.getLogger(__name__)
T = TypeVar("T")

NO_LABEL = ""
# A label's signal is subsampled to these limits, so that hours of recordings take no longer to train on.
MAX_CLIPS_PER_LABEL = 24
MAX_CLIP_SAMPLES = 16 * SAMPLE_RATE_HZ
# The part of each clip, at its end, that candidates are scored on and never trained on.
HELD_OUT_FRACTION = 0.3
# The gap between a clip's two parts, since the resampling filter spreads a sample over its neighbours.
GUARD_SAMPLES = 128


@dataclass(frozen=True)
class MachineRecording:
    """A recording with its label, or `NO_LABEL`, and whatever is known of the speed and the bearing."""

    recording: Recording
    label: str
    machine: Machine


@dataclass(frozen=True, eq=False)
class Clip:
    """`signal` is at 10,240 Hz, and `name` is that of its file."""

    name: str
    label: str
    machine: Machine
    signal: Signal


def evenly_spaced(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, in order, with the first and the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def fault_labels(clips: Sequence[Clip | MachineRecording]) -> list[str]:
    """Each one once, in order of first appearance."""
    return list(dict.fromkeys(clip.label for clip in clips if clip.label not in (HEALTHY, NO_LABEL)))


def read_clips(recordings: Sequence[MachineRecording], min_samples: int) -> list[Clip]:
    clips = []
    for label in dict.fromkeys(item.label for item in recordings):
        chosen = evenly_spaced([item for item in recordings if item.label == label], MAX_CLIPS_PER_LABEL)
        per_file = MAX_CLIPS_PER_LABEL // len(chosen)
        found = [clip for item in chosen for clip in _clips_of(item, min_samples, per_file)]
        if not found:
            raise InputError(
                f"{chosen[0].recording.name}: no {label or 'unlabelled'} recording has "
                f"{min_samples / SAMPLE_RATE_HZ:g} s in a row that is not flat, clipped or broken by gaps"
            )
        clips += found
    return clips


def split(clips: Sequence[Clip], min_samples: int) -> tuple[list[Clip], list[Clip]]:
    """Gives the training clips and the held-out ones.

    The end of each clip is held out. Clips too short to split stay whole, and one in three is held out.
    """
    training, held_out = [], []
    for label in dict.fromkeys(clip.label for clip in clips):
        short = []
        for clip in (clip for clip in clips if clip.label == label):
            length = len(clip.signal)
            boundary = length - max(min_samples, round(HELD_OUT_FRACTION * length))
            if boundary - GUARD_SAMPLES >= min_samples:
                training.append(replace(clip, signal=clip.signal[: boundary - GUARD_SAMPLES]))
                held_out.append(replace(clip, signal=clip.signal[boundary:]))
            else:
                short.append(clip)
        if len(short) == 1 and not any(clip.label == label for clip in held_out):
            needed_s = math.ceil(10 * (2 * min_samples + GUARD_SAMPLES) / SAMPLE_RATE_HZ) / 10
            raise InputError(
                f"{short[0].name}: too little of {label!r} to learn from one stretch and check on another: "
                f"give {needed_s:.1f} s or more"
            )
        for index, clip in enumerate(short):
            (held_out if index % 3 == 1 else training).append(clip)
    return training, held_out


def _clips_of(item: MachineRecording, min_samples: int, max_count: int) -> list[Clip]:
    recording = item.recording
    signal = resampled(recording, SAMPLE_RATE_HZ)
    spans = list(_usable_spans(recording, len(signal), min_samples)) if len(signal) >= min_samples else []
    if not spans:
        log.warning("%s: left out: it is too short, or flat, clipped or broken throughout", recording.name)
        return []
    return [
        Clip(recording.name, item.label, item.machine, signal[span].copy())
        for span in evenly_spaced(spans, max_count)
    ]


def _usable_spans(recording: Recording, length: int, min_samples: int) -> Iterator[slice]:
    """The spans between unusable windows, divided evenly where they are longer than a clip may be.

    The spectrum view has the shortest window, so its flags place the damage most closely.
    """
    size = SPECTRUM.window_samples
    hop = size // 2
    start = 0
    unusable_starts = [
        index * hop
        for index, window in enumerate(windows(recording, SPECTRUM, hop))
        if window.flags & UNUSABLE
    ]
    for stop in (*(min(first, length - size) for first in unusable_starts), length):
        if stop - start >= min_samples:
            edges = np.linspace(start, stop, 1 + math.ceil((stop - start) / MAX_CLIP_SAMPLES)).astype(int)
            yield from map(slice, edges[:-1], edges[1:])
        start = stop + size
