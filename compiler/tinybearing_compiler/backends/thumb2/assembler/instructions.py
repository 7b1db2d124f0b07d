"""Instructions on virtual registers, before register allocation."""

from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class VirtualRegister:
    """Allocation sets `register`. `wants_low` asks for r0 to r7, which have 16-bit loads and stores."""

    wants_low: bool = False
    register: str = ""

    def __str__(self) -> str:
        return self.register


STACK = VirtualRegister(register="sp")


@dataclass(frozen=True, slots=True)
class Address:
    base: VirtualRegister
    offset: int | VirtualRegister

    def __str__(self) -> str:
        return f"[{self.base}, {_text(self.offset)}]"


Operand = VirtualRegister | Address | int | str


@dataclass(eq=False, slots=True)
class VirtualInstruction:
    """It writes `destination`, and `values` are all its registers. No load is hoisted past a fence."""

    mnemonic: str
    destination: VirtualRegister | None = None
    operands: tuple[Operand, ...] = ()
    is_fence: bool = False
    values: list[VirtualRegister] = field(init=False)

    def __post_init__(self) -> None:
        parts: list[Operand | None] = [self.destination]
        for operand in self.operands:
            parts += (operand.base, operand.offset) if isinstance(operand, Address) else (operand,)
        self.values = [part for part in parts if isinstance(part, VirtualRegister) and part is not STACK]

    @property
    def is_load(self) -> bool:
        return self.mnemonic.startswith("ldr")

    @property
    def operand_text(self) -> str:
        return ", ".join(
            map(_text, (self.destination, *self.operands) if self.destination else self.operands)
        )


@dataclass(frozen=True)
class Loop:
    """`start` is a label, and `end` the branch back to it."""

    start: VirtualInstruction
    end: VirtualInstruction
    iterations: int


def _text(operand: Operand) -> str:
    return f"#{operand}" if isinstance(operand, int) else str(operand)
