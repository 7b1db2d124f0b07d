"""What an emitter is asked to compile, and within which limits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.step import Work
from tinybearing_compiler.backends.tuned.sums import Sums, sums_of
from tinybearing_compiler.graph import Clamped, Layer, Tensor, Weighted
from tinybearing_compiler.graph.layer import EVERY_INT8
from tinybearing_compiler.graph.tensor import INT8_MIN, Int8Array, saturate


@dataclass(frozen=True)
class Limits:
    """`loop_bytes` bounds the code of an unrolled loop; 0 asks for the smallest code and tables.

    `scratch_bytes` is a wish: an emitter that can work band by band comes as near to it as it can.
    """

    loop_bytes: int
    scratch_bytes: int = 1 << 30

    def copies(self, body_bytes: int) -> int:
        return max(self.loop_bytes // body_bytes, 1)


@dataclass(frozen=True, eq=False)
class Job:
    """One layer, then the one-input layers folded into it.

    `feeder` is a 1x1 convolution fused ahead of it, whose output never exists as a whole.
    """

    work: Work
    feeder: "Job | None" = None

    @property
    def name(self) -> str:
        return self.work.name

    @property
    def layer(self) -> Any:
        return self.work.layers[0]

    @cached_property
    def table(self) -> Int8Array | None:
        """What is left to do once the layer's result is an int8: `table[q + 128]`, or nothing."""
        layer: Layer = self.layer
        table = EVERY_INT8
        if layer.table is not None:
            table = layer.table
        elif isinstance(layer, Clamped):
            table = saturate(table, *layer.output_range)
        for folded in self.work.layers[1:]:
            table = np.asarray(folded.table)[table.astype(np.intp) - INT8_MIN]
        return None if np.array_equal(table, EVERY_INT8) else table

    @cached_property
    def sums(self) -> Sums:
        """The bias and requantisation of a layer with weights."""
        assert isinstance(self.layer, Weighted)
        return sums_of(self.layer)

    @cached_property
    def constants(self) -> dict[str, NDArray[np.int8]]:
        """The inputs that lie in flash, by symbol."""
        pairs = zip(self.arguments, self.layer.inputs, strict=True)
        return {symbol: tensor.data for symbol, tensor in pairs if tensor.data is not None}

    @cached_property
    def arguments(self) -> list[str]:
        """Each of the layer's inputs, as the step's C function knows it."""
        inputs: tuple[Tensor, ...] = self.layer.inputs
        return [
            f"input{sum(before.data is None for before in inputs[:index])}"
            if tensor.data is None
            else f"{self.name}_operand{index}"
            for index, tensor in enumerate(inputs)
        ]
