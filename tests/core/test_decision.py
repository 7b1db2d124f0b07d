from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
    at_speed,
    learned,
    profile,
    run,
    with_outer_line,
    with_series,
    with_signs,
)
from tinybearing.decision import DECISION_BYTES, STATE_BYTES, Decision, Reason, Severity, State, Status
from tinybearing.decision import thresholds as t
from tinybearing.decision.grading import softmax_q15
from tinybearing.machine import Machine
from tinybearing.window import WindowFlags


def verdicts(*arguments, **options):
    return [decision.verdict for decision in run(*arguments, **options)[0]]


def alarms(*arguments, **options):
    return [decision.alarm for decision in run(*arguments, **options)[0]]


@given(st.lists(st.integers(0, 6000), min_size=1, max_size=16))
def test_softmax_is_the_float_one(scores):
    odds = np.exp2(np.array(scores) / 256)
    assert np.array(softmax_q15(scores)) / 2**15 == pytest.approx(odds / odds.sum(), abs=1e-3)


def test_the_verdict_follows_the_average_of_a_span():
    assert verdicts([HEALTHY] * 3 + [WEAK_OUTER] * 3) == ["healthy"] * 5 + ["outer"]


@pytest.mark.parametrize(
    ("seen", "verdict", "reason"),
    [
        (FLAT, "sensor-fault", Reason.FLAT),
        (replace(HEALTHY, kurtosis_q8=0), "sensor-fault", Reason.FLAT),
        (replace(HEALTHY, flags=WindowFlags.CLIPPED), "sensor-fault", Reason.CLIPPED),
        (GAP, "no-verdict", Reason.GAP),
        (replace(HEALTHY, sample_count=99), "no-verdict", Reason.TOO_SHORT),
        (with_signs(HEALTHY, resolved=False), "no-verdict", Reason.UNRESOLVED),
        (NOISE, "no-verdict", Reason.ONLY_NOISE),
        (replace(AT_REST, flags=WindowFlags.NONE), "no-verdict", Reason.ONLY_NOISE),
        (replace(HEALTHY, profile=profile(tones=1)), "no-verdict", Reason.ONLY_NOISE),
        (replace(HEALTHY, profile=profile(tones=0, high_tone=True)), "no-verdict", Reason.ONLY_NOISE),
        (replace(HEALTHY, profile=profile(tones=1, resonance=True)), "healthy", Reason.NONE),
        (replace(HEALTHY, profile=profile(tones=1, is_coarse=True)), "healthy", Reason.NONE),
        (with_signs(NOISE, modulated=True, shaft_millirpm=1), "healthy", Reason.NONE),
        (replace(CLEAR_INNER, profile=profile(tones=1, is_pure_tone=True)), "no-verdict", Reason.ONLY_NOISE),
        (replace(NOISE, logits=CLEAR_OUTER.logits), "no-verdict", Reason.ONLY_NOISE),
        (replace(NOISE, logits=WEAK_OUTER.logits, kurtosis_q8=8 * 256), "no-verdict", Reason.ONLY_NOISE),
        (replace(NOISE, logits=CLEAR_OUTER.logits, kurtosis_q8=8 * 256), "outer", Reason.NONE),
        (replace(NOISE, kurtosis_q8=8 * 256), "no-verdict", Reason.ONLY_NOISE),
        (AT_REST, "stopped", Reason.AT_REST),
        (replace(HEALTHY, profile=profile(-50, tones=2, high_tone=True)), "stopped", Reason.AT_REST),
        (replace(HEALTHY, profile=profile(-50, tones=3)), "healthy", Reason.NONE),
        (replace(HEALTHY, profile=profile(is_narrow=True)), "no-verdict", Reason.NARROW_BAND),
        (with_signs(CLEAR_OUTER, unsteady=True), "no-verdict", Reason.UNSTEADY),
        (with_signs(HEALTHY, smeared=True), "no-verdict", Reason.UNSTEADY),
        (with_signs(CLEAR_OUTER, smeared=True), "outer", Reason.NONE),
    ],
)
def test_signal_checks(seen, verdict, reason):
    [decision], _ = run([seen])
    assert (decision.verdict, decision.reason) == (verdict, reason)


