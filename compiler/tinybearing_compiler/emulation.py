"""A network's code, compiled and run on the emulated Cortex-M4: to check its bits, and to count its cost."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.code_generation import NetworkCode
from tinybearing_compiler.cycle_model.cost import Cost, Timing
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_compiler.graph import reference
from tinybearing_compiler.graph.tensor import Int8Array
from tinybearing_compiler.schedule import LayerGroup, layer_symbol


@dataclass(frozen=True)
class GroupCost:
    """Flash is the group's own code and constants. RAM is its buffers and those that later groups read."""

    group: LayerGroup
    timing: Timing
    flash_bytes: int
    ram_bytes: int


@dataclass(frozen=True)
class NetworkProfile:
    """One run. The RAM in `cost` is the arena and the stack."""

    output: Int8Array
    cost: Cost
    groups: tuple[GroupCost, ...]


class EmulatedNetwork:
    def __init__(self, code: NetworkCode, optimization_flag: str = "-O2") -> None:
        self.code = code
        self._groups = [each.group for each in code.kernels]
        backend = code.backend
        elf = build_program(
            code.files, [code.run_function], backend.sources, backend.include_dirs, [optimization_flag]
        )
        self._processor = Processor(elf)
        self._arena = self._processor.allocate(code.arena_bytes)

    @property
    def flash_bytes(self) -> int:
        return self._processor.flash_bytes

    def require_flash_fit(self) -> None:
        self.code.require_fit(
            "flash", self.flash_bytes, self.code.target.flash_bytes, self._group_flash_bytes()
        )

    def run(self, values: Int8Array) -> Int8Array:
        self._write_input(values)
        self._processor.call(self.code.run_function, self._arena)
        return self._read_output()

    def first_wrong_group(self, values: Int8Array) -> LayerGroup | None:
        """Compares every group's output with the reference's, since a late softmax hides differences."""
        expected = reference.run_all(self.code.graph, values)
        self._write_input(values)
        for group in self._groups:
            self._processor.call(group.name, self._arena)
            address = self._arena + self.code.plan.offsets[group.output]
            if self._processor.read(address, group.output.size) != expected[group.output].tobytes():
                return group
        return None

    def profile(self, values: Int8Array) -> NetworkProfile:
        code = self.code
        self._write_input(values)
        measurement = self._processor.measure(
            code.run_function,
            self._arena,
            markers=[group.name for group in self._groups],
            flash_wait_states=code.target.flash_wait_states,
        )
        columns = self._groups, measurement.sections[1:], self._group_flash_bytes(), code.plan.group_bytes
        cost = replace(measurement.cost, ram_bytes=measurement.cost.ram_bytes + code.arena_bytes)
        return NetworkProfile(
            self._read_output(), cost, tuple(GroupCost(*row) for row in zip(*columns, strict=True))
        )

    def _group_flash_bytes(self) -> list[int]:
        """Each symbol of a kernel is a layer's symbol, alone or with an underscore and a suffix."""
        prefix = self.code.prefix
        by_symbol: Counter[str] = Counter()
        for name, symbol in self._processor.symbols.items():
            if start := re.match(rf"{prefix}_[^_]+", name):
                by_symbol[start[0]] += symbol.size_bytes
        layers = self.code.graph.layers
        by_layer = {layer: by_symbol[layer_symbol(prefix, index)] for index, layer in enumerate(layers)}
        return [sum(by_layer[layer] for layer in group.layers) for group in self._groups]

    def _write_input(self, values: Int8Array) -> None:
        self._processor.write(self._arena + self.code.input_offset, values.astype(np.int8).tobytes())

    def _read_output(self) -> Int8Array:
        output = self.code.graph.output
        data = self._processor.read(self._arena + self.code.output_offset, output.size)
        return np.frombuffer(data, np.int8).reshape(output.shape)
