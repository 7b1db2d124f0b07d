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
    RULES,
    WEAK_OUTER,
    WILD,
    run,
)
from tinybearing.analysis.trend import trend_of
from tinybearing.decision import Reason, Summary, Tally

HOUR = [HEALTHY] * 2250


def summary(observations, rules=RULES):
    tally = Tally(rules.labels)
    for decision in run(observations, rules=rules)[0]:
        tally.add(decision)
    return tally.summary()


RECORDINGS = {
    "one healthy window": ([HEALTHY], "healthy"),
    "one faulty window": ([WEAK_OUTER], "outer"),
    "two windows, averaged": ([WEAK_OUTER, HEALTHY], "healthy"),
    "too brief for the alarm": ([WEAK_OUTER] * 4, "outer"),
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
    "a moment of clipping": ([*HOUR, FLAT, FLAT], "healthy"),
    "the sensor dies": (HOUR + [FLAT] * 6, "sensor-fault"),
    "nothing": ([], "no-verdict"),
}


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recordings_verdict_is_its_worst_sustained_one(name):
    observations, verdict = RECORDINGS[name]
    assert summary(observations).verdict == verdict


def test_the_summary_keeps_the_reason():
    assert summary([GAP] * 3 + [NOISE]).reason == Reason.GAP


def test_labels_of_a_models_own_go_by_the_majority():
    rules = replace(RULES, labels=("smooth", "worn", "pitted"))
    assert summary([HEALTHY] * 5 + [CLEAR_INNER] * 9, rules).verdict == "worn"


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