def test_a_board_that_was_never_configured_says_so_whatever_the_signal():
    for needs_bearing, reason in ((True, Reason.NOT_CONFIGURED), (False, Reason.NO_SPEED)):
        decisions, _ = run([HEALTHY, FLAT, AT_REST], machine=Machine(), needs_bearing=needs_bearing)
        assert {decision.reason for decision in decisions} == {reason}


def test_a_speed_is_enough_unless_the_view_needs_a_bearing():
    assert verdicts([CLEAR_OUTER], machine=Machine(1_500_000)) == ["outer"]
    assert verdicts([CLEAR_OUTER], machine=Machine(1_500_000), needs_bearing=True) == ["no-verdict"]


def test_a_tachometer_at_rest_means_stopped_unless_the_machine_is_heard():
    decisions, _ = run([NOISE, HEALTHY], machine=at_speed(0))
    assert [decision.reason for decision in decisions] == [Reason.AT_REST, Reason.NO_SPEED]


def test_a_fall_from_the_baseline_means_stopped():
    quieter, far_quieter = (
        replace(NOISE, profile=profile(-7, tones=0)),
        replace(HEALTHY, profile=profile(-19)),
    )
    assert verdicts([NOISE, quieter, far_quieter], learned()) == ["no-verdict", "stopped", "stopped"]


def test_a_developed_fault_raises_the_alarm_in_one_span_and_a_suspected_one_never():
    assert alarms([CLEAR_OUTER] * 3) == [None, None, "outer"]
    assert not any(alarms([WEAK_OUTER] * 100))


@pytest.mark.parametrize(
    ("lead", "depth_percent", "lines", "severity"),
    [
        (-60, 90, 5, Severity.NONE),
        (20, 90, 5, Severity.SUSPECTED),
        (90, 24, 5, Severity.SUSPECTED),
        (30, 25, 1, Severity.DEVELOPED),
        (100, 0, 0, Severity.DEVELOPED),
        (30, 90, 2, Severity.DEVELOPED),
        (30, 90, 3, Severity.SEVERE),
    ],
)
def test_severity_rests_on_the_networks_lead_and_the_depth_of_the_impacts(
    lead, depth_percent, lines, severity
):
    seen = with_series(replace(HEALTHY, logits=(0, -90, lead, -90)), "outer", depth_percent, lines)
    assert run([seen])[0][0].severity == severity


def test_another_kinds_depth_does_not_develop_a_fault():
    seen = with_series(replace(HEALTHY, logits=(0, -90, 60, -90)), "inner", 90, 5)
    assert run([seen])[0][0].severity == Severity.SUSPECTED


@pytest.mark.parametrize(("carpet_db", "severity"), [(3, "suspected"), (8, "developed"), (17, "severe")])
def test_growth_over_the_baseline_raises_the_grade(carpet_db, severity):
    last = run([replace(WEAK_OUTER, profile=profile(carpet_db=carpet_db))] * 3, learned())[0][-1]
    assert (last.verdict, last.severity.text) == ("outer", severity)


@pytest.mark.parametrize(
    ("lead", "depth_percent", "verdict", "severity"),
    [
        (-80, 60, "healthy", Severity.NONE),
        (-30, 60, "unknown", Severity.SUSPECTED),
        (30, 40, "unknown", Severity.DEVELOPED),
        (30, 10, "healthy", Severity.NONE),
        (80, 10, "unknown", Severity.SUSPECTED),
    ],
)
def test_beside_deep_impacts_healthy_must_be_earned(lead, depth_percent, verdict, severity):
    [decision], _ = run([with_series(replace(HEALTHY, logits=(0, -90, -90, lead)), "unknown", depth_percent)])
    assert (decision.verdict, decision.severity) == (verdict, severity)
    assert (decision.reason == Reason.UNEXPLAINED) == (verdict == "unknown")


