from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tinybearing.decision.lines import Lines
from tinybearing.decision.odds import softmax_q15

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
    at_speed,
    learned,
    outer_line,
    profile,
    run,
)
from tinybearing.decision import DECISION_BYTES, STATE_BYTES, Decision, Reason, State, Status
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
        (replace(HEALTHY, resolved=False), "no-verdict", Reason.UNRESOLVED),
        (NOISE, "no-verdict", Reason.ONLY_NOISE),
        (replace(AT_REST, flags=WindowFlags.NONE), "no-verdict", Reason.ONLY_NOISE),
        (replace(WEAK_OUTER, lines=Lines.NONE), "no-verdict", Reason.ONLY_NOISE),
        (replace(CLEAR_OUTER, lines=Lines.HUM), "no-verdict", Reason.ONLY_NOISE),
        (replace(WEAK_OUTER, lines=Lines.HUM, kurtosis_q8=8 * 256), "no-verdict", Reason.ONLY_NOISE),
        (replace(CLEAR_OUTER, lines=Lines.HUM, kurtosis_q8=8 * 256), "outer", Reason.NONE),
        (replace(CLEAR_OUTER, lines=Lines.NONE), "outer", Reason.NONE),
        (replace(WEAK_OUTER, lines=Lines.NONE, kurtosis_q8=8 * 256), "outer", Reason.NONE),
        (replace(NOISE, kurtosis_q8=8 * 256), "no-verdict", Reason.ONLY_NOISE),
        (AT_REST, "stopped", Reason.AT_REST),
        (replace(AT_REST, lines=Lines.HIGH), "stopped", Reason.AT_REST),
        (replace(AT_REST, lines=Lines.MECHANICAL), "healthy", Reason.NONE),
    ],
)
def test_signal_checks(seen, verdict, reason):
    [decision], _ = run([seen])
    assert (decision.verdict, decision.reason) == (verdict, reason)


def test_a_board_with_no_bearing_says_so_whatever_the_signal():
    decisions, _ = run([HEALTHY, FLAT, AT_REST], machine=Machine())
    assert {decision.reason for decision in decisions} == {Reason.NOT_CONFIGURED}


def test_a_tachometer_at_rest_means_stopped_unless_the_machine_is_heard():
    decisions, _ = run([NOISE, HEALTHY], machine=at_speed(0))
    assert [decision.reason for decision in decisions] == [Reason.AT_REST, Reason.NO_SPEED]


def test_a_fall_from_the_baseline_means_stopped():
    quieter, far_quieter = replace(NOISE, profile=profile(-7)), replace(HEALTHY, profile=profile(-19))
    assert verdicts([NOISE, quieter, far_quieter], learned()) == ["no-verdict", "stopped", "stopped"]


def test_a_clear_fault_raises_the_alarm_in_one_span_and_a_weak_one_in_two():
    assert alarms([CLEAR_OUTER] * 3) == [None, None, "outer"]
    assert alarms([WEAK_OUTER] * 6) == [None] * 5 + ["outer"]


@pytest.mark.parametrize("before", [0, 1, 20])
def test_two_wild_windows_raise_no_alarm(before):
    assert not any(alarms([HEALTHY] * before + [WILD] * 2 + [HEALTHY] * 10))


def test_only_six_spans_of_health_clear_the_alarm():
    _, raised = run([WEAK_OUTER] * 6)
    assert alarms([HEALTHY] * 18, raised) == ["outer"] * 17 + [None]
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
    assert verdicts([replace(WEAK_OUTER, logits=(0, -40, 50))] * 3, state)[-1] == "outer"


def test_a_clear_fault_from_the_start_is_never_learned_nor_are_its_weak_moments():
    decisions, state = run(([CLEAR_OUTER] * 3 + [WEAK_OUTER] * 6) * 10)
    assert {decision.verdict for decision in decisions} == {"outer"}
    assert not any(known.complete for known in state.baseline)


def test_a_fault_that_the_network_leans_to_is_clear_if_its_line_is_tall():
    assert set(verdicts([replace(HEALTHY, logits=(0, -40, 30), line_heights=outer_line(21))] * 30)) == {
        "outer"
    }


@pytest.mark.parametrize(
    ("before_db", "now_db", "verdict"),
    [(9, 13, "healthy"), (9, 15, "outer"), (18, 20, "healthy"), (18, 22, "outer")],
)
def test_a_line_that_outgrows_both_noise_and_baseline_names_its_fault(before_db, now_db, verdict):
    before, now = (replace(HEALTHY, line_heights=outer_line(height_db)) for height_db in (before_db, now_db))
    assert verdicts([now] * 3, learned(before)) == ["healthy", "healthy", verdict]


def test_with_a_baseline_a_weak_lead_needs_the_whole_average():
    assert verdicts([WEAK_OUTER] * 3, State(learned().baseline)) == ["healthy", "healthy", "outer"]


def test_no_scatter_in_the_baseline_hides_a_clear_fault():
    _, state = run([replace(HEALTHY, logits=(0, -128, lead)) for lead in (-128, 90) * 10])
    assert verdicts([replace(HEALTHY, logits=(0, -128, 96))] * 3, state)[-1] == "outer"


@pytest.mark.parametrize("seen", [AT_REST, FLAT, GAP, NOISE])
def test_what_was_not_judged_is_not_learned(seen):
    assert run([seen] * 20)[1].baseline == State().baseline


def test_unsteady_running_is_not_learned():
    _, state = run([HEALTHY, replace(HEALTHY, profile=profile(5))] * 20)
    assert state.baseline[0].windows == 1


def test_a_lasting_change_with_no_signature_is_unknown():
    decisions, _ = run([ROUGH, HEALTHY, *[ROUGH] * 8], learned())
    assert [decision.verdict for decision in decisions] == ["healthy"] * 4 + ["unknown"] * 6
    assert decisions[-1].alarm == "unknown"


def test_noise_that_buries_the_lines_is_never_healthy_and_raises_the_alarm():
    decisions, _ = run([replace(NOISE, profile=profile(20))] * 6, learned())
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
    rules = replace(RULES, labels=("normal", "worn", "outer"))
    assert not any(alarms([HEALTHY] * 20 + [CLEAR_INNER] * 20, rules=rules))
    assert alarms([CLEAR_OUTER] * 3, rules=rules)[-1] == "outer"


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
