"""What `diagnose` prints: one JSON object, or the same as lines."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import groupby
from typing import Any

from tinybearing.analysis.diagnosis import Diagnosis
from tinybearing.analysis.evidence import evidence
from tinybearing.analysis.trend import trend_of
from tinybearing.decision import Summary
from tinybearing.decision.verdict import UNJUDGED
from tinybearing.levels import MachineClass, overall, zone
from tinybearing.machine import Machine
from tinybearing.model import Model
from tinybearing_host.outputs.stdout import printable

Record = dict[str, Any]

_LISTED_STRETCHES = 20


class Findings:
    """Takes one recording, or the snapshots of a folder in order."""

    def __init__(self, model: Model, machine_class: MachineClass) -> None:
        self._model, self._machine_class = model, machine_class
        self._summaries: list[Summary] = []
        self._records: list[Record] = []

    def add(self, name: str, diagnosis: Diagnosis, machine: Machine, taken: datetime | None) -> None:
        summary, (window, example) = diagnosis.summary, diagnosis.example
        usable = [judged for judged in diagnosis.windows if judged.decision.verdict not in UNJUDGED]
        levels = overall([judged.levels for judged in usable or diagnosis.windows])
        # The search for the speed always ends somewhere, even in silence.
        shaft_millirpm = 0 if summary.verdict in UNJUDGED else example.features.shaft_millirpm
        self._summaries.append(summary)
        self._records.append(
            {
                "file": name,
                "time": taken and taken.isoformat(),
                "verdict": summary.verdict,
                "confidence": round(summary.confidence, 4),
                "reason": summary.reason.text or None,
                "evidence": evidence(window, self._model.view.sample_rate_hz, machine, example.decision).text,
                "measured_rpm": shaft_millirpm / 1000 or None,
                "baseline_used": diagnosis.compared,
                "levels": levels.by_name() | {"zone": zone(levels, self._machine_class)},
                "windows": [
                    {
                        "start_s": round(judged.start_s, 3),
                        "verdict": judged.decision.verdict,
                        "confidence": round(judged.decision.confidence, 4),
                        "reason": judged.decision.reason.text or None,
                        "alarm": judged.decision.alarm,
                    }
                    for judged in diagnosis.windows
                ],
            }
        )

    def result(self) -> tuple[Summary, datetime | None, Record]:
        """The verdict, when a folder's fault began, and the JSON.

        A folder's is that of the latest snapshot with its verdict, then every snapshot's in brief.
        """
        if not self._records[0]["time"]:
            return self._summaries[0], None, self._records[0]
        trend = trend_of(self._summaries, self._model.info.labels)
        began = None if trend.onset is None else self._records[trend.onset]["time"]
        return (
            self._summaries[trend.latest],
            began and datetime.fromisoformat(began),
            self._records[trend.latest]
            | {
                "fault_began": began,
                "snapshots": [
                    {key: record[key] for key in record if key != "windows"} for record in self._records
                ],
            },
        )


def lines_of(result: Mapping[str, Any]) -> Iterator[str]:
    why = result["reason"] or f"{result['confidence']:.0%} confidence"
    facts = {
        "verdict": f"{result['verdict']} ({why})",
        "evidence": result["evidence"] != result["reason"] and result["evidence"],
        "levels": _levels_text(result["levels"]),
        "shaft": result["measured_rpm"] and f"{result['measured_rpm']:.0f} rpm, measured",
        "began": _onset_text(result),
    }
    yield from (printable(f"{name:<9} {text}") for name, text in facts.items() if text)

    noun = "snapshots" if "snapshots" in result else "windows"
    stretches = [list(group) for _, group in groupby(result[noun], lambda item: item["verdict"])]
    yield f"{noun:<9} {len(result[noun])}"
    for first, *rest in stretches[:_LISTED_STRETCHES] if len(stretches) > 1 else ():
        start = first.get("time") or f"{first['start_s']:.1f} s"
        yield f"  from {start}: {1 + len(rest)} {first['verdict']}"
    if len(stretches) > _LISTED_STRETCHES:
        yield f"  and {len(stretches) - _LISTED_STRETCHES} more changes: --json lists them all"


def _onset_text(result: Mapping[str, Any]) -> str | None:
    began: str | None = result.get("fault_began")
    if began and began == result["snapshots"][0]["time"]:
        return f"{began} or earlier: the first snapshot shows it"
    return began


def _levels_text(levels: Mapping[str, Any]) -> str:
    shape = f"crest factor {levels['crest_factor']:.1f}, kurtosis {levels['kurtosis']:.1f}"
    if levels["velocity_rms_mm_s"] is None:
        return f"{shape}; the rest need a known unit"
    in_zone = f" (zone {levels['zone']})" if levels["zone"] else ""
    return (
        f"{levels['velocity_rms_mm_s']:.3g} mm/s rms{in_zone}, {levels['acceleration_rms_g']:.3g} g rms, "
        f"{levels['acceleration_peak_g']:.3g} g peak, {shape}"
    )