@pytest.mark.parametrize(
    ("lead", "depth_percent", "verdict"), [(-60, 60, "healthy"), (-30, 60, "outer"), (-30, 10, "healthy")]
)
def test_a_deep_train_at_a_faults_frequency_is_suspected_unless_the_network_rules_it_out(
    lead, depth_percent, verdict
):
    [decision], _ = run([with_series(replace(HEALTHY, logits=(0, -90, lead, -90)), "outer", depth_percent)])
    assert decision.verdict == verdict and decision.severity <= Severity.SUSPECTED


@pytest.mark.parametrize(("low_bands_db", "verdict"), [(0, "unknown"), (10, "unknown"), (16, "healthy")])
def test_a_rise_that_the_shafts_own_bands_lead_is_not_the_bearings(low_bands_db, verdict):
    loud = profile(gain_db=10)
    bands = (low_bands_db * t.DECIBEL,) * t.FIRST_BEARING_BAND + loud.bands[t.FIRST_BEARING_BAND :]
    seen = replace(HEALTHY, profile=replace(loud, bands=bands))
    assert run([seen] * 6, learned())[0][-1].verdict == verdict


def test_confidence_stays_under_its_ceiling():
    assert run([WILD])[0][0].confidence == pytest.approx(0.95, abs=1e-3)


def test_a_doubt_keeps_the_alarm_up_and_its_name():
    _, raised = run([CLEAR_INNER] * 3)
    assert alarms([WEAK_OUTER] * 50, raised)[-1] == "inner"


@pytest.mark.parametrize("before", [0, 1, 20])
def test_two_wild_windows_raise_no_alarm(before):
    assert not any(alarms([HEALTHY] * before + [WILD] * 2 + [HEALTHY] * 10))


def test_only_six_spans_of_health_clear_the_alarm():
    _, raised = run([CLEAR_OUTER] * 6)
    assert alarms([HEALTHY] * 20, raised) == ["outer"] * 19 + [None]
    for seen in (AT_REST, FLAT, GAP, NOISE):
        assert set(alarms([seen] * 50, raised)) == {"outer"}


def test_the_alarm_takes_a_new_name_but_not_unknown():
    _, raised = run([CLEAR_OUTER] * 3, learned())
    assert alarms([CLEAR_INNER] * 3, raised)[-1] == "inner"
    last = run([ROUGH] * 5, raised)[0][-1]
    assert (last.verdict, last.alarm) == ("unknown", "outer")


def test_a_stop_empties_the_average():
    assert verdicts([CLEAR_OUTER] * 2 + [AT_REST] * 3 + [HEALTHY])[-1] == "healthy"


def test_learning_says_once_that_it_is_done():
    decisions, _ = run([HEALTHY] * 12)
    assert [Status.LEARNED in decision.status for decision in decisions] == [False] * 9 + [True, False, False]
    assert Status.COMPARED in decisions[-1].status


def test_a_weak_line_that_was_always_there_is_discounted_until_it_grows():
    decisions, state = run([WEAK_OUTER] * 30)
    assert (decisions[-1].verdict, decisions[-1].alarm) == ("healthy", None)
    assert verdicts([replace(WEAK_OUTER, logits=(0, -40, 50, -128))] * 3, state)[-1] == "outer"


def test_a_clear_fault_from_the_start_is_never_learned_nor_are_its_weak_moments():
    decisions, state = run(([CLEAR_OUTER] * 3 + [WEAK_OUTER] * 6) * 10)
    assert {decision.verdict for decision in decisions} == {"outer"}
    assert not any(known.complete for known in state.baseline.ranges)


def test_a_fault_that_the_network_leans_to_is_never_learned_if_it_is_deep():
    assert set(verdicts([with_series(replace(HEALTHY, logits=(0, -40, 30, -128)), "outer", 30)] * 30)) == {
        "outer"
    }


@pytest.mark.parametrize(
    ("before_db", "now_db", "verdict"),
    [(9, 13, "healthy"), (9, 15, "outer"), (18, 20, "healthy"), (18, 22, "outer")],
)
def test_a_line_that_outgrows_both_noise_and_baseline_names_its_fault(before_db, now_db, verdict):
    before, now = (with_outer_line(HEALTHY, height_db) for height_db in (before_db, now_db))
    assert verdicts([now] * 3, learned(before)) == ["healthy", "healthy", verdict]


