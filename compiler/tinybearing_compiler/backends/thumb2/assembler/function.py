"""A finished function: its text, and the forecast of its cost by which candidates are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tinybearing_compiler.backends.thumb2.assembler.instructions import (
    STACK,
    Address,
    Loop,
    VirtualInstruction,
)
from tinybearing_compiler.backends.thumb2.assembler.register_allocation import LOW_REGISTERS
from tinybearing_compiler.cycle_model import flash_model
from tinybearing_compiler.cycle_model.timing import BRANCH_REFILL_CYCLES, Instruction, straight_line_cycles

# The largest loop that the instruction cache holds. One that starts within a line takes a line more.
CACHED_CODE_BYTES = (flash_model.INSTRUCTION_CACHE_LINES - 1) * flash_model.LINE_BYTES
# A line of flash holds four 32-bit instructions, so the prefetcher has at least this long to read the next.
_CYCLES_PER_LINE = flash_model.LINE_BYTES // 4
# The adjustments of the stack pointer that have a 16-bit encoding.
_SHORT_STACK_MOVES = range(512)
_ACCESS_BYTES = {"ldr": 4, "str": 4, "ldrh": 2, "strh": 2, "ldrb": 1, "strb": 1}


@dataclass(frozen=True, eq=False)
class AssemblyFunction:
    """`tables` holds the constant arrays that it reads, by symbol. `code_bytes` is an upper estimate."""

    name: str
    assembly: str
    tables: Mapping[str, NDArray[Any]]
    code_bytes: int
    stack_bytes: int
    cycles: float


def render(name: str, instructions: Sequence[VirtualInstruction]) -> str:
    body = [
        instruction.mnemonic
        if instruction.mnemonic.endswith(":")
        else f"    {instruction.mnemonic} {instruction.operand_text}"
        for instruction in instructions
    ]
    opening = [f'.section .text.{name}, "ax", %progbits', f".global {name}", f".type {name}, %function"]
    return "\n".join([*opening, ".balign 4", f"{name}:", *body, f".size {name}, . - {name}"])


def forecast(
    instructions: Sequence[VirtualInstruction], loops: Sequence[Loop], flash_wait_states: int
) -> tuple[float, int]:
    """The cycles, with the stalls of fetching code but not of reading constants; and the bytes of code."""
    stalls_per_byte = (
        flash_model.prefetch_stalls(_CYCLES_PER_LINE, flash_wait_states) / flash_model.LINE_BYTES
    )
    starts, ends = {loop.start for loop in loops}, {loop.end: loop for loop in loops}
    listing = [
        Instruction(instruction.mnemonic, instruction.operand_text, _size_bytes(instruction))
        for instruction in instructions
    ]
    cycles, size_bytes = 0.0, 0
    enclosing = []
    for instruction, assembled, own_cycles in zip(
        instructions, listing, straight_line_cycles(listing), strict=True
    ):
        if instruction in starts:
            enclosing.append((cycles, size_bytes))
            cycles, size_bytes = 0.0, 0
            continue
        cycles += own_cycles
        size_bytes += assembled.size_bytes
        if instruction in ends:
            refetch = size_bytes * stalls_per_byte if size_bytes > CACHED_CODE_BYTES else 0
            repeats = (ends[instruction].iterations - 1) * (cycles + refetch + BRANCH_REFILL_CYCLES)
            cycles_before, bytes_before = enclosing.pop()
            cycles, size_bytes = cycles_before + cycles + repeats, bytes_before + size_bytes
    return cycles + size_bytes * stalls_per_byte, size_bytes


def _size_bytes(instruction: VirtualInstruction) -> int:
    """2 for the 16-bit encodings that are common in kernels, and 4 for everything else."""
    if instruction.mnemonic not in _ACCESS_BYTES:
        is_short_count = instruction.mnemonic == "subs" and instruction.values[0].register in LOW_REGISTERS
        moves_stack = instruction.destination is STACK and instruction.operands[1] in _SHORT_STACK_MOVES
        return 2 if is_short_count or moves_stack else 4
    address, width = instruction.operands[-1], _ACCESS_BYTES[instruction.mnemonic]
    if not isinstance(address, Address) or any(
        value.register not in LOW_REGISTERS for value in instruction.values
    ):
        return 4
    offset = address.offset if isinstance(address.offset, int) else 0
    reach = (1024 if width == 4 else 0) if address.base is STACK else 32 * width
    return 2 if 0 <= offset < reach and offset % width == 0 else 4
