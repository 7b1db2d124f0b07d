"""A function being written. A kernel calls its methods in the order in which the code should run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tinybearing_compiler.backends.thumb2.assembler.function import AssemblyFunction, forecast, render
from tinybearing_compiler.backends.thumb2.assembler.instructions import (
    STACK,
    Address,
    Loop,
    Operand,
    VirtualInstruction,
    VirtualRegister,
)
from tinybearing_compiler.backends.thumb2.assembler.register_allocation import (
    REGISTERS,
    assign_registers,
    group_loads,
)
from tinybearing_compiler.cycle_model import flash_model
from tinybearing_compiler.graph.fixed_point import Int64Array

WORD_BYTES = 4
# The immediate offsets that a 32-bit load or store can encode.
_OFFSETS = range(-255, 4096)
# A pointer enters a loop with a displacement in this range, so that loads in the loop can have 16-bit
# encodings, which reach 124 bytes. The figure is about half of that reach.
_SHORT_OFFSETS = range(65)
_CALLEE_SAVED = REGISTERS[4:12]


@dataclass(eq=False)
class Pointer:
    """Points `displacement` bytes past `base`. Advancing it emits nothing until a loop ends.

    A spilled pointer's base is a word on the stack, which leaves its register to the inner loops.
    """

    base: VirtualRegister | Address
    displacement: int = 0

    def advance(self, distance_bytes: int) -> None:
        self.displacement += distance_bytes


class FunctionBuilder:
    """Loads may be hoisted past stores: call `fence` before one that reads what was just stored."""

    def __init__(self, name: str, flash_wait_states: int) -> None:
        self.name = name
        self._flash_wait_states = flash_wait_states
        self._instructions: list[VirtualInstruction] = []
        self._loops: list[Loop] = []
        self._pointers: list[Pointer] = []
        self._tables: dict[str, NDArray[Any]] = {}
        self._frame_bytes = 0
        self._streamed_bytes = 0

    def compute(
        self, mnemonic: str, *operands: Operand, into: VirtualRegister | None = None
    ) -> VirtualRegister:
        """Emits an instruction that writes a register: a new one, unless `into` is given."""
        destination = into or VirtualRegister()
        self._instructions.append(VirtualInstruction(mnemonic, destination, operands))
        return destination

    def emit(self, mnemonic: str, *operands: Operand) -> None:
        """Emits an instruction that writes no register."""
        self._instructions.append(VirtualInstruction(mnemonic, None, operands))

    def fence(self) -> None:
        self._instructions.append(VirtualInstruction("", is_fence=True))

    def constant(self, number: int) -> VirtualRegister:
        bits = int(number) & 0xFFFF_FFFF
        if bits >= 0xFFFF_FF00:
            return self.compute("mvn", bits ^ 0xFFFF_FFFF)
        value = self.compute("movw", bits & 0xFFFF)
        return self.compute("movt", bits >> 16, into=value) if bits >> 16 else value

    def add(
        self, value: VirtualRegister, number: int, into: VirtualRegister | None = None
    ) -> VirtualRegister:
        if number == 0 and into in (None, value):
            return value
        amount = abs(int(number))
        operand = amount if amount in _OFFSETS else self.constant(amount)
        return self.compute("add" if number >= 0 else "sub", value, operand, into=into)

    def shift_left(self, value: VirtualRegister, bits: int) -> VirtualRegister:
        """Shifts right, keeping the sign, where `bits` is negative."""
        return self.compute("lsl" if bits > 0 else "asr", value, abs(int(bits))) if bits else value

    def pointer(self, base: VirtualRegister | Address, displacement: int = 0) -> Pointer:
        self._pointers.append(Pointer(base, displacement))
        return self._pointers[-1]

    def argument(self, index: int) -> Pointer:
        return self.pointer(VirtualRegister(register=REGISTERS[index]))

    def table(self, symbol: str, values: NDArray[Any], displacement: int = 0) -> Pointer:
        """A pointer to constants in flash."""
        self._tables[symbol] = values
        base = self.compute(
            "movw", f"#:lower16:{symbol} + {displacement}", into=VirtualRegister(wants_low=True)
        )
        return self.pointer(self.compute("movt", f"#:upper16:{symbol} + {displacement}", into=base))

    def expect_streaming(self, size_bytes: int, passes: int) -> None:
        """Tells the forecast that constants of this size are read from end to end so many times."""
        is_cached = size_bytes <= flash_model.DATA_CACHE_LINES * flash_model.LINE_BYTES
        self._streamed_bytes += size_bytes * (1 if is_cached else passes)

    def allocate_stack(self, size_bytes: int) -> int:
        """Adds to the function's stack frame, and gives the new bytes' offset. The first is at 0."""
        offset = self._frame_bytes
        self._frame_bytes += size_bytes + -size_bytes % WORD_BYTES
        return offset

    def stack_pointer(self, offset: int) -> Pointer:
        return self.pointer(self.add(STACK, offset, into=VirtualRegister(wants_low=True)))

    def spill(self, pointer: Pointer) -> Pointer:
        slot = Address(STACK, self.allocate_stack(WORD_BYTES))
        self.emit("str", pointer.base, slot)
        return self.pointer(slot, pointer.displacement)

    def reload(self, spilled: Pointer) -> Pointer:
        """A copy of a spilled pointer in a register. Advancing it does not move the spilled one."""
        return self.pointer(self.read("ldr", spilled.base), spilled.displacement)

    def rebase(self, pointer: Pointer, displacement: int = 0) -> None:
        """Moves the pointer's base so that it has this `displacement`, and still points where it did."""
        distance, pointer.displacement = pointer.displacement - displacement, displacement
        if isinstance(pointer.base, VirtualRegister):
            self.add(pointer.base, distance, into=pointer.base)
        elif distance:
            self.emit("str", self.add(self.read("ldr", pointer.base), distance), pointer.base)

    def read(self, mnemonic: str, address: Operand) -> VirtualRegister:
        return self.compute(mnemonic, address, into=VirtualRegister(wants_low=True))

    def load(self, mnemonic: str, pointer: Pointer, offset: int = 0) -> VirtualRegister:
        return self.read(mnemonic, self._address(pointer, offset))

    def store(self, mnemonic: str, value: VirtualRegister, pointer: Pointer, offset: int = 0) -> None:
        self.emit(mnemonic, value, self._address(pointer, offset))

    def repeat(
        self,
        count: int,
        body: Callable[[], None],
        unroll: int = 1,
        moving: Iterable[Pointer] = (),
        counter: Address | None = None,
    ) -> None:
        """Emits a loop that runs `body` `count` times, with at most `unroll` copies of the body's code.

        `moving` holds the pointers that the body advances. A value made in the body does not outlive it, but
        the body may write `into` older ones.
        """
        factor = _unroll_factor(count, unroll) if count > max(unroll, 1) else 0
        for _ in range(count % factor if factor else count):
            body()
        if not factor:
            return
        for pointer in moving:
            if pointer.displacement not in _SHORT_OFFSETS:
                self.rebase(pointer)
        counter = counter or Address(STACK, self.allocate_stack(WORD_BYTES))
        self.emit("str", self.constant(count // factor), counter)
        label = f".L{self.name}_{len(self._instructions)}"
        start, end = (
            VirtualInstruction(f"{label}:", is_fence=True),
            VirtualInstruction("bne", None, (label,), is_fence=True),
        )
        self._instructions.append(start)
        entries = [(pointer, pointer.displacement) for pointer in self._pointers]
        for _ in range(factor):
            body()
        remaining = self.read("ldr", counter)
        for pointer, displacement in entries:
            self.rebase(pointer, displacement)
        self.emit("str", self.compute("subs", remaining, 1, into=remaining), counter)
        self._instructions.append(end)
        self._loops.append(Loop(start, end, count // factor))

    def finish(self) -> AssemblyFunction:
        """Raises OutOfRegistersError where too many values are live at once."""
        instructions = [
            instruction
            for instruction in group_loads(self._instructions, self._loops)
            if instruction.mnemonic
        ]
        assign_registers(instructions, self._loops)
        used = {value.register for instruction in instructions for value in instruction.values}
        saved = [name for name in _CALLEE_SAVED if name in used]
        if self._frame_bytes:
            frame = (STACK, self._frame_bytes)
            instructions = [
                VirtualInstruction("sub", STACK, frame),
                *instructions,
                VirtualInstruction("add", STACK, frame),
            ]
        push, pop = ("{" + ", ".join([*saved, last]) + "}" for last in ("lr", "pc"))
        instructions = [
            VirtualInstruction("push", None, (push,)),
            *instructions,
            VirtualInstruction("pop", None, (pop,)),
        ]
        cycles, code_bytes = forecast(instructions, self._loops, self._flash_wait_states)
        cycles += self._streamed_bytes * self._flash_wait_states / flash_model.LINE_BYTES
        stack_bytes = self._frame_bytes + WORD_BYTES * (len(saved) + 1)
        return AssemblyFunction(
            self.name, render(self.name, instructions), self._tables, code_bytes, stack_bytes, cycles
        )

    def _address(self, pointer: Pointer, offset: int) -> Address:
        assert isinstance(pointer.base, VirtualRegister), "reload a spilled pointer before using it"
        if int(pointer.displacement + offset) not in _OFFSETS:
            self.rebase(pointer, -offset)
        return Address(pointer.base, int(pointer.displacement + offset))


def _unroll_factor(count: int, unroll: int) -> int:
    """The factor that needs the fewest iterations, where it and the peeled remainder are `unroll` at most."""
    fitting = [factor for factor in range(1, max(unroll, 1) + 1) if factor + count % factor <= max(unroll, 1)]
    return min(fitting, key=lambda factor: (count // factor, factor + count % factor))


def halfword_pairs(bottom: Int64Array, top: Int64Array) -> Int64Array:
    return (bottom & 0xFFFF) | (top << 16)


def as_words(parts: Iterable[Int64Array]) -> NDArray[np.uint32]:
    """The parts end to end, wrapped to 32 bits as the processor's accumulators are."""
    return np.concatenate([part.ravel() for part in parts]).astype(np.uint32)
