"""From a network's logits to a verdict, its severity and the alarm. Its twin is firmware/core/decision.

A window passes four stages: `measuring` sums up its spectrum, `screening` asks whether it can be judged,
`baseline` compares it with the machine's past, and `grading` names and grades the fault and drives the alarm.
`summary` then gives a whole recording one verdict.
"""

from tinybearing.decision.baseline import BASELINE_BYTES, STATE_VERSION
from tinybearing.decision.grading import STATE_BYTES, State, decide
from tinybearing.decision.summary import Summary, Tally
from tinybearing.decision.verdict import DECISION_BYTES, Decision, Reason, Severity, Status

__all__ = [
    "BASELINE_BYTES",
    "DECISION_BYTES",
    "STATE_BYTES",
    "STATE_VERSION",
    "Decision",
    "Reason",
    "Severity",
    "State",
    "Status",
    "Summary",
    "Tally",
    "decide",
]
