"""What is known of the monitored machine, in the integers that the device stores."""

from dataclasses import dataclass, replace
from enum import IntEnum

ORDER_FRACTION_BITS = 16
MILLI = 1000
# No bearing's races strike less often a turn: this is the outer race of one with 6 balls.
LOWEST_STRIKE_ORDER = 2.3
# Any real bearing's cage turns at 0.25 to 0.49 of the shaft's speed, and its balls at far under 256 times it.
ESTIMATED_CAGE_RANGE_Q16 = (16_384, 32_000)
ESTIMATED_MAX_BSF_Q16 = 1 << 24


class MachineClass(IntEnum):
    """ISO 20816-3's group and support. Large is over 300 kW, and medium 15 to 300 kW."""

    NONE = 0
    LARGE_RIGID = 1
    LARGE_FLEXIBLE = 2
    MEDIUM_RIGID = 3
    MEDIUM_FLEXIBLE = 4

    @property
    def text(self) -> str:
        """As users type it: `medium-rigid`."""
        return self.name.lower().replace("_", "-")


MACHINE_CLASSES = {machine_class.text: machine_class for machine_class in MachineClass}


@dataclass(frozen=True)
class FaultOrders:
    """A bearing's fault frequencies, as multiples of shaft speed.

    `bsf` is the ball's own spin, so a ball defect strikes at twice that.
    """

    bpfo: float
    bpfi: float
    bsf: float
    ftf: float

    @classmethod
    def estimated(cls, ball_over_pitch: float) -> "FaultOrders":
        """For a bearing whose number of balls is not known, which leaves both race orders at 0."""
        return cls(0, 0, (1 - ball_over_pitch**2) / (2 * ball_over_pitch), (1 - ball_over_pitch) / 2)

    def with_balls(self, count: int) -> "FaultOrders":
        """With the race orders that this cage and this many balls give."""
        return replace(self, bpfo=count * self.ftf, bpfi=count * (1 - self.ftf))

    @property
    def strikes(self) -> dict[str, float]:
        """How often a turn each kind of defect strikes."""
        return {"outer": self.bpfo, "inner": self.bpfi, "ball": 2 * self.bsf, "cage": self.ftf}


@dataclass(frozen=True)
class Machine:
    """Shaft speed and fault orders. Zero means not known."""

    speed_millirpm: int = 0
    bpfo_q16: int = 0
    bpfi_q16: int = 0
    bsf_q16: int = 0
    ftf_q16: int = 0

    @classmethod
    def of(cls, rpm: float | None, orders: FaultOrders | None) -> "Machine":
        known = (orders.bpfo, orders.bpfi, orders.bsf, orders.ftf) if orders else ()
        return cls(round((rpm or 0) * MILLI), *(round(order * 2**ORDER_FRACTION_BITS) for order in known))

    def updated_by(self, other: "Machine") -> "Machine":
        """This machine, with the speed of `other` if that is known, and likewise its bearing."""
        with_bearing = other if other.ftf_q16 else self
        return replace(with_bearing, speed_millirpm=other.speed_millirpm or self.speed_millirpm)

    @property
    def rpm(self) -> float:
        return self.speed_millirpm / MILLI

    @property
    def orders(self) -> FaultOrders:
        fixed = (self.bpfo_q16, self.bpfi_q16, self.bsf_q16, self.ftf_q16)
        return FaultOrders(*(order / 2**ORDER_FRACTION_BITS for order in fixed))

    @property
    def has_orders(self) -> bool:
        return all((self.bpfo_q16, self.bpfi_q16, self.bsf_q16, self.ftf_q16))

    @property
    def is_estimated(self) -> bool:
        """Only the bearing's size is known: see `FaultOrders.estimated`."""
        low_q16, high_q16 = ESTIMATED_CAGE_RANGE_Q16
        return (
            not self.has_orders
            and low_q16 < self.ftf_q16 < high_q16
            and 0 < self.bsf_q16 < ESTIMATED_MAX_BSF_Q16
        )

    @property
    def configured(self) -> bool:
        return bool(self.speed_millirpm and self.has_orders)


def settle_machine(
    typed: Machine, stored: Machine, board: Machine | None = None, *, one_of_several: bool = False
) -> Machine:
    """The one rule for a speed or a bearing that is stated more than once.

    What the user types outranks what is `stored` with the recording, and that outranks a board's settings.
    Where the recording is `one_of_several` to learn from, which may span several speeds, the typed speed
    serves only those that store none.
    """
    machine = (board or Machine()).updated_by(stored).updated_by(typed)
    return machine.updated_by(Machine(stored.speed_millirpm)) if one_of_several else machine
