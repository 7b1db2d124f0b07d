"""The user's recordings as unbroken clips of sound signal, and their split into learned and held out."""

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
from tinybearing_train.sources.recordings import DEFECTS

log = logging.getLogger(__name__)
T = TypeVar("T")

NO_LABEL = ""
# A label's longer recordings are sampled evenly, so that hours of them take no longer to learn.
MAX_CLIPS_PER_LABEL = 24
MAX_CLIP_SAMPLES = 16 * SAMPLE_RATE_HZ
HELD_OUT_SHARE = 0.3
# Windows are resampled, so a little of each side reaches the other.
GUARD_SAMPLES = 128


@dataclass(frozen=True)
class Given:
    """A recording, with what its owner says of it."""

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


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most `count` of them, in order, with the first and the last."""
    return [items[index] for index in np.unique(np.linspace(0, len(items) - 1, count).round().astype(int))]


def fault_labels(clips: Sequence[Clip | Given]) -> list[str]:
    return list(dict.fromkeys(clip.label for clip in clips if clip.label not in (HEALTHY, NO_LABEL)))


def read_clips(given: Sequence[Given], min_samples: int) -> list[Clip]:
    clips = []
    for label in dict.fromkeys(one.label for one in given):
        chosen = evenly([one for one in given if one.label == label], MAX_CLIPS_PER_LABEL)
        per_file = MAX_CLIPS_PER_LABEL // len(chosen)
        found = [clip for one in chosen for clip in _clips_of(one, min_samples, per_file)]
        if not found:
            raise InputError(
                f"{chosen[0].recording.name}: no {label or 'unlabelled'} recording has "
                f"{min_samples / SAMPLE_RATE_HZ:g} s in a row that is not flat, clipped or broken by gaps"
            )
        clips += found
    return clips


def split(clips: Sequence[Clip], min_samples: int) -> tuple[list[Clip], list[Clip]]:
    """The end of each clip is held out. Clips too short to share go whole, every third one held out."""
    learned, held_out = [], []
    for label in dict.fromkeys(clip.label for clip in clips):
        short = []
        for clip in (clip for clip in clips if clip.label == label):
            length = len(clip.signal)
            cut = length - max(min_samples, round(HELD_OUT_SHARE * length))
            if cut - GUARD_SAMPLES >= min_samples:
                learned.append(replace(clip, signal=clip.signal[: cut - GUARD_SAMPLES]))
                held_out.append(replace(clip, signal=clip.signal[cut:]))
            else:
                short.append(clip)
        if len(short) == 1 and not any(clip.label == label for clip in held_out):
            raise InputError(
                f"{short[0].name}: too little of {label!r} to learn from one stretch and check on another: "
                f"give {(2 * min_samples + GUARD_SAMPLES) / SAMPLE_RATE_HZ + 0.05:.1f} s or more"
            )
        for index, clip in enumerate(short):
            (held_out if index % 3 == 1 else learned).append(clip)
    return learned, held_out


def _clips_of(given: Given, min_samples: int, count: int) -> list[Clip]:
    recording = given.recording
    signal = resampled(recording, SAMPLE_RATE_HZ)
    spans = list(_sound_spans(recording, len(signal), min_samples)) if len(signal) >= min_samples else []
    if not spans:
        log.warning("%s: left out: it is too short, or flat, clipped or broken throughout", recording.name)
        return []
    return [
        Clip(recording.name, given.label, given.machine, signal[span].copy()) for span in evenly(spans, count)
    ]


def _sound_spans(recording: Recording, length: int, min_samples: int) -> Iterator[slice]:
    size = SPECTRUM.window_samples
    hop = size // 2
    start = 0
    broken = [
        index * hop
        for index, window in enumerate(windows(recording, SPECTRUM, hop))
        if window.flags & DEFECTS
    ]
    for stop in (*(min(first, length - size) for first in broken), length):
        if stop - start >= min_samples:
            edges = np.linspace(start, stop, 1 + math.ceil((stop - start) / MAX_CLIP_SAMPLES)).astype(int)
            yield from map(slice, edges[:-1], edges[1:])
        start = stop + size
