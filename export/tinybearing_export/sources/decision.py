"""The constants of the decision and the levels, and the model's rules, as C."""

from enum import IntEnum, IntFlag

import numpy as np

from tinybearing import levels
from tinybearing.decision import DECISION_BYTES, STATE_BYTES, STATE_VERSION, Reason, Status, constants
from tinybearing.decision.lines import Lines
from tinybearing.decision.odds import HALVING_Q15
from tinybearing.decision.profile import BAND_EDGES_Q16
from tinybearing.decision.rules import Rules, is_fault, rules_for
from tinybearing.decision.verdict import VERDICT_CODES, verdict_code
from tinybearing.machine import MachineClass
from tinybearing.model import Model
from tinybearing.recordings.defects import CLIPPED_SHARE
from tinybearing.window import WindowFlags
from tinybearing_compiler import c_text
from tinybearing_export.sources.structs import struct

HEADER = "tb_decision_constants.h"

_ENUMS: dict[str, type[IntEnum] | type[IntFlag]] = {
    "WINDOW": WindowFlags,
    "REASON": Reason,
    "STATUS": Status,
    "LINES": Lines,
    "MACHINE_CLASS": MachineClass,
}
_TABLES = {
    "tb_halving_q15": np.array(HALVING_Q15, np.uint16),
    "tb_band_edges_q16": BAND_EDGES_Q16,
    "tb_zone_limits_um_s": np.array(list(levels.ZONE_LIMITS_UM_S.values()), np.uint16),
}


def files(model: Model) -> dict[str, str]:
    rules = f"const tb_rules_t tb_rules = {rules_initializer(rules_for(model))};"
    return constant_files() | {"tb_rules.c": c_text.source("decision/rules.h", rules)}


def constant_files() -> dict[str, str]:
    """What is the same for every model."""
    names = {
        "tb_reason_texts": [reason.text for reason in Reason],
        "tb_verdict_names": list(VERDICT_CODES),
    }
    header = c_text.header(
        HEADER,
        "#include <assert.h>\n",
        *(c_text.define(f"TB_{name}", value) for name, value in _defines().items()),
        struct(levels.Levels, packed=False),
        "",
        *(c_text.declaration(name, table) for name, table in _TABLES.items()),
        *(f"extern const char *const {name}[{len(texts)}];" for name, texts in names.items()),
    )
    source = c_text.source(
        HEADER,
        *(c_text.array(name, table) for name, table in _TABLES.items()),
        *(c_text.string_array(name, texts) for name, texts in names.items()),
    )
    return {HEADER: header, "tb_decision_constants.c": source}


def rules_initializer(rules: Rules) -> str:
    labels = rules.labels
    fields = {
        "logit_step_q8": rules.logit_step_q8,
        "clear_margin": rules.clear_margin,
        "min_samples": rules.min_samples,
        "learning_windows": rules.learning_windows,
        "fault_labels": sum(is_fault(label, labels) << index for index, label in enumerate(labels)),
        "verdicts": "{" + ", ".join(str(verdict_code(label, labels)) for label in labels) + "}",
        "fault_lines": "{"
        + (", ".join(f"{{{line.label}, {line.channel}}}" for line in rules.fault_lines) or "{0}")
        + "}",
        "fault_line_count": len(rules.fault_lines),
        "slips": rules.feature_shape[1],
        "channels": rules.feature_shape[2],
        "label_count": len(labels),
        "healthy": constants.NO_LABEL if rules.healthy is None else rules.healthy,
        "span": rules.span,
        "needs_machine": int(rules.needs_machine),
    }
    return "{\n" + "".join(f"    .{name} = {value},\n" for name, value in fields.items()) + "}"


def _defines() -> dict[str, int]:
    defines = {"STATE_VERSION": STATE_VERSION, "STATE_BYTES": STATE_BYTES, "DECISION_BYTES": DECISION_BYTES}
    defines["CLIPPED_ONE_IN"] = round(1 / CLIPPED_SHARE)
    for module in (constants, levels):
        public = {name: value for name, value in vars(module).items() if name[0].isupper()}
        defines |= {name: value for name, value in public.items() if isinstance(value, int)}
    for prefix, members in _ENUMS.items():
        defines |= {f"{prefix}_{name}": member.value for name, member in members.__members__.items()}
    return defines | {
        f"VERDICT_{name.upper().replace('-', '_')}": code for name, code in VERDICT_CODES.items()
    }
