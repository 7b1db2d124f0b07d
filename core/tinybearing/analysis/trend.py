"""The verdict of a series of snapshots of one machine, each judged on its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from tinybearing.decision import Summary
from tinybearing.decision.verdict import UNJUDGED, UNKNOWN, is_fault

# A round figure: one or two snapshots can catch a passing knock.
SUSTAINED_SNAPSHOTS = 3


@dataclass(frozen=True)
class Trend:
    """Indices: the latest snapshot with the series' verdict, and the first of a sustained fault."""

    latest: int
    onset: int | None


def trend_of(snapshots: Sequence[Summary], labels: Sequence[str]) -> Trend:
    """A fault is sustained over three snapshots in a row, or most of a shorter series. Stops are skipped."""
    judged = [index for index, snapshot in enumerate(snapshots) if snapshot.verdict not in UNJUDGED]
    needed = min(SUSTAINED_SNAPSHOTS, len(judged) // 2 + 1)
    sustained, sound = [], []
    for faulty, group in groupby(judged, lambda index: is_fault(snapshots[index].verdict, labels)):
        run = list(group)
        if not faulty:
            sound += run
        elif len(run) >= needed:
            sustained += run
    if sustained:
        named = [index for index in sustained if snapshots[index].verdict != UNKNOWN]
        chosen = named if len(named) >= needed else sustained
    elif 2 * len(judged) > len(snapshots):
        chosen = sound if 2 * len(sound) >= len(judged) else judged
    else:
        chosen = sorted(set(range(len(snapshots))) - set(judged))
    [(verdict, _)] = Counter(snapshots[index].verdict for index in chosen).most_common(1)
    latest = max(index for index in chosen if snapshots[index].verdict == verdict)
    return Trend(latest, sustained[0] if sustained else None)
