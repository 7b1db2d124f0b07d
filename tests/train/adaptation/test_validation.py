import pytest

from tinybearing_train.adaptation.validation import SeededFaultTest, ValidationMetrics, rejection_reason

FOUND = SeededFaultTest(healthy_as_recorded=True, healthy_with_fault=False)
MISSED = SeededFaultTest(healthy_as_recorded=True, healthy_with_fault=True)
FALSE_ALARM = SeededFaultTest(healthy_as_recorded=False, healthy_with_fault=False)


def metrics(healthy=1.0, inner=0.5, outer=0.5, outer_missed=0.5, seeded=(FOUND, FOUND, MISSED)):
    recall = {"healthy": healthy, "inner": inner, "outer": outer}
    return ValidationMetrics(recall, {"inner": 1 - inner, "outer": outer_missed}, list(seeded))


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (metrics(), None),
        (metrics(inner=1.0, seeded=[FOUND] * 3), None),
        (metrics(healthy=0.9), "it is less accurate"),
        (metrics(inner=1.0, outer=0.2, outer_missed=0.8), "it calls more of the outer stretches healthy"),
        (metrics(inner=1.0, seeded=[FOUND, MISSED, MISSED]), "it finds fewer of the seeded faults"),
        (metrics(inner=1.0, seeded=[FALSE_ALARM] * 3), "it finds fewer of the seeded faults"),
    ],
)
def test_a_model_may_not_be_worse_in_any_of_three_ways(after, reason):
    assert rejection_reason(metrics(), after, base_generalises=True) == reason


def test_fewer_false_alarms_do_not_excuse_a_lost_fault():
    before = metrics(healthy=0.3, seeded=[FOUND, FALSE_ALARM, FALSE_ALARM])
    assert rejection_reason(before, metrics(seeded=[MISSED, FOUND, FOUND]), base_generalises=True)


def test_a_model_that_calls_everything_a_fault_has_found_none():
    before = metrics(healthy=0.0, outer=1.0, outer_missed=0.0, seeded=[FALSE_ALARM] * 3)
    assert before.seeded_detection_rate == 0
    assert rejection_reason(before, metrics(outer=0.9, outer_missed=0.1), base_generalises=True) is None
