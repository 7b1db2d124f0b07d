"""A finished function: its text, and a forecast of its cost by which blockings are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tinybearing_compiler.backends.tuned.assembler.line import STACK, Address, Line, Loop
from tinybearing_compiler.backends.tuned.assembler.registers import LOW_REGISTERS
from tinybearing_compiler.cycle_model import flash_model
from tinybearing_compiler.cycle_model.timing import BRANCH_REFILL_CYCLES, Instruction, straight_line_cycles

# A loop that is not aligned to a line needs one line more than its size.
CACHED_CODE_BYTES = (flash_model.INSTRUCTION_CACHE_LINES - 1) * flash_model.LINE_BYTES
# The prefetcher hides all but about two of the wait states of a line of code.
_FETCH_CYCLES_PER_BYTE = 2 / flash_model.LINE_BYTES
_SHORT_STACK_MOVES = range(512)
_ACCESS_BYTES = {"ldr": 4, "str": 4, "ldrh": 2, "strh": 2, "ldrb": 1, "strb": 1}


@dataclass(frozen=True, eq=False)
class Function:
    """`tables` holds the constant arrays that it reads, by symbol. `code_bytes` errs on the high side."""

    name: str
    assembly: str
    tables: Mapping[str, NDArray[Any]]
    code_bytes: int
    stack_bytes: int
    cycles: float


def render(name: str, lines: Sequence[Line]) -> str:
    body = [
        line.mnemonic if line.mnemonic.endswith(":") else f"    {line.mnemonic} {line.operand_text}"
        for line in lines
    ]
    opening = [f'.section .text.{name}, "ax", %progbits', f".global {name}", f".type {name}, %function"]
    return "\n".join([*opening, ".balign 4", f"{name}:", *body, f".size {name}, . - {name}"])


def forecast(lines: Sequence[Line], loops: Sequence[Loop]) -> tuple[float, int]:
    """Cycles, with the stalls of fetching code but not constants; and bytes of code."""
    starts, ends = {loop.start for loop in loops}, {loop.end: loop for loop in loops}
    instructions = [Instruction(line.mnemonic, line.operand_text, _size_bytes(line)) for line in lines]
    cycles, size_bytes = 0.0, 0
    enclosing = []
    for line, instruction, each in zip(lines, instructions, straight_line_cycles(instructions), strict=True):
        if line in starts:
            enclosing.append((cycles, size_bytes))
            cycles, size_bytes = 0.0, 0
            continue
        cycles += each
        size_bytes += instruction.size_bytes
        if line in ends:
            refetch = size_bytes * _FETCH_CYCLES_PER_BYTE if size_bytes > CACHED_CODE_BYTES else 0
            repeats = (ends[line].iterations - 1) * (cycles + refetch + BRANCH_REFILL_CYCLES)
            cycles_before, bytes_before = enclosing.pop()
            cycles, size_bytes = cycles_before + cycles + repeats, bytes_before + size_bytes
    return cycles + size_bytes * _FETCH_CYCLES_PER_BYTE, size_bytes


def _size_bytes(line: Line) -> int:
    if line.mnemonic not in _ACCESS_BYTES:
        is_short_count = line.mnemonic == "subs" and line.values[0].register in LOW_REGISTERS
        moves_stack = line.target is STACK and line.operands[1] in _SHORT_STACK_MOVES
        return 2 if is_short_count or moves_stack else 4
    address, width = line.operands[-1], _ACCESS_BYTES[line.mnemonic]
    if not isinstance(address, Address) or any(value.register not in LOW_REGISTERS for value in line.values):
        return 4
    offset = address.offset if isinstance(address.offset, int) else 0
    reach = (1024 if width == 4 else 0) if address.base is STACK else 32 * width
    return 2 if 0 <= offset < reach and offset % width == 0 else 4
