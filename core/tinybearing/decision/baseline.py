"""What is normal for this machine at each of its speeds, and how a window differs from that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from tinybearing.decision import thresholds as t
from tinybearing.decision.measuring import Observation, Profile, clamp_int16, is_near
from tinybearing.decision.thresholds import Rules
from tinybearing.protocol.layout import U8, U16, size_of
from tinybearing.views.view import FOLLOWED_VOICES

# Rises whenever the layout or the meaning of the stored baseline changes.
STATE_VERSION = 1


@dataclass(frozen=True)
class SpeedRange:
    """Each trait's mean and mean absolute deviation near one speed, with eight more fraction bits."""

    speed_millirpm: int = 0
    windows: U16 = 0
    complete: Annotated[bool, "H"] = False
    mean_q8: Annotated[tuple[int, ...], f"{t.TRAITS}i"] = (0,) * t.TRAITS
    spread_q8: Annotated[tuple[int, ...], f"{t.TRAITS}i"] = (0,) * t.TRAITS

    def edge(self, trait: int, side: int) -> int:
        """The top (+1) or bottom (-1) of a trait's usual scatter."""
        scatter = t.SPREADS * (self.spread_q8[trait] >> 8) + t.UNSEEN_SCATTER // self.windows
        return (self.mean_q8[trait] >> 8) + side * scatter


@dataclass(frozen=True)
class Baseline:
    """It holds only for the model, bearing and sensor that it was learned with."""

    ranges: Annotated[tuple[SpeedRange, ...], t.SPEED_RANGES] = (SpeedRange(),) * t.SPEED_RANGES

    def index_at(self, speed_millirpm: int) -> int | None:
        """Of the range that holds this speed, else of the least learned one that is not complete."""
        for index, known in enumerate(self.ranges):
            if _holds(known, speed_millirpm):
                return index
        spare = [index for index, known in enumerate(self.ranges) if not known.complete]
        return min(spare, key=lambda index: self.ranges[index].windows, default=None)

    def complete_at(self, speed_millirpm: int) -> SpeedRange | None:
        index = self.index_at(speed_millirpm)
        return self.ranges[index] if index is not None and self.ranges[index].complete else None

    def with_range(self, index: int, known: SpeedRange) -> "Baseline":
        return Baseline((*self.ranges[:index], known, *self.ranges[index + 1 :]))

    def finished(self) -> "Baseline":
        """Takes what has been seen as the baseline, however short."""
        return Baseline(tuple(replace(known, complete=known.windows > 0) for known in self.ranges))


BASELINE_BYTES = size_of(Baseline)
NO_BASELINE = Baseline()


@dataclass(frozen=True)
class Change:
    """How a window stands out from the baseline.

    `changed` is for a band or the carpet, up or down. `new_line` is the label whose line has risen furthest,
    or `NO_LABEL`. `line_db` is how far that stands over its usual scatter, and `carpet_db` the carpet.
    """

    changed: bool = False
    new_line: U8 = t.NO_LABEL
    line_db: U8 = 0
    carpet_db: U8 = 0


