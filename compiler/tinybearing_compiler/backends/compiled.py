"""A network's sources, compiled and loaded on the emulated Cortex-M4."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from tinybearing_compiler.backends import cmsis_nn, fit
from tinybearing_compiler.backends.network import RUN_FUNCTION, Network
from tinybearing_compiler.backends.step import Work, layer_symbol
from tinybearing_compiler.cycle_model.cost import Cost, Timing
from tinybearing_compiler.cycle_model.processor import Processor
from tinybearing_compiler.cycle_model.program import build_program
from tinybearing_compiler.graph import reference
from tinybearing_compiler.graph.tensor import Int8Array


@dataclass(frozen=True)
class StepCost:
    """Flash is the step's own code and constants. RAM is its buffers and those kept for later steps."""

    work: Work
    timing: Timing
    flash_bytes: int
    ram_bytes: int


@dataclass(frozen=True)
class NetworkRun:
    """The RAM in `cost` is the arena and the stack."""

    output: Int8Array
    cost: Cost
    steps: tuple[StepCost, ...]


class CompiledNetwork:
    def __init__(self, network: Network, optimization: str = "-O2") -> None:
        self.network = network
        uses_library = network.engine == "cmsis-nn"
        elf = build_program(
            network.files,
            [RUN_FUNCTION],
            cmsis_nn.library_sources() if uses_library else (),
            cmsis_nn.include_dirs() if uses_library else (),
            [optimization],
        )
        self._processor = Processor(elf)
        self._arena = self._processor.allocate(network.arena_bytes)

    @property
    def flash_bytes(self) -> int:
        return self._processor.flash_bytes

    def check_flash(self, flash_bytes: int) -> None:
        fit.check_flash(self.network, self.flash_bytes, self._step_flash_bytes(), flash_bytes)

    def _step_flash_bytes(self) -> list[int]:
        by_prefix: Counter[str] = Counter()
        for name, symbol in self._processor.symbols.items():
            if prefix := re.match(r"\D+\d+", name):
                by_prefix[prefix[0]] += symbol.size_bytes
        symbols = {layer: layer_symbol(index) for index, layer in enumerate(self.network.graph.layers)}
        return [sum(by_prefix[symbols[layer]] for layer in step.work.layers) for step in self.network.steps]

    def run(self, values: Int8Array) -> Int8Array:
        self._write_input(values)
        self._processor.call(RUN_FUNCTION, self._arena)
        return self._read_output()

    def first_wrong_step(self, values: Int8Array) -> Work | None:
        """Compares every step's output with the reference's, since a late softmax hides differences."""
        expected = reference.run_all(self.network.graph, values)
        self._write_input(values)
        for work in (step.work for step in self.network.steps):
            self._processor.call(work.name, self._arena)
            place = self._arena + self.network.plan.offsets[work.output]
            if self._processor.read(place, work.output.size) != expected[work.output].tobytes():
                return work
        return None

    def measure(self, values: Int8Array) -> NetworkRun:
        network = self.network
        self._write_input(values)
        works = [step.work for step in network.steps]
        measurement = self._processor.measure(
            RUN_FUNCTION, self._arena, markers=[work.name for work in works]
        )
        columns = zip(
            works, measurement.sections[1:], self._step_flash_bytes(), network.plan.step_bytes, strict=True
        )
        cost = replace(measurement.cost, ram_bytes=measurement.cost.ram_bytes + network.arena_bytes)
        return NetworkRun(self._read_output(), cost, tuple(StepCost(*row) for row in columns))

    def _write_input(self, values: Int8Array) -> None:
        self._processor.write(self._arena + self.network.input_offset, values.astype(np.int8).tobytes())

    def _read_output(self) -> Int8Array:
        output = self.network.graph.output
        data = self._processor.read(self._arena + self.network.output_offset, output.size)
        return np.frombuffer(data, np.int8).reshape(output.shape)
