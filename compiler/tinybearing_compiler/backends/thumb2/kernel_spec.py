"""What a kernel must compute and under which constraints, and the code that stores its results."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.thumb2.assembler.builder import WORD_BYTES, FunctionBuilder, Pointer
from tinybearing_compiler.backends.thumb2.assembler.instructions import Address, VirtualRegister
from tinybearing_compiler.backends.thumb2.assembler.loop_nest import LoopDimension, loop_nest
from tinybearing_compiler.backends.thumb2.requantization import Accumulation, accumulation_of
from tinybearing_compiler.graph import Layer, Tensor
from tinybearing_compiler.graph.layer import Clamped
from tinybearing_compiler.graph.tensor import EVERY_INT8, INT8_MIN, Int8Array, saturate
from tinybearing_compiler.operators.weighted import Weighted
from tinybearing_compiler.schedule import LayerGroup

# A lookup table is twice the size of the flash's data cache, so lookups in it often wait. It is copied to the
# stack where lookups times wait states reach this: a chosen figure, 96 lookups at five wait states.
_WAIT_CYCLES_WORTH_A_COPY = 96 * 5

# The unroll factor of the loop that makes that copy. A chosen figure.
_COPY_UNROLL = 8


@dataclass(frozen=True)
class Constraints:
    """`unroll_bytes` bounds the code of an unrolled loop. A value of 0 asks for the smallest code and tables.

    `scratch_bytes` is a goal, not a bound: a kernel that can work band by band comes as near to it as it can.
    """

    flash_wait_states: int
    unroll_bytes: int
    scratch_bytes: int = 1 << 30

    def unroll(self, body_bytes: int) -> int:
        """The largest unroll factor for a loop body of about this many bytes."""
        return max(self.unroll_bytes // body_bytes, 1)


@dataclass(frozen=True, eq=False)
class KernelSpec:
    """A group of one layer and the lookup tables fused after it.

    `producer` is a 1x1 convolution that is fused before it, and whose output never exists as a whole.
    """

    group: LayerGroup
    producer: "KernelSpec | None" = None

    @property
    def name(self) -> str:
        return self.group.name

    @property
    def layer(self) -> Any:
        return self.group.layers[0]

    @cached_property
    def table(self) -> Int8Array | None:
        """What remains to do to each int8 result, as `table[result + 128]`, or None if nothing does.

        It combines the fused tables with any clamp that is narrower than the range of an int8.
        """
        layer: Layer = self.layer
        table = EVERY_INT8
        if layer.table is not None:
            table = layer.table
        elif isinstance(layer, Clamped):
            table = saturate(table, *layer.output_range)
        for fused in self.group.layers[1:]:
            table = np.asarray(fused.table)[table.astype(np.intp) - INT8_MIN]
        return None if np.array_equal(table, EVERY_INT8) else table

    @cached_property
    def accumulation(self) -> Accumulation:
        """Only for a layer with weights."""
        assert isinstance(self.layer, Weighted)
        return accumulation_of(self.layer)

    @cached_property
    def constants(self) -> dict[str, NDArray[np.int8]]:
        """The inputs that lie in flash, by symbol."""
        pairs = zip(self.arguments, self.layer.inputs, strict=True)
        return {symbol: tensor.data for symbol, tensor in pairs if tensor.data is not None}

    @cached_property
    def arguments(self) -> list[str]:
        """The C name of each of the layer's inputs."""
        inputs: tuple[Tensor, ...] = self.layer.inputs
        return [
            f"input{sum(before.data is None for before in inputs[:index])}"
            if tensor.data is None
            else f"{self.name}_operand{index}"
            for index, tensor in enumerate(inputs)
        ]


class OutputWriter:
    """Stores results through the spec's table. Make it at the top of a function that writes `count`."""

    def __init__(
        self, builder: FunctionBuilder, spec: KernelSpec, constraints: Constraints, count: int
    ) -> None:
        self._builder, self._table, self._symbol = builder, spec.table, f"{spec.name}_lookup"
        self._copy_offset = None
        copy_pays = count * constraints.flash_wait_states >= _WAIT_CYCLES_WORTH_A_COPY
        if self._table is not None and constraints.unroll_bytes and copy_pays:
            self._copy_offset = builder.allocate_stack(self._table.size)
            source, copy = builder.table(self._symbol, self._table), builder.stack_pointer(self._copy_offset)
            words = LoopDimension(self._table.size // WORD_BYTES, {source: WORD_BYTES, copy: WORD_BYTES})
            loop_nest(
                builder,
                [words],
                lambda: builder.store("str", builder.load("ldr", source), copy),
                _COPY_UNROLL,
            )
            builder.expect_streaming(self._table.size, 1)

    def write(self, values: Sequence[VirtualRegister], output: Pointer, offsets: Sequence[int]) -> None:
        """Stores each value as a signed byte. `output` may be spilled."""
        builder = self._builder
        if self._table is not None:
            if self._copy_offset is None:
                zero_entry = builder.table(self._symbol, self._table, -INT8_MIN).base
            else:
                zero_entry = builder.stack_pointer(self._copy_offset - INT8_MIN).base
            assert isinstance(zero_entry, VirtualRegister)
            values = [builder.read("ldrb", Address(zero_entry, value)) for value in values]
        if isinstance(output.base, Address):
            output = builder.reload(output)
        for value, offset in sorted(zip(values, offsets, strict=True), key=lambda pair: pair[1]):
            builder.store("strb", value, output, offset)
