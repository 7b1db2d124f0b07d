"""One window's decision: the 5 s average, the fault's name and severity, what is learned, and the alarm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

from tinybearing.decision import baseline, screening
from tinybearing.decision import thresholds as t
from tinybearing.decision.baseline import NO_BASELINE, Baseline, Change, SpeedRange
from tinybearing.decision.measuring import Observation, is_near
from tinybearing.decision.thresholds import Rules
from tinybearing.decision.verdict import (
    HEALTHY,
    NO_VERDICT,
    PROBABILITY_ONE,
    UNKNOWN,
    Decision,
    Reason,
    Severity,
    Status,
    verdict_code,
    verdict_name,
)
from tinybearing.machine import Machine
from tinybearing.protocol.layout import I16, U8, U16, pack, size_of, unpack
from tinybearing.views.view import NO_SERIES, STRIKE_KINDS, Series

HALVING_Q15 = tuple(round(PROBABILITY_ONE * 2 ** (-step / t.LOG_ONE)) for step in range(t.LOG_ONE))


@dataclass(frozen=True)
class Recent:
    """One window of the average. `depths_percent` has one for each kind of strike."""

    logits: Annotated[tuple[int, ...], f"{t.MAX_LABELS}b"]
    depths_percent: Annotated[tuple[int, ...], f"{len(STRIKE_KINDS)}B"]
    change: Change


@dataclass(frozen=True)
class Alarm:
    """`score` counts up to raising the alarm, then down to clearing it. `verdict` is its fault's code.

    `needs_baseline`: it stood where a baseline applied, so only such a speed can clear it.
    """

    score: U16 = 0
    raised: bool = False
    verdict: U8 = 0
    needs_baseline: Annotated[bool, "H"] = False


@dataclass(frozen=True)
class State:
    """What the decision remembers, and the C `tb_state_t`. All zeros is a fresh start.

    The first `held` of `recent` count, newest first. `idle` counts the unjudged windows since then.
    """

    baseline: Baseline = NO_BASELINE
    last_speed_millirpm: int = 0
    last_level: I16 = 0
    alarm: Alarm = Alarm()
    idle: U16 = 0
    held: U8 = 0
    recent: Annotated[tuple[Recent, ...], t.MAX_SPAN] = ()

    def to_bytes(self) -> bytes:
        return pack(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "State":
        """Raises ValueError for bytes of another length."""
        state = unpack(cls, data)
        return replace(state, recent=state.recent[: state.held])


STATE_BYTES = size_of(State)


class Answer(NamedTuple):
    """The best label, how far it leads the best of the other side, and its train of impacts.

    `is_clear` means that it is a developed fault on this evidence alone, with no help from a baseline.
    """

    label: int
    lead: int
    series: Series
    is_clear: bool


def decide(
    rules: Rules, labels: Sequence[str], seen: Observation, machine: Machine, state: State
) -> tuple[Decision, State]:
    known = None if rules.healthy == t.NO_LABEL else state.baseline.complete_at(machine.speed_millirpm)
    logits = seen.logits + (0,) * (t.MAX_LABELS - len(seen.logits))
    depths = tuple(series.depth_percent for series in seen.signs.series)
    window = Recent(logits, depths, baseline.compare(rules, known, seen))
    own_scores = mean_scores(rules, [window])
    own = _answer(rules, seen, [window], own_scores)
    if reason := screening.screen(rules, seen, machine, known, window.change, own.label, own.is_clear):
        verdict = screening.VERDICTS[reason]
        confidence_q15 = 0 if verdict == NO_VERDICT else PROBABILITY_ONE
        decision = Decision(
            verdict, reason=reason, confidence_q15=confidence_q15, probabilities_q15=(0,) * len(labels)
        )
        state = _rest(rules, state)
    else:
        recent = (window, *state.recent)[: rules.span]
        decision = _grade(rules, labels, seen, recent, known)
        learned, learning = _learn(rules, seen, machine.speed_millirpm, own_scores, own, decision, state)
        support = 2 if own.is_clear else _support(rules, known, window.change, own_scores)
        alarm = _advance_alarm(rules, labels, state.alarm, decision, support)
        state = State(learned, machine.speed_millirpm, seen.profile.level, alarm, 0, len(recent), recent)
        decision = replace(decision, status=decision.status | learning)
    if state.alarm.raised:
        decision = replace(
            decision, status=decision.status | Status.ALARM, alarm=verdict_name(state.alarm.verdict, labels)
        )
    return decision, state


def mean_scores(rules: Rules, windows: Sequence[Recent]) -> list[int]:
    """Each label's mean logit over the windows, counted from the lowest int8 so that none is negative."""
    totals = (sum(window.logits[label] + 128 for window in windows) for label in range(rules.label_count))
    return [total * 256 // len(windows) * rules.logit_step_q8 >> 16 for total in totals]


def softmax_q15(scores: Sequence[int], inverse_temperature_q8: int = 256) -> tuple[int, ...]:
    top = max(scores)
    deficits = [(top - score) * inverse_temperature_q8 >> 8 for score in scores]
    weights = [HALVING_Q15[deficit % t.LOG_ONE] >> deficit // t.LOG_ONE for deficit in deficits]
    return tuple(weight * PROBABILITY_ONE // sum(weights) for weight in weights)


def _answer(rules: Rules, seen: Observation, windows: Sequence[Recent], scores: list[int]) -> Answer:
    """A fault is clear if the network is sure of it, or if it leans to one whose impacts are deep."""
    label = _best_label(_tilted(rules, seen, windows, scores))
    is_fault = rules.is_fault_label(label)
    others = (score for other, score in enumerate(scores) if rules.is_fault_label(other) != is_fault)
    lead = scores[label] - max([0, *others])
    series = _series_of(rules, seen, windows, label)
    is_deep = series.depth_percent >= rules.developed_depth_percent and lead >= rules.deep_margin
    return Answer(label, lead, series, is_fault and (is_deep or lead >= rules.clear_margin))


def _tilted(rules: Rules, seen: Observation, windows: Sequence[Recent], scores: list[int]) -> list[int]:
    """Where the network is in doubt, depth says whether there is anything to explain.

    Only a model with the label `unknown` has a view that measures depth well enough.
    """
    unknown, tilted = rules.kind_labels[-1], list(scores)
    if unknown == t.NO_LABEL:
        return tilted
    leans_to_healthy = _best_label(scores) == rules.healthy
    for label in range(len(scores)):
        if _series_of(rules, seen, windows, label).depth_percent >= t.DEEP_PERCENT:
            tilted[label] += leans_to_healthy * (
                t.UNEXPLAINED_TILT if label == unknown else t.DEEP_FAULT_TILT
            )
        elif label == unknown and seen.kurtosis_q8 < t.IMPULSIVE_KURTOSIS_Q8:
            tilted[label] -= t.UNEXPLAINED_TILT
    return tilted


def _best_label(scores: list[int]) -> int:
    return scores.index(max(scores))


def _series_of(rules: Rules, seen: Observation, windows: Sequence[Recent], label: int) -> Series:
    """With its mean depth over the windows. For `combined` it is the deeper race's."""
    deepest = NO_SERIES
    for kind, found in enumerate(seen.signs.series):
        if label == rules.kind_labels[kind] or (label == rules.combined and kind < 2):
            depth_percent = sum(window.depths_percent[kind] for window in windows) // len(windows)
            if depth_percent > deepest.depth_percent:
                deepest = replace(found, depth_percent=depth_percent)
    return deepest


def _grade(
    rules: Rules, labels: Sequence[str], seen: Observation, recent: Sequence[Recent], known: SpeedRange | None
) -> Decision:
    def lasts(windows: int) -> bool:
        return 3 * windows > 2 * len(recent)

    is_settled = len(recent) == rules.span
    changes = sum(window.change.changed for window in recent)
    scores = mean_scores(rules, recent)
    answer = _answer(rules, seen, recent, scores)
    is_clear = answer.is_clear
    if known and not is_clear:
        scores = baseline.discounted(
            rules, known, scores, 0 if is_settled or lasts(changes) else t.BASELINE_LEAD
        )
        # A network for any machine has to doubt a lone line. Against one machine's past, a new one is plain.
        line_label = recent[0].change.new_line
        if line_label != t.NO_LABEL and lasts(sum(window.change.new_line == line_label for window in recent)):
            scores[line_label] = max(scores[line_label], scores[rules.healthy] + t.BASELINE_LEAD)
        answer = _answer(rules, seen, recent, scores)

    # The least growth over the average counts, so that it has lasted.
    carpet_db = min(window.change.carpet_db for window in recent)
    line_db = min(window.change.line_db * (window.change.new_line == answer.label) for window in recent)
    growth_db = max(carpet_db, line_db)
    probabilities = softmax_q15(scores, rules.inverse_temperature_q8)
    verdict, likelihood_q15 = labels[answer.label], probabilities[answer.label]
    reason, is_fault = (
        Reason.UNEXPLAINED if verdict == UNKNOWN else Reason.NONE,
        rules.is_fault_label(answer.label),
    )
    # With too few tones, it was the change alone that showed the machine to be running.
    is_buried = recent[0].change.changed and seen.profile.tones < t.RUNNING_SIGNS
    if verdict == HEALTHY and (lasts(changes) or is_buried):
        verdict, reason, is_fault = UNKNOWN, Reason.CHANGED, True
        likelihood_q15 = changes * PROBABILITY_ONE // len(recent)

    series = answer.series
    is_sharp_and_deep = series.depth_percent >= rules.severe_depth_percent and series.lines >= t.SEVERE_LINES
    if not is_fault:
        severity = Severity.NONE
    elif not (is_clear or growth_db >= t.DEVELOPED_GROWTH_DB):
        severity = Severity.SUSPECTED
    else:
        severity = (
            Severity.SEVERE if is_sharp_and_deep or carpet_db >= t.SEVERE_GROWTH_DB else Severity.DEVELOPED
        )
    status = (
        Status.SETTLED * is_settled | Status.COMPARED * (known is not None) | Status.CLEAR_FAULT * is_clear
    )
    confidence_q15 = likelihood_q15 * rules.confidence_ceiling_q15 >> 15
    return Decision(
        verdict, None, reason, Status(status), severity, growth_db, confidence_q15, probabilities, series
    )


def _rest(rules: Rules, state: State) -> State:
    """After a span with nothing to judge the average is stale. A raised alarm stays."""
    if state.idle + 1 < rules.span:
        return replace(state, idle=state.idle + 1)
    return replace(state, held=0, recent=(), alarm=state.alarm if state.alarm.raised else Alarm())


def _learn(
    rules: Rules,
    seen: Observation,
    speed: int,
    own_scores: list[int],
    own: Answer,
    decision: Decision,
    state: State,
) -> tuple[Baseline, Status]:
    """Nothing is learned under an alarm. A settled clear fault empties its range, weaker moments too."""
    index = state.baseline.index_at(speed)
    if rules.healthy == t.NO_LABEL or index is None or decision.status & Status.COMPARED:
        return state.baseline, Status.NONE
    if Status.CLEAR_FAULT | Status.SETTLED in decision.status:
        return state.baseline.with_range(index, SpeedRange()), Status.NONE
    is_steady = not state.recent or (
        is_near(speed, state.last_speed_millirpm, t.STEADY_SPEED_PERCENT)
        and abs(seen.profile.level - state.last_level) <= t.STEADY_LEVEL
    )
    if state.alarm.raised or decision.status & Status.CLEAR_FAULT or own.is_clear or not is_steady:
        return state.baseline, Status.NONE
    known = baseline.learn(rules, state.baseline.ranges[index], speed, seen, own_scores)
    return state.baseline.with_range(
        index, known
    ), Status.LEARNING | Status.LEARNED if known.complete else Status.LEARNING


def _support(rules: Rules, known: SpeedRange | None, change: Change, own_scores: list[int]) -> int:
    """1 if this window alone shows anything of a fault, else 0."""
    scores = baseline.discounted(rules, known, own_scores, 0)
    return change.changed or change.new_line != t.NO_LABEL or rules.is_fault_label(_best_label(scores))


def _advance_alarm(
    rules: Rules, labels: Sequence[str], alarm: Alarm, decision: Decision, support: int
) -> Alarm:
    """A developed fault raises it, and only 30 s with no fault of any grade clear it.

    One wild window sways the average for a whole span, so each window must add its own `support`: 2 if it is
    a clear fault by itself, which raises the alarm in 5 s, or 1, which takes 10 s.
    """
    compared = bool(decision.status & Status.COMPARED)
    is_developed = decision.severity >= Severity.DEVELOPED
    if not (is_developed or (decision.severity and (alarm.raised or support == 2))):
        if alarm.needs_baseline and not compared:
            return alarm
        return replace(alarm, score=alarm.score - 1) if alarm.score > 1 else Alarm()
    score = min(alarm.score + support, t.RAISE_SPANS * rules.span)
    if not (alarm.raised or (is_developed and score == t.RAISE_SPANS * rules.span)):
        return replace(alarm, score=score)
    # Late damage buries its own signature, and neither that nor a doubt is a reason to change its name.
    keeps_name = alarm.raised and (decision.verdict == UNKNOWN or decision.severity == Severity.SUSPECTED)
    code = alarm.verdict if keeps_name else verdict_code(decision.verdict, labels)
    return Alarm(t.CLEAR_SPANS * rules.span, True, code, alarm.needs_baseline or compared)
