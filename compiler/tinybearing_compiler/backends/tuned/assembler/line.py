"""Instructions whose registers are not chosen yet."""

from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Value:
    """Lives in one register. `wants_low` asks for r0 to r7, which loads and stores encode in 16 bits."""

    wants_low: bool = False
    register: str = ""

    def __str__(self) -> str:
        return self.register


STACK = Value(register="sp")


@dataclass(frozen=True, slots=True)
class Address:
    base: Value
    offset: int | Value

    def __str__(self) -> str:
        return f"[{self.base}, {_text(self.offset)}]"


Operand = Value | Address | int | str


@dataclass(eq=False, slots=True)
class Line:
    """An instruction, with the `target` that it writes. No load moves past a fence."""

    mnemonic: str
    target: Value | None = None
    operands: tuple[Operand, ...] = ()
    is_fence: bool = False
    values: list[Value] = field(init=False)

    def __post_init__(self) -> None:
        parts: list[Operand | None] = [self.target]
        for operand in self.operands:
            parts += (operand.base, operand.offset) if isinstance(operand, Address) else (operand,)
        self.values = [part for part in parts if isinstance(part, Value) and part is not STACK]

    @property
    def is_load(self) -> bool:
        return self.mnemonic.startswith("ldr")

    @property
    def operand_text(self) -> str:
        return ", ".join(map(_text, (self.target, *self.operands) if self.target else self.operands))


@dataclass(frozen=True)
class Loop:
    """`start` is a label, and `end` the branch back to it."""

    start: Line
    end: Line
    iterations: int


def _text(operand: Operand) -> str:
    return f"#{operand}" if isinstance(operand, int) else str(operand)
