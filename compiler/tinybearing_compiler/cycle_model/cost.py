"""What a piece of compiled code costs, and how its cycles are counted from a trace."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import capstone
import numpy as np

from tinybearing_compiler.cycle_model import flash_model
from tinybearing_compiler.cycle_model.timing import BRANCH_REFILL_CYCLES, Instruction, straight_line_cycles

_DISASSEMBLER = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)

# A basic block in a trace is one integer: its address times this, plus its size in bytes.
BLOCK_ADDRESS_STEP = 1 << 16


@dataclass(frozen=True)
class Timing:
    """`cycles` includes the `wait_cycles` lost to flash."""

    instructions: int = 0
    cycles: int = 0
    wait_cycles: int = 0

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(
            self.instructions + other.instructions,
            self.cycles + other.cycles,
            self.wait_cycles + other.wait_cycles,
        )


@dataclass(frozen=True)
class Cost:
    """One call of a program. RAM counts its variables, its buffers and the stack that it used."""

    cycles: int
    instructions: int
    flash_bytes: int
    ram_bytes: int


def price(
    blocks: Sequence[int],
    flash_reads: Sequence[int],
    read_code: Callable[[int, int], bytes],
    flash_wait_states: int,
) -> Timing:
    """The time that the executed basic `blocks` and their reads of flash take, starting with empty caches."""
    trace = np.asarray(blocks, dtype=np.int64)
    starts, sizes = np.divmod(trace, BLOCK_ADDRESS_STEP)
    cycles = BRANCH_REFILL_CYCLES * int(np.count_nonzero((starts + sizes)[:-1] != starts[1:]))
    instructions = 0
    visits: dict[int, flash_model.LineVisits] = {}
    for block, repeats in Counter(blocks).items():
        address, size_bytes = divmod(block, BLOCK_ADDRESS_STEP)
        listing = list(_DISASSEMBLER.disasm_lite(read_code(address, size_bytes), address))
        each = straight_line_cycles(Instruction(name, operands, size) for _, size, name, operands in listing)
        instructions += repeats * len(listing)
        cycles += repeats * sum(each)
        last_bytes = (start + size - 1 for start, size, _, _ in listing)
        visits[block] = [
            (byte // flash_model.LINE_BYTES, n) for byte, n in zip(last_bytes, each, strict=True)
        ]
    waits = flash_model.fetch_stalls(blocks, visits, flash_wait_states) + flash_model.data_stalls(
        flash_reads, flash_wait_states
    )
    return Timing(instructions, cycles + waits, waits)
