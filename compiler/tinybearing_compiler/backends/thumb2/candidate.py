"""A candidate is one way to compile a kernel: calls of generated functions, with a forecast of their cost."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinybearing_compiler import c_text
from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES
from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction
from tinybearing_compiler.backends.thumb2.assembler.register_allocation import OutOfRegistersError
from tinybearing_compiler.backends.thumb2.kernel_spec import Constraints, KernelSpec
from tinybearing_compiler.graph import Layer
from tinybearing_compiler.schedule import Kernel

# Estimates of what the C compiler spends on one call and its three arguments, and on the C function around a
# kernel's calls.
_CALL_BYTES, _CALL_CYCLES, _WRAPPER_BYTES = 24, 12, 32

_Option = TypeVar("_Option")
_Built = TypeVar("_Built")


@dataclass(frozen=True)
class Call:
    """The arguments are C pointers: what the function reads, what it writes, and a third for either."""

    function: AssemblyFunction
    source: str
    destination: str
    other: str = "0"


@dataclass(frozen=True, eq=False)
class Candidate:
    """`constants` are the arrays that the calls' arguments name. The other fields are those of Kernel."""

    calls: Sequence[Call]
    scratch_bytes: int = 0
    lead_bytes: int | None = None
    lead_is_exact: bool = True
    constants: Mapping[str, NDArray[Any]] = field(default_factory=dict)

    @cached_property
    def functions(self) -> list[AssemblyFunction]:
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
        return code_bytes + table_bytes + _CALL_BYTES * len(self.calls) + _WRAPPER_BYTES

    @property
    def ram_bytes(self) -> int:
        """Scratch and stack, without the tensors."""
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


Generate = Callable[[KernelSpec, Constraints], Iterable[Candidate]]


@dataclass(frozen=True)
class KernelGenerator:
    """One that `applies_table` stores every result through an OutputWriter, so tables can fuse into it."""

    generate: Generate
    applies_table: bool


# Importing a module of `kernels` adds its generators.
KERNEL_GENERATORS: dict[type[Layer], KernelGenerator] = {}


def kernel_for(*kinds: type[Layer], applies_table: bool = True) -> Callable[[Generate], Generate]:
    """Declares the function that gives the candidates for layers of these kinds."""

    def declare(generate: Generate) -> Generate:
        KERNEL_GENERATORS.update(dict.fromkeys(kinds, KernelGenerator(generate, applies_table)))
        return generate

    return declare


def feasible(options: Iterable[_Option], build: Callable[[_Option], _Built]) -> Iterator[_Built]:
    """What `build` gives for each distinct option, leaving out those that run out of registers."""
    for option in dict.fromkeys(options):
        with suppress(OutOfRegistersError):
            yield build(option)


def pointer_plus(pointer: str, offset_bytes: int) -> str:
    """The C expression for a pointer plus some bytes."""
    if offset_bytes == 0:
        return pointer
    return f"{'(int8_t *)' * (pointer == 'scratch')}{pointer} + {offset_bytes}"


def lead_bytes(read_starts: ArrayLike, write_ends: ArrayLike, multiple: int = WORD_BYTES) -> int:
    """How far before its input an output must start, so that no write destroys what is yet to be read.

    The kernel works in blocks, each of which reads from its entry of `read_starts` onwards, and then writes
    up to its entry of `write_ends`.
    """
    still_needed = np.minimum.accumulate(np.ravel(read_starts)[::-1])[::-1]
    lead = int(np.max(np.ravel(write_ends)[:-1] - still_needed[1:], initial=0))
    return lead + -lead % multiple