def compare(rules: Rules, known: SpeedRange | None, seen: Observation) -> Change:
    if known is None or _is_shaken(known, seen.profile):
        return Change()
    profile = seen.profile
    new_line, furthest, line_rise = t.NO_LABEL, 0, 0
    for index, height in enumerate(seen.signs.line_heights):
        label, usual = rules.kind_labels[index // FOLLOWED_VOICES], known.edge(t.FIRST_LINE_TRAIT + index, +1)
        excess = height * t.LINE_HEIGHT_STEP - max(usual + t.LINE_RISE, t.NOISE_LINE)
        if label != t.NO_LABEL and excess > furthest:
            new_line, furthest, line_rise = label, excess, excess + t.LINE_RISE
    carpet_rise = max(
        level - known.edge(trait, +1)
        for trait, level in enumerate(profile.carpet[1:], t.FIRST_CARPET_TRAIT + 1)
    )
    return Change(
        _has_changed(known, profile), new_line, _whole_decibels(line_rise), _whole_decibels(carpet_rise)
    )


def level_drop(known: SpeedRange | None, profile: Profile) -> int:
    return known.edge(0, -1) - profile.level if known else 0


def discounted(rules: Rules, known: SpeedRange | None, scores: Sequence[int], least_lead: int) -> list[int]:
    """Lowers each fault's score by its usual lead on this machine, and by `least_lead` at least.

    No lead is lowered by a whole `clear_margin`, so no baseline can hide a clear fault.
    """
    if known is None:
        return list(scores)
    usual = (known.edge(t.FIRST_LEAD_TRAIT + label, +1) for label in range(len(scores)))
    return [
        score - min(max(lead, least_lead), rules.clear_margin - 1) * (label != rules.healthy)
        for label, (score, lead) in enumerate(zip(scores, usual, strict=True))
    ]


def learn(
    rules: Rules, known: SpeedRange, speed_millirpm: int, seen: Observation, scores: Sequence[int]
) -> SpeedRange:
    """Adds a window to running means, first emptying a range that was begun at another speed."""
    if not _holds(known, speed_millirpm):
        known = SpeedRange(speed_millirpm)
    profile = seen.profile
    lines = (height * t.LINE_HEIGHT_STEP for height in seen.signs.line_heights)
    leads = [clamp_int16(score - scores[rules.healthy]) for score in scores]
    traits = [profile.level, *profile.bands, *profile.carpet, *lines, *leads] + [0] * (
        t.MAX_LABELS - len(leads)
    )
    windows = min(known.windows + 1, t.MAX_LEARNED_WINDOWS)
    means, spreads = [], []
    for trait, mean_q8, spread_q8 in zip(traits, known.mean_q8, known.spread_q8, strict=True):
        means.append(_toward(mean_q8, trait, windows))
        deviation = clamp_int16(abs(trait - (mean_q8 >> 8)))
        spreads.append(_toward(spread_q8, deviation, windows - 1) if known.windows else 0)
    complete = windows >= rules.learning_windows
    return SpeedRange(known.speed_millirpm, windows, complete, tuple(means), tuple(spreads))


def _holds(known: SpeedRange, speed_millirpm: int) -> bool:
    return bool(known.windows) and is_near(speed_millirpm, known.speed_millirpm, t.SPEED_RANGE_PERCENT)


def _is_shaken(known: SpeedRange, profile: Profile) -> bool:
    """Whether it is the shaft's forces that have grown. The bearing's past then says nothing of its
    present.
    """

    def rises(levels: Sequence[int], first_trait: int) -> list[int]:
        return [level - (known.mean_q8[trait] >> 8) for trait, level in enumerate(levels, first_trait)]

    carpet_rise = max(rises(profile.carpet[1:], t.FIRST_CARPET_TRAIT + 1))
    low_rises = rises(profile.bands[: t.FIRST_BEARING_BAND], t.FIRST_BAND_TRAIT)
    return sum(low_rises) >= len(low_rises) * max(carpet_rise + t.SHAKING_LEAD, t.BAND_RISE)


def _has_changed(known: SpeedRange, profile: Profile) -> bool:
    """A band may reach its neighbours' levels, since a tone crosses into it as the speed drifts."""
    for band in range(t.FIRST_BEARING_BAND, t.BANDS):
        trait = t.FIRST_BAND_TRAIT + band
        if _is_outside(
            known, range(trait - 1, min(trait + 2, t.FIRST_CARPET_TRAIT)), profile.bands[band], t.BAND_RISE
        ):
            return True
    carpet = enumerate(profile.carpet, t.FIRST_CARPET_TRAIT)
    return any(_is_outside(known, [trait], level, t.CARPET_RISE) for trait, level in carpet)


def _is_outside(known: SpeedRange, traits: Sequence[int], level: int, rise: int) -> bool:
    above = all(level > known.edge(trait, +1) + rise for trait in traits)
    return above or all(level < known.edge(trait, -1) - t.CHANGE_FALL for trait in traits)


def _whole_decibels(rise: int) -> int:
    return min(max(rise, 0) // t.DECIBEL, 255)


def _toward(mean_q8: int, value: int, count: int) -> int:
    return mean_q8 + (clamp_int16(value - (mean_q8 >> 8)) * (65536 // count) >> 8)
