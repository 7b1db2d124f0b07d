"""The constants of the decision and the levels, and the model's rules, as C."""

from enum import IntEnum, IntFlag

import numpy as np

from tinybearing import levels
from tinybearing.decision import STATE_VERSION, Decision, Reason, Severity, Status, thresholds
from tinybearing.decision.baseline import Baseline, Change, SpeedRange
from tinybearing.decision.grading import HALVING_Q15, Alarm, Recent, State
from tinybearing.decision.measuring import BAND_EDGES_Q16, MAINS_MHZ, Observation, Profile
from tinybearing.decision.screening import VERDICTS
from tinybearing.decision.thresholds import Rules, rules_for
from tinybearing.decision.verdict import PROBABILITY_ONE, VERDICT_CODES
from tinybearing.machine import MachineClass
from tinybearing.model import Model
from tinybearing.recordings.defects import CLIPPED_SHARE
from tinybearing.window import WindowFlags
from tinybearing_compiler import c_text
from tinybearing_export.sources.structs import initializer, signs_files, struct

HEADER = "tb_decision_constants.h"

_ENUMS: dict[str, type[IntEnum] | type[IntFlag]] = {
    "WINDOW": WindowFlags,
    "REASON": Reason,
    "STATUS": Status,
    "SEVERITY": Severity,
    "MACHINE_CLASS": MachineClass,
}
# Each after those that it holds.
_STRUCTS = (
    levels.Levels,
    Rules,
    Profile,
    Observation,
    SpeedRange,
    Baseline,
    Change,
    Recent,
    Alarm,
    State,
    Decision,
)
_TABLES: dict[str, np.ndarray] = {
    "tb_halving_q15": np.array(HALVING_Q15, np.uint16),
    "tb_band_edges_q16": BAND_EDGES_Q16,
    "tb_mains_mhz": np.array(MAINS_MHZ, np.uint16),
    "tb_screened_verdicts": np.array([VERDICT_CODES[VERDICTS[reason]] for reason in Reason], np.uint8),
    "tb_zone_limits_um_s": np.array(list(levels.ZONE_LIMITS_UM_S.values()), np.uint16),
}


def files(model: Model) -> dict[str, str]:
    rules = f"const tb_rules_t tb_rules = {initializer(rules_for(model))};"
    return constant_files() | {"tb_rules.c": c_text.source("decision/decision.h", rules)}


def constant_files() -> dict[str, str]:
    """What is the same for every model."""
    names = {
        "tb_reason_texts": [reason.text for reason in Reason],
        "tb_severity_names": [severity.text for severity in Severity],
        "tb_verdict_names": list(VERDICT_CODES),
    }
    header = c_text.header(
        HEADER,
        '#include "tb_signs.h"\n',
        *(c_text.define(f"TB_{name}", value) for name, value in _defines().items()),
        *(struct(record, packed=False) for record in _STRUCTS),
        "",
        *(c_text.declaration(name, table) for name, table in _TABLES.items()),
        *(f"extern const char *const {name}[{len(texts)}];" for name, texts in names.items()),
    )
    source = c_text.source(
        HEADER,
        *(c_text.array(name, table) for name, table in _TABLES.items()),
        *(c_text.string_array(name, texts) for name, texts in names.items()),
    )
    return signs_files() | {HEADER: header, "tb_decision_constants.c": source}


def _defines() -> dict[str, int]:
    defines = {"STATE_VERSION": STATE_VERSION, "PROBABILITY_ONE": PROBABILITY_ONE}
    defines["CLIPPED_ONE_IN"] = round(1 / CLIPPED_SHARE)
    for module in (thresholds, levels):
        public = {name: value for name, value in vars(module).items() if name[0].isupper()}
        defines |= {name: value for name, value in public.items() if isinstance(value, int)}
    for prefix, members in _ENUMS.items():
        defines |= {f"{prefix}_{name}": member.value for name, member in members.__members__.items()}
    return defines | {
        f"VERDICT_{name.upper().replace('-', '_')}": code for name, code in VERDICT_CODES.items()
    }
