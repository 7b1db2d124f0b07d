from dataclasses import replace

import pytest

from tests.core.observations import (
    AT_REST,
    CLEAR_INNER,
    CLEAR_OUTER,
    FLAT,
    GAP,
    HEALTHY,
    LABELS,
    NOISE,
    ROUGH,
    WEAK_OUTER,
    WILD,
    run,
)
from tinybearing.analysis.trend import trend_of
from tinybearing.decision import Reason, Summary, Tally

HOUR = [HEALTHY] * 2250


def summary(observations, labels=LABELS):
    tally = Tally(labels)
    for decision in run(observations, labels=labels)[0]:
        tally.add(decision)
    return tally.summary()


RECORDINGS = {
    "one healthy window": ([HEALTHY], "healthy"),
    "one faulty window": ([WEAK_OUTER], "outer"),
    "two windows, averaged": ([WEAK_OUTER, HEALTHY], "healthy"),
    "too brief for the alarm": ([WEAK_OUTER] * 4, "outer"),
    "a brief fault in a short recording": ([CLEAR_OUTER] * 2 + [HEALTHY] * 6, "outer"),
    "a wild first window": ([WILD, *HOUR], "healthy"),
    "a wild tail": ([*HOUR, WILD, WILD], "healthy"),
    "a fault in the last seconds": (HOUR + [CLEAR_OUTER] * 4, "outer"),
    "a fault that passes": ([CLEAR_OUTER] * 10 + HOUR, "outer"),
    "a fault, then a long stop": ([CLEAR_OUTER] * 5 + [AT_REST] * 100, "outer"),
    "a named fault outranks unknown": ([HEALTHY] * 20 + [ROUGH] * 100 + [CLEAR_INNER] * 10, "inner"),
    "a stray name does not": ([HEALTHY] * 20 + [ROUGH] * 100 + [CLEAR_INNER], "unknown"),
    "mostly stopped": ([HEALTHY] * 10 + [AT_REST] * 11, "stopped"),
    "mostly noise": ([HEALTHY, NOISE, NOISE] * 10, "no-verdict"),
    "half gaps": ([HEALTHY, GAP], "no-verdict"),
    "a short stop": (HOUR + [AT_REST] * 100, "healthy"),
    "a moment of clipping": ([*HOUR, FLAT, FLAT, HEALTHY], "healthy"),
    "it ends clipped or dead": ([*HOUR, FLAT], "sensor-fault"),
    "it ends in bare noise": (HOUR + [replace(NOISE, flags=0)] * 3, "no-verdict"),
    "the sensor dies": (HOUR + [FLAT] * 6, "sensor-fault"),
    "nothing": ([], "no-verdict"),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recordings_verdict_is_its_worst_sustained_one(name):
    observations, verdict = RECORDINGS[name]
    assert summary(observations).verdict == verdict


@pytest.mark.parametrize(
    ("observations", "severity"),
    [
        ([HEALTHY], "none"),
        ([WEAK_OUTER] * 5, "suspected"),
        ([CLEAR_OUTER], "developed"),
        ([WEAK_OUTER] * 5 + [CLEAR_OUTER] * 5, "developed"),
    ],
)
def test_the_summary_has_the_worst_grade_that_lasted(observations, severity):
    assert summary(observations).severity.text == severity


def test_the_summary_keeps_the_reason():
    assert summary([GAP] * 3 + [NOISE]).reason == Reason.GAP


def test_labels_of_a_models_own_go_by_the_majority():
    labels = ("smooth", "worn", "pitted", "bent")
    assert summary([HEALTHY] * 5 + [CLEAR_INNER] * 9, labels).verdict == "worn"


@pytest.mark.parametrize(
    ("series", "verdict", "onset"),
    [
        ("healthy healthy outer healthy healthy", "healthy", None),
        ("healthy healthy outer stopped outer outer unknown unknown unknown unknown stopped", "outer", 2),
        ("healthy unknown unknown unknown ball", "unknown", 1),
        ("outer", "outer", 0),
        ("outer healthy outer outer healthy outer", "outer", None),
        ("healthy stopped stopped", "stopped", None),
    ],
)
def test_a_series_of_snapshots(series, verdict, onset):
    snapshots = [Summary(name, 1.0, Reason.NONE) for name in series.split()]
    trend = trend_of(snapshots, LABELS)
    assert (snapshots[trend.latest].verdict, trend.onset) == (verdict, onset)
