"""From a path or an array, and the user's options, to one recording, with nothing guessed."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tinybearing.recordings import limits
from tinybearing.recordings.arrays import Column, channels_of_array
from tinybearing.recordings.formats import read_channels
from tinybearing.recordings.recording import Channel, Gap, Recording, Samples
from tinybearing.recordings.snapshots import recordings_in
from tinybearing.recordings.units import G_PER_UNIT, MILLIVOLTS_PER_UNIT, g_per_unit, usual_spelling
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)

# A file's path, samples with time along the longer axis, or a recording that is open already.
Source = str | PathLike[str] | ArrayLike | Recording

_LISTED_CHANNELS = 12
# A given rate this near the file's own is the same rate, rounded, and needs no warning.
_RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class ReadOptions:
    """What the user says of a file. Each overrides what the file says."""

    rate_hz: float | None = None
    channel: str | None = None
    unit: str | None = None
    sensitivity_mv_per_g: float | None = None

    def updated_by(self, other: "ReadOptions") -> "ReadOptions":
        """These options, with whatever `other` states in their place."""
        return replace(self, **{name: value for name, value in vars(other).items() if value})


def typed_options(
    rate_hz: float | None, channel: str | int | None, unit: str | None, sensitivity_mv_per_g: float | None
) -> ReadOptions:
    """A file may name any unit and still get a verdict, but one that is typed and not known is a mistake."""
    if unit is not None and usual_spelling(unit) not in G_PER_UNIT | MILLIVOLTS_PER_UNIT:
        raise InputError(f"`unit` takes g, mg, m/s2 or V, not {unit!r}")
    return ReadOptions(rate_hz, None if channel is None else str(channel), unit, sensitivity_mv_per_g)


def read_recording(source: Source, options: ReadOptions | None = None) -> Recording:
    """Opens a file or an array, and settles its channel, rate and unit. Samples are read as they are used."""
    options = options or ReadOptions()
    if isinstance(source, Recording):
        if options != ReadOptions():
            raise InputError(
                f"{source.name} is open already: give its channel, rate and unit to `read_recording`"
            )
        return source
    path = _the_file(Path(source)) if isinstance(source, str | PathLike) else None
    name = str(path or "the signal")
    with _naming_the_file(name):
        channel = _choose(read_channels(path) if path else channels_of_array(np.asarray(source)), options)
        rate_hz = _rate_hz(name, channel, options)
        scale = _g_per_unit(name, channel, options)

    def blocks() -> Iterator[Samples | Gap]:
        with _naming_the_file(name):
            yield from channel.blocks()

    return Recording(name, blocks, rate_hz, scale, channel.machine, channel.label, channel.flags)


def recording_from_array(samples: ArrayLike, sample_rate_hz: float, unit: str | None = "g") -> Recording:
    """For one channel of our own making, which needs none of the checks of `read_recording`."""
    column = Column.of("the signal", np.asarray(samples))
    return Recording(column.name, column.blocks, sample_rate_hz, g_per_unit(unit, None))


def _the_file(path: Path) -> Path:
    """A folder stands for the one recording in it."""
    if not path.is_dir():
        return path
    first, *others = recordings_in(path)
    if others:
        raise InputError(f"{path}: it holds {len(others) + 1} recordings: name one, such as {first}")
    return first


@contextmanager
def _naming_the_file(name: str) -> Iterator[None]:
    """Each format's library fails on a damaged file in ways of its own, so all of them are caught."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except MemoryError as error:
        raise InputError(f"{name}: it is damaged, or too large for this computer's memory") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{name}: {error.strerror}") from error
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(f"{name}: it is damaged or cut short ({detail})") from error


def _choose(channels: Sequence[Channel], options: ReadOptions) -> Channel:
    if not channels:
        raise InputError("it holds no signal")
    if options.channel is None:
        if len(channels) == 1:
            return channels[0]
        has_rate = options.rate_hz or any(channel.sample_rate_hz for channel in channels)
        raise InputError(
            f"it has {len(channels)} channels ({_listed(channels)}): choose one with `channel`"
            + ("" if has_rate else ", and give the sample rate with `rate_hz`")
        )
    wanted = options.channel.strip()
    matches = [channel for channel in channels if channel.name == wanted] or [
        channel
        for channel in channels
        if wanted.casefold() in (name.casefold() for name in (channel.name, *channel.aliases))
    ]
    if not matches:
        raise InputError(f"it has no channel {wanted!r}: `channel` takes {_listed(channels)}")
    if len(matches) > 1:
        numbers = ", ".join(channel.aliases[-1] if channel.aliases else channel.name for channel in matches)
        raise InputError(f"{len(matches)} channels are named {wanted!r}: `channel` takes {numbers}")
    return matches[0]


def _listed(channels: Sequence[Channel]) -> str:
    names = [repr(channel.name[:60]) for channel in channels[:_LISTED_CHANNELS]]
    return ", ".join(names) + (", ..." if len(channels) > _LISTED_CHANNELS else "")


def _rate_hz(name: str, channel: Channel, options: ReadOptions) -> float:
    stated_hz = channel.sample_rate_hz
    rate_hz = stated_hz if options.rate_hz is None else options.rate_hz
    if rate_hz is None:
        raise InputError(f"channel {channel.name!r} has no sample rate: give it with `rate_hz`")
    if not limits.MIN_RATE_HZ <= rate_hz <= limits.MAX_RATE_HZ:
        pace = "fast" if rate_hz > limits.MAX_RATE_HZ else "slowly"
        raise InputError(
            f"it is sampled too {pace}, at {rate_hz:,.6g} Hz: "
            f"a diagnosis takes {limits.MIN_RATE_HZ:,} to {limits.MAX_RATE_HZ:,} Hz"
            + (" (if the file's rate is wrong, pass `rate_hz`)" if options.rate_hz is None else "")
        )
    hours = (channel.sample_count or 0) / rate_hz / 3600
    if hours > limits.MAX_SECONDS / 3600:
        raise InputError(f"it lasts {hours:,.0f} hours, over the limit of {limits.MAX_SECONDS // 3600}")
    if stated_hz and not math.isclose(rate_hz, stated_hz, rel_tol=_RATE_TOLERANCE):
        log.warning("%s: read at the given %g Hz, though the file says %g Hz", name, rate_hz, stated_hz)
    if rate_hz < limits.AMPLE_RATE_HZ:
        log.warning("%s: a fault that rings only above %g Hz cannot show in it", name, rate_hz / 2)
    return float(rate_hz)


def _g_per_unit(name: str, channel: Channel, options: ReadOptions) -> float | None:
    unit = options.unit or channel.unit
    spelling = usual_spelling(unit or "")
    if options.sensitivity_mv_per_g is not None:
        if spelling not in MILLIVOLTS_PER_UNIT:
            raise InputError(
                "`sensitivity_mv_per_g` is for a signal in volts: set `unit` to V, or leave it out"
            )
        if not 0 < options.sensitivity_mv_per_g < math.inf:
            raise InputError("`sensitivity_mv_per_g` must be above 0 mV/g")
    if options.unit and channel.unit and spelling != usual_spelling(channel.unit):
        log.warning("%s: read in the given %s, though the file says %r", name, unit, channel.unit)
    elif unit and spelling not in G_PER_UNIT | MILLIVOLTS_PER_UNIT:
        log.warning("%s: %r is no known unit of acceleration, so there is no level (see `unit`)", name, unit)
    return g_per_unit(unit, options.sensitivity_mv_per_g)
