"""Whole recordings: their verdict, and a baseline learned from them."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from tinybearing.decision import Decision, State, Status, Summary, Tally
from tinybearing.decision.baseline import NO_BASELINE, Baseline
from tinybearing.decision.thresholds import MAX_LEARNED_WINDOWS, NO_LABEL, Rules, rules_for
from tinybearing.levels import Levels
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing.pipeline import Judgement, judge
from tinybearing.recordings import Recording, windows
from tinybearing.window import Window
from tinybearing_compiler.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class TimedDecision:
    start_s: float
    decision: Decision
    levels: Levels


@dataclass(frozen=True)
class RecordingJudgement:
    """`example` is the most confident window that has the recording's verdict, to show as evidence."""

    summary: Summary
    windows: Sequence[TimedDecision]
    example: tuple[Window, Judgement]

    @property
    def compared(self) -> bool:
        return any(window.decision.status & Status.COMPARED for window in self.windows)


def judge_recording(
    model: Model, recording: Recording, machine: Machine, baseline: Baseline = NO_BASELINE
) -> RecordingJudgement:
    """Judges a recording as a device would that was started at its beginning, holding `baseline`."""
    tally = Tally(model.info.labels)
    judged = []
    examples: dict[str, tuple[Window, Judgement]] = {}
    for window, judgement, _ in _judge_all(model, recording, machine, baseline, rules_for(model)):
        decision = judgement.decision
        tally.add(decision)
        judged.append(TimedDecision(window.start_s, decision, judgement.levels))
        rival = examples.get(decision.verdict)
        if rival is None or _weight(decision) > _weight(rival[1].decision):
            examples[decision.verdict] = window, judgement
    summary = tally.summary()
    return RecordingJudgement(summary, judged, examples[summary.verdict])


def learn_baseline(model: Model, recordings: Iterable[tuple[Recording, Machine]]) -> Baseline:
    """Learns from all of each recording, however short or long. One with a clear fault is left out."""
    rules = replace(rules_for(model), learning_windows=MAX_LEARNED_WINDOWS + 1)
    if rules.healthy == NO_LABEL:
        raise InputError("a baseline needs a model with the label `healthy`")
    baseline = NO_BASELINE
    for recording, machine in recordings:
        learned = baseline
        for _, judgement, state in _judge_all(model, recording, machine, baseline, rules):
            learned = state.baseline
            if Status.CLEAR_FAULT | Status.SETTLED in judgement.decision.status:
                break
        last = judgement.decision
        if last.status & Status.CLEAR_FAULT:
            log.warning(
                "%s: not learned as normal: it shows a clear fault (%s)", recording.name, last.verdict
            )
        elif learned == baseline:
            log.warning("%s: not learned: %s", recording.name, last.reason.text or "no steady running")
        else:
            baseline = learned
    return baseline.finished()


def _judge_all(
    model: Model, recording: Recording, machine: Machine, baseline: Baseline, rules: Rules
) -> Iterator[tuple[Window, Judgement, State]]:
    state = State(baseline)
    for window in windows(recording, model.view):
        judgement, state = judge(model, window, machine, state, rules)
        yield window, judgement, state


def _weight(decision: Decision) -> tuple[bool, int, int]:
    return Status.SETTLED in decision.status, decision.severity, decision.confidence_q15
