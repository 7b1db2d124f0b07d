"""A function being written. Emitters call its methods in the order in which the code should run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from tinybearing_compiler.backends.tuned.assembler.function import Function, forecast, render
from tinybearing_compiler.backends.tuned.assembler.line import STACK, Address, Line, Loop, Operand, Value
from tinybearing_compiler.backends.tuned.assembler.registers import REGISTERS, assign_registers, group_loads
from tinybearing_compiler.cycle_model import flash_model

WORD_BYTES = 4
_OFFSETS = range(-255, 4096)
_SHORT_OFFSETS = range(65)
_CALLEE_SAVED = REGISTERS[4:12]


@dataclass(eq=False)
class Pointer:
    """Points `ahead` bytes past `base`, so moving it costs nothing until a loop ends.

    A parked pointer's base is a word on the stack, which leaves its register to the inner loops.
    """

    base: Value | Address
    ahead: int = 0

    def advance(self, distance_bytes: int) -> None:
        self.ahead += distance_bytes


class Routine:
    """Loads may be moved up past stores to other addresses: `fence` where one reads what was just stored."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lines: list[Line] = []
        self._loops: list[Loop] = []
        self._pointers: list[Pointer] = []
        self._tables: dict[str, NDArray[Any]] = {}
        self._frame_bytes = 0
        self._streamed_bytes = 0

    def compute(self, mnemonic: str, *operands: Operand, into: Value | None = None) -> Value:
        target = into or Value()
        self._lines.append(Line(mnemonic, target, operands))
        return target

    def perform(self, mnemonic: str, *operands: Operand) -> None:
        """An instruction that writes no register."""
        self._lines.append(Line(mnemonic, None, operands))

    def fence(self) -> None:
        self._lines.append(Line("", is_fence=True))

    def constant(self, number: int) -> Value:
        bits = int(number) & 0xFFFF_FFFF
        if bits >= 0xFFFF_FF00:
            return self.compute("mvn", bits ^ 0xFFFF_FFFF)
        value = self.compute("movw", bits & 0xFFFF)
        return self.compute("movt", bits >> 16, into=value) if bits >> 16 else value

    def add(self, value: Value, number: int, into: Value | None = None) -> Value:
        if number == 0 and into in (None, value):
            return value
        amount = abs(int(number))
        operand = amount if amount in _OFFSETS else self.constant(amount)
        return self.compute("add" if number >= 0 else "sub", value, operand, into=into)

    def shift_left(self, value: Value, bits: int) -> Value:
        """Shifts right, keeping the sign, where `bits` is negative."""
        return self.compute("lsl" if bits > 0 else "asr", value, abs(int(bits))) if bits else value

    def pointer(self, base: Value | Address, ahead: int = 0) -> Pointer:
        self._pointers.append(Pointer(base, ahead))
        return self._pointers[-1]

    def argument(self, index: int) -> Pointer:
        return self.pointer(Value(register=REGISTERS[index]))

    def table(self, symbol: str, values: NDArray[Any], ahead: int = 0) -> Pointer:
        """A pointer to constants in flash."""
        self._tables[symbol] = values
        base = self.compute("movw", f"#:lower16:{symbol} + {ahead}", into=Value(wants_low=True))
        return self.pointer(self.compute("movt", f"#:upper16:{symbol} + {ahead}", into=base))

    def expect_streaming(self, size_bytes: int, passes: int) -> None:
        """Tells the forecast that constants of this size are read from end to end so many times."""
        is_cached = size_bytes <= flash_model.DATA_CACHE_LINES * flash_model.LINE_BYTES
        self._streamed_bytes += size_bytes * (1 if is_cached else passes)

    def reserve(self, size_bytes: int) -> int:
        """The offset of new room on the stack. The first room starts at 0."""
        offset = self._frame_bytes
        self._frame_bytes += size_bytes + -size_bytes % WORD_BYTES
        return offset

    def on_stack(self, offset: int) -> Pointer:
        return self.pointer(self.add(STACK, offset, into=Value(wants_low=True)))

    def park(self, pointer: Pointer) -> Pointer:
        slot = Address(STACK, self.reserve(WORD_BYTES))
        self.perform("str", pointer.base, slot)
        return self.pointer(slot, pointer.ahead)

    def fetch(self, parked: Pointer) -> Pointer:
        """A copy in a register. Moving the copy leaves the parked pointer where it is."""
        return self.pointer(self.read("ldr", parked.base), parked.ahead)

    def settle(self, pointer: Pointer, ahead: int = 0) -> None:
        """Moves the pointer's base so that it points where it did from `ahead` bytes away."""
        distance, pointer.ahead = pointer.ahead - ahead, ahead
        if isinstance(pointer.base, Value):
            self.add(pointer.base, distance, into=pointer.base)
        elif distance:
            self.perform("str", self.add(self.read("ldr", pointer.base), distance), pointer.base)

    def read(self, mnemonic: str, address: Operand) -> Value:
        return self.compute(mnemonic, address, into=Value(wants_low=True))

    def load(self, mnemonic: str, pointer: Pointer, offset: int = 0) -> Value:
        return self.read(mnemonic, self._address(pointer, offset))

    def store(self, mnemonic: str, value: Value, pointer: Pointer, offset: int = 0) -> None:
        self.perform(mnemonic, value, self._address(pointer, offset))

    def repeat(
        self,
        count: int,
        body: Callable[[], None],
        copies: int = 1,
        moving: Iterable[Pointer] = (),
        counter: Address | None = None,
    ) -> None:
        """Runs `body` `count` times from at most `copies` copies of its code.

        A value made in the body does not outlive it, but the body may write `into` older ones.
        """
        unroll = _unrolling(count, copies) if count > max(copies, 1) else 0
        for _ in range(count % unroll if unroll else count):
            body()
        if not unroll:
            return
        for pointer in moving:
            if pointer.ahead not in _SHORT_OFFSETS:
                self.settle(pointer)
        counter = counter or Address(STACK, self.reserve(WORD_BYTES))
        self.perform("str", self.constant(count // unroll), counter)
        label = f".L{self.name}_{len(self._lines)}"
        start, end = Line(f"{label}:", is_fence=True), Line("bne", None, (label,), is_fence=True)
        self._lines.append(start)
        entries = [(pointer, pointer.ahead) for pointer in self._pointers]
        for _ in range(unroll):
            body()
        left = self.read("ldr", counter)
        for pointer, ahead in entries:
            self.settle(pointer, ahead)
        self.perform("str", self.compute("subs", left, 1, into=left), counter)
        self._lines.append(end)
        self._loops.append(Loop(start, end, count // unroll))

    def finish(self) -> Function:
        """Raises OutOfRegistersError where the code holds too many values at once."""
        lines = [line for line in group_loads(self._lines, self._loops) if line.mnemonic]
        assign_registers(lines, self._loops)
        used = {value.register for line in lines for value in line.values}
        saved = [name for name in _CALLEE_SAVED if name in used]
        if self._frame_bytes:
            frame = (STACK, self._frame_bytes)
            lines = [Line("sub", STACK, frame), *lines, Line("add", STACK, frame)]
        push, pop = ("{" + ", ".join([*saved, last]) + "}" for last in ("lr", "pc"))
        lines = [Line("push", None, (push,)), *lines, Line("pop", None, (pop,))]
        cycles, code_bytes = forecast(lines, self._loops)
        cycles += self._streamed_bytes * flash_model.WAIT_STATES / flash_model.LINE_BYTES
        stack_bytes = self._frame_bytes + WORD_BYTES * (len(saved) + 1)
        return Function(self.name, render(self.name, lines), self._tables, code_bytes, stack_bytes, cycles)

    def _address(self, pointer: Pointer, offset: int) -> Address:
        assert isinstance(pointer.base, Value), "fetch a parked pointer before using it"
        if int(pointer.ahead + offset) not in _OFFSETS:
            self.settle(pointer, -offset)
        return Address(pointer.base, int(pointer.ahead + offset))


def _unrolling(count: int, copies: int) -> int:
    """The loop body, counted with the copies left over before it, that needs the fewest iterations."""
    fitting = [unroll for unroll in range(1, max(copies, 1) + 1) if unroll + count % unroll <= max(copies, 1)]
    return min(fitting, key=lambda unroll: (count // unroll, unroll + count % unroll))
