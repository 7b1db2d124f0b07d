"""A network's stand-alone sources: one header, one call, and an arena that the caller owns."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tinybearing_compiler import c_text
from tinybearing_compiler.backends.memory_plan import MemoryPlan
from tinybearing_compiler.backends.step import Schedule, Step, Work
from tinybearing_compiler.graph import Graph

HEADER = "tb_network.h"
RUN_FUNCTION = "tb_network_run"


@dataclass(frozen=True, eq=False)
class Network:
    graph: Graph
    engine: str
    schedule: Schedule
    steps: Sequence[Step]
    plan: MemoryPlan

    @property
    def arena_bytes(self) -> int:
        return self.plan.arena_bytes

    @property
    def input_offset(self) -> int:
        return self.plan.offsets[self.schedule.input]

    @property
    def output_offset(self) -> int:
        return self.plan.offsets[self.schedule.output]

    @cached_property
    def files(self) -> dict[str, str]:
        """The text of each file, by name."""
        files = {HEADER: self._header(), "tb_network.c": self._source()}
        blocks = [f"{_title(s.work)}\n{s.kernel.assembly}" for s in self.steps if s.kernel.assembly]
        if blocks:
            files["tb_network_kernels.S"] = (
                "\n\n".join([f"{c_text.BANNER}\n.syntax unified\n.thumb", *blocks]) + "\n"
            )
        return files

    def _header(self) -> str:
        lines = [c_text.define("TB_NETWORK_ARENA_BYTES", self.arena_bytes)]
        ends = (
            ("INPUT", self.graph.input, self.input_offset),
            ("OUTPUT", self.graph.output, self.output_offset),
        )
        for role, tensor, offset in ends:
            numbers = {
                "OFFSET": offset,
                "BYTES": tensor.size,
                "SCALE": tensor.scale,
                "ZERO_POINT": tensor.zero_point,
            }
            lines += [
                "",
                c_text.comment(
                    f"{role.capitalize()} {_shape_text(tensor.shape)}: real = (q - zero point) x scale"
                ),
            ]
            lines += [c_text.define(f"TB_NETWORK_{role}_{name}", number) for name, number in numbers.items()]
        return c_text.header(
            HEADER,
            *lines,
            "",
            "/* Align the arena to 4 bytes. Write the input at its offset before each call, which",
            " * overwrites it, and read the output at its offset afterwards. */",
            '#ifdef __cplusplus\nextern "C"\n#endif',
            f"void {RUN_FUNCTION}(int8_t *arena);",
        )

    def _source(self) -> str:
        shared = dict.fromkeys(part for step in self.steps for part in step.kernel.shared)
        functions = [
            self._function(step, at) for step, at in zip(self.steps, self.plan.scratch_offsets, strict=True)
        ]
        calls = "\n".join(f"{step.work.name}(arena);" for step in self.steps) or "(void)arena;"
        return c_text.source(
            HEADER, *shared, *functions, f"void {RUN_FUNCTION}(int8_t *arena) {_block(calls)}"
        )

    def _function(self, step: Step, scratch_offset: int) -> str:
        work, kernel, offsets = step.work, step.kernel, self.plan.offsets
        pointers = {
            f"input{index}": ("const int8_t", offsets[buffer]) for index, buffer in enumerate(work.inputs)
        }
        pointers |= {"output": ("int8_t", offsets[work.output]), "scratch": ("void", scratch_offset)}
        lines = [
            f"{kind} *{name} = arena + {offset};"
            for name, (kind, offset) in pointers.items()
            if re.search(rf"\b{name}\b", kernel.statements)
        ]
        # A step that stays a function of its own shows by name in a profiler.
        signature = f"__attribute__((noinline)) void {work.name}(int8_t *arena)"
        body = _block("\n".join([*lines, kernel.statements]))
        return "\n".join(filter(None, [_title(work), kernel.definitions, f"{signature} {body}"]))


def describe(work: Work) -> str:
    """Such as `Conv+HardSwish 64x64x1 to 32x32x8`."""
    first, last = work.layers[0], work.layers[-1]
    kinds = "+".join(layer.kind for layer in work.layers)
    return f"{kinds} {_shape_text(first.input.shape)} to {_shape_text(last.output.shape)}"


def _title(work: Work) -> str:
    return c_text.comment(f"{describe(work)}: {work.layers[0].name}")


def _shape_text(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape[1:] if len(shape) > 1 and shape[0] == 1 else shape)) or "1"


def _block(statements: str) -> str:
    return "{\n" + textwrap.indent(statements, "    ") + "\n}"
