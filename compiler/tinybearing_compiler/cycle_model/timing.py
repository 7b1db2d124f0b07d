"""What instructions cost with no wait states, by section 3.3 of the Cortex-M4 Technical Reference Manual."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

# The manual gives 1 to 3 cycles to refill the pipeline after a taken branch, and 2 to 12 for a division.
# These are the middle of each range.
BRANCH_REFILL_CYCLES = 2
_DIVISION_CYCLES = 7

_CONDITION = "(?:eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"
_REGISTER = re.compile(r"\b(?:[rsd]\d+|sb|sl|fp|ip|sp|lr|pc)\b")
_KINDS = {
    "load": "ldr(?:b|h|sb|sh|ex[bh]?)?",
    "store": "str(?:b|h|ex[bh]?)?",
    "pair": "ldrd|strd",
    "multiple": "v?push|v?pop|v?(?:ldm|stm)(?:ia|db)?",
    "float_transfer": "vldr|vstr",
    "float_divide": "vdiv|vsqrt",
    "float_accumulate": "vn?ml[as]|vfn?m[as]",
    "float_arithmetic": "vadd|vsub|vn?mul|vcvt[rbt]?",
    "float_move": "vmov",
    "divide": "[su]div",
    "table_branch": "tb[bh]",
    "if_then": "it[te]*",
}
_FIXED_CYCLES = {
    "pair": 3,
    "float_divide": 14,
    "float_accumulate": 3,
    "divide": _DIVISION_CYCLES,
    "table_branch": 2,
}


@dataclass(frozen=True)
class Instruction:
    """One instruction as an assembler writes it, such as `ldr` and `r0, [r1, #4]`."""

    mnemonic: str
    operands: str
    size_bytes: int = 4

    @property
    def kind(self) -> str:
        return _kind(self.mnemonic)

    @property
    def registers(self) -> list[str]:
        return _REGISTER.findall(self.operands)

    @property
    def address_registers(self) -> list[str]:
        return _REGISTER.findall(self.operands.partition("[")[2])


def straight_line_cycles(instructions: Iterable[Instruction]) -> list[int]:
    """The cycles of each instruction of a run with no taken branch."""
    cycles = []
    previous = Instruction("nop", "")
    for instruction in instructions:
        cycles.append(_cycles(instruction, previous) + _waits_for_float(instruction, previous))
        previous = instruction
    return cycles


@lru_cache
def _kind(mnemonic: str) -> str:
    stem = mnemonic.partition(".")[0]
    return next(
        (kind for kind, names in _KINDS.items() if re.fullmatch(f"(?:{names}){_CONDITION}", stem)), ""
    )


def _cycles(instruction: Instruction, previous: Instruction) -> int:
    match instruction.kind:
        case "load":
            return 1 if _overlaps_load(instruction, previous) else 2
        case "store":
            indexed = len(instruction.address_registers) > 1
            return 2 if indexed and not _overlaps_load(instruction, previous) else 1
        case "multiple":
            listed = _REGISTER.findall(instruction.operands.partition("{")[2])
            return 1 + sum(_words(register) for register in listed)
        case "float_transfer":
            return _words(instruction.registers[0]) + (previous.kind != "float_transfer")
        case "float_move":
            return 2 if len(instruction.registers) > 2 else 1
        case "if_then":
            return 0 if previous.size_bytes == 2 else 1
    return _FIXED_CYCLES.get(instruction.kind, 1)


def _words(register: str) -> int:
    return 2 if register.startswith("d") else 1


def _overlaps_load(access: Instruction, previous: Instruction) -> bool:
    """An access hides its address phase behind a load, unless that load writes back or yields the address."""
    if previous.kind != "load" or not previous.operands.endswith("]"):
        return False
    return previous.registers[0] not in access.address_registers


def _waits_for_float(instruction: Instruction, previous: Instruction) -> bool:
    """Floating-point arithmetic takes a cycle more when the next instruction reads its result."""
    if previous.kind not in ("float_arithmetic", "float_accumulate", "float_divide"):
        return False
    is_store = instruction.mnemonic.startswith("vstr")
    return previous.registers[0] in instruction.registers[0 if is_store else 1 :]
