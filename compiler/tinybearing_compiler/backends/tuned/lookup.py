"""Applies a job's table, which holds its folded one-input layers and any clamp narrower than an int8's."""

from collections.abc import Sequence

from tinybearing_compiler.backends.tuned.assembler.line import Address, Value
from tinybearing_compiler.backends.tuned.assembler.routine import WORD_BYTES, Pointer, Routine
from tinybearing_compiler.backends.tuned.assembler.sweep import Axis, sweep
from tinybearing_compiler.backends.tuned.job import Job, Limits
from tinybearing_compiler.graph.tensor import INT8_MIN

# The table is twice the size of the flash's data cache. From this many lookups on, a copy in RAM pays.
_LOOKUPS_WORTH_A_COPY = 96


class OutputWriter:
    """Make it at the top of a routine that will write `count` outputs."""

    def __init__(self, routine: Routine, job: Job, limits: Limits, count: int) -> None:
        self._routine, self._table, self._symbol = routine, job.table, f"{job.name}_lookup"
        self._copy_offset = None
        if self._table is not None and limits.loop_bytes and count >= _LOOKUPS_WORTH_A_COPY:
            self._copy_offset = routine.reserve(self._table.size)
            source, copy = routine.table(self._symbol, self._table), routine.on_stack(self._copy_offset)
            words = Axis(self._table.size // WORD_BYTES, {source: WORD_BYTES, copy: WORD_BYTES})
            sweep(routine, [words], lambda: routine.store("str", routine.load("ldr", source), copy), 8)
            routine.expect_streaming(self._table.size, 1)

    def write(self, values: Sequence[Value], output: Pointer, offsets: Sequence[int]) -> None:
        """Stores signed bytes. `output` may be parked."""
        routine = self._routine
        if self._table is not None:
            if self._copy_offset is None:
                middle = routine.table(self._symbol, self._table, -INT8_MIN).base
            else:
                middle = routine.on_stack(self._copy_offset - INT8_MIN).base
            assert isinstance(middle, Value)
            values = [routine.read("ldrb", Address(middle, value)) for value in values]
        if isinstance(output.base, Address):
            output = routine.fetch(output)
        for value, offset in sorted(zip(values, offsets, strict=True), key=lambda pair: pair[1]):
            routine.store("strb", value, output, offset)
