"""Schedules loads, and allocates registers by linear scan. It never spills: a kernel does that itself."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from tinybearing_compiler.backends.thumb2.assembler.instructions import (
    STACK,
    Loop,
    VirtualInstruction,
    VirtualRegister,
)

LOW_REGISTERS = tuple(f"r{number}" for number in range(8))
REGISTERS = (*LOW_REGISTERS, "r8", "r9", "r10", "r11", "r12", "lr")
# Every generated function takes three pointers, in r0 to r2.
ARGUMENT_COUNT = 3


class OutOfRegistersError(Exception):
    """More values are live at once than there are registers, so this candidate cannot be used."""


def group_loads(
    instructions: Sequence[VirtualInstruction], loops: Sequence[Loop]
) -> list[VirtualInstruction]:
    """Hoists each load up to the load before it, where a register is free for that long.

    A load takes two cycles, but only one right after another load.
    """
    changes = [0] * (len(instructions) + 2)
    for first, last in _lifetimes(instructions, loops).values():
        changes[first + 1] += 1
        changes[max(last, first + 1) + 1] -= 1  # a result that nothing reads still takes a register
    live_before = list(accumulate(changes))
    if max(live_before) > len(REGISTERS):
        raise OutOfRegistersError

    placed: list[VirtualInstruction] = []
    overtaken: list[VirtualInstruction] = []
    most_live = 0
    for instruction, live in zip(instructions, live_before, strict=False):
        most_live = max(most_live, live)
        follows_load = bool(placed) and placed[-1].is_load
        if (
            instruction.is_load
            and follows_load
            and most_live < len(REGISTERS)
            and _may_overtake(instruction, overtaken)
        ):
            placed.append(instruction)
            most_live += 1
        elif instruction.is_load or instruction.is_fence:
            placed += [*overtaken, instruction]
            overtaken, most_live = [], 0
        else:
            overtaken.append(instruction)
    return placed + overtaken


def assign_registers(instructions: Sequence[VirtualInstruction], loops: Sequence[Loop]) -> None:
    holders: dict[str, int] = {}
    lifetimes = sorted(_lifetimes(instructions, loops).items(), key=lambda item: item[1][0])
    for value, (first, last) in lifetimes:
        if not value.register:
            order = REGISTERS if value.wants_low else REGISTERS[::-1]
            value.register = next((name for name in order if holders.get(name, -1) <= first), "")
            if not value.register:
                raise OutOfRegistersError
        holders[value.register] = last
    _favour_low_registers(instructions, [value for value, _ in lifetimes])


def _favour_low_registers(
    instructions: Sequence[VirtualInstruction], values: Sequence[VirtualRegister]
) -> None:
    """Renames the registers so that those most used by word loads and stores get the short encodings."""
    uses = Counter(
        value.register
        for instruction in instructions
        if instruction.mnemonic in ("ldr", "str")
        for value in instruction.values
    )
    free = REGISTERS[ARGUMENT_COUNT:]
    held = {value.register for value in values}
    names = dict(zip(sorted(free, key=lambda name: (-uses[name], name not in held)), free, strict=True))
    for value in values:
        value.register = names.get(value.register, value.register)


def _may_overtake(load: VirtualInstruction, instructions: Sequence[VirtualInstruction]) -> bool:
    address = load.operands[0]
    return not any(
        instruction.destination in load.values
        or instruction.destination is STACK
        or address in instruction.operands
        for instruction in instructions
    )


def _lifetimes(
    instructions: Sequence[VirtualInstruction], loops: Sequence[Loop]
) -> dict[VirtualRegister, tuple[int, int]]:
    """The first and last instruction that need each value. An argument's starts at -1."""
    spans: dict[VirtualRegister, tuple[int, int]] = {}
    positions = {}
    for index, instruction in enumerate(instructions):
        positions[instruction] = index
        for value in instruction.values:
            spans[value] = (spans[value][0] if value in spans else -1 if value.register else index, index)
    for loop in loops:
        start, end = positions[loop.start], positions[loop.end]
        for value, (first, last) in spans.items():
            if first < start <= last < end:
                spans[value] = (first, end)
    return spans
