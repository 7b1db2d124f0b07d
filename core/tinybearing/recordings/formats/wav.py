"""WAV, RF64, Wave64 and FLAC, read piece by piece. Integer samples are fractions of full scale."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from tinybearing.recordings.recording import BLOCK_SAMPLES, Channel, Samples
from tinybearing.recordings.tags import tags_in
from tinybearing_compiler.errors import InputError

# A recorder that cannot seek gives its data a size of this or more, to mean "up to the end".
_OPEN_ENDED_BYTES = 0x7FFF_0000


def read(path: Path) -> list[Channel]:
    with soundfile.SoundFile(path) as sound:
        shortfall = re.search(r"data *: (\d+) \(should be (\d+)\)", sound.extra_info)
        if shortfall and int(shortfall[2]) < int(shortfall[1]) < _OPEN_ENDED_BYTES:
            raise InputError(f"it is cut short by {int(shortfall[1]) - int(shortfall[2]):,} bytes")
        channels = [
            Channel(str(index + 1), partial(_blocks, path, index), sound.samplerate, None, sound.frames)
            for index in range(sound.channels)
        ]
        tags = tags_in(sound.comment)
    if tags is None:
        return channels
    return [
        replace(c, unit=tags.unit, machine=tags.machine, label=tags.label, flags=tags.flags) for c in channels
    ]


def _blocks(path: Path, index: int) -> Iterator[Samples]:
    with soundfile.SoundFile(path) as sound:
        while len(frames := sound.read(4 * BLOCK_SAMPLES // sound.channels, always_2d=True)):
            yield frames[:, index]