def test_with_a_baseline_a_weak_lead_needs_the_whole_average():
    assert verdicts([WEAK_OUTER] * 3, State(learned().baseline)) == ["healthy", "healthy", "outer"]


def test_no_scatter_in_the_baseline_hides_a_clear_fault():
    _, state = run([replace(HEALTHY, logits=(0, -128, lead, -128)) for lead in (-128, 90) * 10])
    assert verdicts([replace(HEALTHY, logits=(0, -128, 96, -128))] * 3, state)[-1] == "outer"


@pytest.mark.parametrize("seen", [AT_REST, FLAT, GAP, NOISE])
def test_what_was_not_judged_is_not_learned(seen):
    assert run([seen] * 20)[1].baseline == State().baseline


def test_unsteady_running_is_not_learned():
    _, state = run([HEALTHY, replace(HEALTHY, profile=profile(5))] * 20)
    assert state.baseline.ranges[0].windows == 1


def test_a_lasting_change_with_no_signature_is_unknown():
    decisions, _ = run([ROUGH, HEALTHY, *[ROUGH] * 8], learned())
    assert [decision.verdict for decision in decisions] == ["healthy"] * 4 + ["unknown"] * 6
    assert decisions[-1].alarm == "unknown"


def test_noise_that_buries_the_lines_is_never_healthy_and_raises_the_alarm():
    decisions, _ = run([replace(NOISE, profile=profile(20, tones=0))] * 8, learned())
    assert {decision.verdict for decision in decisions} == {"unknown"}
    assert decisions[-1].alarm == "unknown"


def test_each_speed_range_has_its_own_baseline():
    loud = replace(HEALTHY, profile=profile(12))
    _, state = run([loud] * 12, learned(), at_speed(3000))
    assert verdicts([loud] * 3, state, at_speed(3100))[-1] == "healthy"
    assert verdicts([loud] * 3, state, at_speed(1750))[-1] == "unknown"


def test_a_run_up_leaves_room_for_the_working_speed():
    state = State()
    for rpm in range(300, 6000, 100):
        _, state = run([HEALTHY] * 2, state, at_speed(rpm))
    assert Status.COMPARED in run([HEALTHY] * 12, state, at_speed(6000))[0][-1].status


def test_a_new_speed_neither_clears_nor_learns_what_the_baseline_found():
    _, raised = run([ROUGH] * 10, learned())
    decisions, state = run([ROUGH] * 50, raised, at_speed(3000))
    assert decisions[-1].alarm == "unknown"
    assert state.baseline == raised.baseline


def test_without_healthy_only_the_usual_fault_names_raise_the_alarm():
    labels = ("normal", "worn", "outer", "other")
    assert not any(alarms([HEALTHY] * 20 + [CLEAR_INNER] * 20, labels=labels))
    assert alarms([CLEAR_OUTER] * 3, labels=labels)[-1] == "outer"


def test_state_and_decision_survive_their_bytes():
    decisions, state = run([CLEAR_OUTER] * 4 + [GAP], learned())
    assert State.from_bytes(state.to_bytes()) == state
    assert State().to_bytes() == bytes(STATE_BYTES)
    assert [Decision.from_bytes(decision.to_bytes(LABELS), LABELS) for decision in decisions] == decisions


@given(st.binary(min_size=DECISION_BYTES - 1, max_size=DECISION_BYTES))
def test_any_bytes_give_a_decision_or_a_value_error(data):
    try:
        decision = Decision.from_bytes(data, LABELS)
    except ValueError:
        return
    assert decision.verdict in (*LABELS, "unknown", "stopped", "sensor-fault", "no-verdict")


def test_in_an_impulsive_signal_unknown_needs_no_depth():
    leaning = replace(HEALTHY, logits=(0, -90, -90, 10))
    assert [run([replace(leaning, kurtosis_q8=256 * k)])[0][0].verdict for k in (3, 6)] == [
        "healthy",
        "unknown",
    ]
