"""Groups loads together, and gives each value a register. Nothing is ever spilled."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from tinybearing_compiler.backends.tuned.assembler.line import STACK, Line, Loop, Value

LOW_REGISTERS = tuple(f"r{number}" for number in range(8))
REGISTERS = (*LOW_REGISTERS, "r8", "r9", "r10", "r11", "r12", "lr")
ARGUMENT_COUNT = 3


class OutOfRegistersError(Exception):
    """More values are alive at once than there are registers, so this blocking cannot be used."""


def group_loads(lines: Sequence[Line], loops: Sequence[Loop]) -> list[Line]:
    """Moves each load up behind the load before it, where a register is free that long.

    A load takes two cycles, but only one right after another load.
    """
    changes = [0] * (len(lines) + 2)
    for first, last in _lifetimes(lines, loops).values():
        changes[first + 1] += 1
        changes[max(last, first + 1) + 1] -= 1  # a result that nothing reads still takes a register
    alive_before = list(accumulate(changes))
    if max(alive_before) > len(REGISTERS):
        raise OutOfRegistersError

    settled: list[Line] = []
    passed: list[Line] = []
    most_alive = 0
    for line, alive in zip(lines, alive_before, strict=False):
        most_alive = max(most_alive, alive)
        follows_load = bool(settled) and settled[-1].is_load
        if line.is_load and follows_load and most_alive < len(REGISTERS) and _may_pass(line, passed):
            settled.append(line)
            most_alive += 1
        elif line.is_load or line.is_fence:
            settled += [*passed, line]
            passed, most_alive = [], 0
        else:
            passed.append(line)
    return settled + passed


def assign_registers(lines: Sequence[Line], loops: Sequence[Loop]) -> None:
    holders: dict[str, int] = {}
    lifetimes = sorted(_lifetimes(lines, loops).items(), key=lambda item: item[1][0])
    for value, (first, last) in lifetimes:
        if not value.register:
            order = REGISTERS if value.wants_low else REGISTERS[::-1]
            value.register = next((name for name in order if holders.get(name, -1) <= first), "")
            if not value.register:
                raise OutOfRegistersError
        holders[value.register] = last
    _favour_low_registers(lines, [value for value, _ in lifetimes])


def _favour_low_registers(lines: Sequence[Line], values: Sequence[Value]) -> None:
    """Renames the registers so that those most used by word loads and stores get the short encodings."""
    uses = Counter(
        value.register for line in lines if line.mnemonic in ("ldr", "str") for value in line.values
    )
    free = REGISTERS[ARGUMENT_COUNT:]
    held = {value.register for value in values}
    names = dict(zip(sorted(free, key=lambda name: (-uses[name], name not in held)), free, strict=True))
    for value in values:
        value.register = names.get(value.register, value.register)


def _may_pass(load: Line, lines: Sequence[Line]) -> bool:
    address = load.operands[0]
    return not any(
        line.target in load.values or line.target is STACK or address in line.operands for line in lines
    )


def _lifetimes(lines: Sequence[Line], loops: Sequence[Loop]) -> dict[Value, tuple[int, int]]:
    """The first and last line that need each value. An argument, whose register is given, starts at -1."""
    spans: dict[Value, tuple[int, int]] = {}
    places = {}
    for index, line in enumerate(lines):
        places[line] = index
        for value in line.values:
            spans[value] = (spans[value][0] if value in spans else -1 if value.register else index, index)
    for loop in loops:
        start, end = places[loop.start], places[loop.end]
        for value, (first, last) in spans.items():
            if first < start <= last < end:
                spans[value] = (first, end)
    return spans
