"""Chooses a model's thresholds from its verdicts on rigs that it was not trained on."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product
from math import log
from statistics import fmean

from tinybearing.analysis.evaluation import RACES
from tinybearing.datasets.manifest import Entry
from tinybearing.decision import Severity, State, Tally, decide
from tinybearing.decision.thresholds import rules_of
from tinybearing.decision.verdict import HEALTHY, UNJUDGED
from tinybearing.model import Model
from tinybearing.pipeline import observe
from tinybearing.recordings import windows

# The strictest come first, and so win a tie.
ALARM_CHOICES = [
    {"clear_margin": clear, "deep_margin": deep, "developed_depth": depth}
    for clear, deep, depth in product((12, 8, 6, 4), (2, 1, 0.5), (0.35, 0.3, 0.25, 0.2))
]
TEMPERATURES = (2, 1.5, 1.2, 1, 0.8)
# None is higher, since about one in twenty of the verdicts over 0.9 is wrong at any ceiling.
CEILINGS = (0.85, 0.9, 0.95)
MOST_FALSE_ALARMS, MOST_FALSE_ALARMS_OF_A_RIG = 0.01, 0.05


@dataclass(frozen=True)
class ObservedRecording:
    """With what a model saw of each window, so that the decision alone is run again for each threshold."""

    entry: Entry
    model: Model
    observations: tuple

    def summary(self, thresholds):
        model, state = self.model, State()
        given = model.info.thresholds | thresholds
        rules = rules_of(model.view, model.info.labels, model.graph.output.scale, given)
        tally = Tally(model.info.labels)
        for seen in self.observations:
            decision, state = decide(rules, model.info.labels, seen, self.entry.machine, state)
            tally.add(decision)
        return tally.summary()


def observed(model, entry):
    seen = (observe(model, window, entry.machine)[2] for window in windows(entry.read(), model.view))
    return ObservedRecording(entry, model, tuple(seen))


class Calibration:
    def __init__(self, recordings):
        self._recordings, self._outcomes = recordings, {}

    def outcomes(self, thresholds):
        key = tuple(thresholds.items())
        if key not in self._outcomes:
            self._outcomes[key] = [(one.entry, one.summary(thresholds)) for one in self._recordings]
        return self._outcomes[key]

    def _outside(self, rigs, thresholds):
        return [(entry, said) for entry, said in self.outcomes(thresholds) if entry.dataset not in rigs]

    def thresholds_without(self, rigs):
        """The most race faults alarmed within the limits on false alarms; then the least log loss."""
        alarm = max(ALARM_CHOICES, key=lambda choice: _alarm_merit(self._outside(rigs, choice)))
        temperature, ceiling = min(
            product(TEMPERATURES, CEILINGS),
            key=lambda pair: _log_loss(
                self._outside(rigs, alarm | {"temperature": pair[0], "confidence_ceiling": 1}), pair[1]
            ),
        )
        return alarm | {"temperature": temperature, "confidence_ceiling": ceiling}


def _alarm_merit(outcomes):
    false_alarms, found = defaultdict(list), 0
    for entry, said in outcomes:
        alarms = said.severity >= Severity.DEVELOPED
        if entry.label == HEALTHY:
            false_alarms[entry.dataset].append(alarms)
        found += alarms and entry.label in RACES and said.verdict == entry.label
    overall = fmean(alarms for rig in false_alarms.values() for alarms in rig)
    # In a smaller rig a single alarm is over the limit, and would decide alone.
    worst = max(fmean(rig) for rig in false_alarms.values() if len(rig) * MOST_FALSE_ALARMS_OF_A_RIG >= 1)
    return -max(overall / MOST_FALSE_ALARMS, worst / MOST_FALSE_ALARMS_OF_A_RIG, 1), found


def _log_loss(outcomes, ceiling):
    """Each rig counts alike, or the largest and easiest would set the confidence for all."""
    losses = defaultdict(list)
    for entry, said in outcomes:
        if said.verdict not in UNJUDGED:
            stated = ceiling * said.confidence
            losses[entry.dataset].append(-log(stated if said.verdict == entry.label else 1 - stated))
    return fmean(map(fmean, losses.values()))
