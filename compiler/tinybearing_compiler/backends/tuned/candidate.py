"""One way to compile a job: calls of generated functions, with a forecast of what they cost."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinybearing_compiler import c_text
from tinybearing_compiler.backends.kernel import Kernel
from tinybearing_compiler.backends.tuned.assembler.function import Function
from tinybearing_compiler.backends.tuned.assembler.registers import OutOfRegistersError
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES

# What the C compiler spends on a call and its arguments, and on the function around a step's calls.
_CALL_BYTES, _CALL_CYCLES, _STEP_BYTES = 24, 12, 32

Option = TypeVar("Option")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Call:
    """The arguments are C pointers: what the function reads, what it writes, and a third for either."""

    function: Function
    source: str
    destination: str
    other: str = "0"


@dataclass(frozen=True, eq=False)
class Candidate:
    """`constants` are arrays that the calls' arguments name."""

    calls: Sequence[Call]
    scratch_bytes: int = 0
    lead_bytes: int | None = None
    lead_is_exact: bool = True
    constants: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @cached_property
    def functions(self) -> list[Function]:
        return list(dict.fromkeys(call.function for call in self.calls))

    @cached_property
    def tables(self) -> dict[str, NDArray[Any]]:
        return {symbol: table for each in self.functions for symbol, table in each.tables.items()} | {
            **self.constants
        }

    @cached_property
    def cycles(self) -> float:
        return sum(call.function.cycles + _CALL_CYCLES for call in self.calls)

    @cached_property
    def flash_bytes(self) -> int:
        code_bytes = sum(function.code_bytes for function in self.functions)
        table_bytes = sum(table.nbytes + -table.nbytes % WORD_BYTES for table in self.tables.values())
        return code_bytes + table_bytes + _CALL_BYTES * len(self.calls) + _STEP_BYTES

    @property
    def ram_bytes(self) -> int:
        """Scratch and stack."""
        return self.scratch_bytes + max(function.stack_bytes for function in self.functions)

    def kernel(self) -> Kernel:
        calls = [f"{c.function.name}({c.source}, {c.destination}, {c.other});" for c in self.calls]
        prototypes = [f"void {each.name}(const void *, void *, const void *);" for each in self.functions]
        tables = [c_text.array(name, table, align_bytes=WORD_BYTES) for name, table in self.tables.items()]
        return Kernel(
            statements="\n".join(calls),
            definitions="\n".join(prototypes + tables),
            assembly="\n\n".join(function.assembly for function in self.functions),
            scratch_bytes=self.scratch_bytes,
            lead_bytes=self.lead_bytes,
            lead_is_exact=self.lead_is_exact,
        )


def feasible(options: Iterable[Option], build: Callable[[Option], Result]) -> Iterator[Result]:
    """What `build` gives for each of the options whose values fit in the registers."""
    for option in dict.fromkeys(options):
        with suppress(OutOfRegistersError):
            yield build(option)


def past(pointer: str, offset_bytes: int) -> str:
    """The C for a pointer moved on by some bytes."""
    if offset_bytes == 0:
        return pointer
    return f"{'(int8_t *)' * (pointer == 'scratch')}{pointer} + {offset_bytes}"


def lead_bytes(read_starts: ArrayLike, write_ends: ArrayLike, multiple: int = WORD_BYTES) -> int:
    """How far before its input an output must start, for blocks that each read and then write."""
    still_needed = np.minimum.accumulate(np.ravel(read_starts)[::-1])[::-1]
    lead = int(np.max(np.ravel(write_ends)[:-1] - still_needed[1:], initial=0))
    return lead + -lead % multiple
