"""Fault orders from a bearing's geometry, or from its designation."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tinybearing.machine import FaultOrders, Machine
from tinybearing_compiler.errors import InputError

INCH_MM = 25.4
# Both are far past any real bearing or shaft, and only catch a number typed in the wrong unit.
MAX_ORDER = 200
RPM_RANGE = (10, 100_000)


@dataclass(frozen=True)
class Geometry:
    """`balls` counts one row."""

    balls: int
    ball_mm: float
    pitch_mm: float
    angle_deg: float = 0.0

    def __post_init__(self) -> None:
        if not (
            self.balls >= 3 and 0 < self.ball_mm < self.pitch_mm < math.inf and 0 <= self.angle_deg <= 90
        ):
            raise InputError(
                "a geometry needs 3 balls or more, a ball smaller than the pitch diameter, "
                "and a contact angle of 0 to 90 degrees"
            )
        # Balls may touch, as in a bearing with no cage; 2% allows for rounded figures.
        if self.ball_mm > 1.02 * self.pitch_mm * math.sin(math.pi / self.balls):
            raise InputError(
                f"{self.balls} balls of {self.ball_mm:g} mm do not fit on a pitch diameter of "
                f"{self.pitch_mm:g} mm: give diameters, both in the same unit"
            )

    @property
    def orders(self) -> FaultOrders:
        """For a turning inner ring and a fixed outer one."""
        ratio = self.ball_mm / self.pitch_mm * math.cos(math.radians(self.angle_deg))
        return checked_orders(
            bpfo=self.balls / 2 * (1 - ratio),
            bpfi=self.balls / 2 * (1 + ratio),
            bsf=self.pitch_mm / (2 * self.ball_mm) * (1 - ratio**2),
            ftf=(1 - ratio) / 2,
        )


def checked_orders(bpfo: float, bpfi: float, bsf: float, ftf: float) -> FaultOrders:
    """Refuses what no bearing has, such as frequencies in hertz or orders in another sequence."""
    if not (0.1 < ftf < 1 and 1 < bpfo <= bpfi < MAX_ORDER and 0.5 < bsf < MAX_ORDER):
        raise InputError(
            f"BPFO {bpfo:g}, BPFI {bpfi:g}, BSF {bsf:g} and FTF {ftf:g} are not a bearing's orders: "
            "they are multiples of shaft speed, with FTF under 1 and BPFO no larger than BPFI"
        )
    return FaultOrders(bpfo, bpfi, bsf, ftf)


# docs/recordings.md names the source of each.
BEARINGS = {
    "6201": FaultOrders(2.62, 4.38, 1.8629, 0.3743),
    "6203": FaultOrders(3.0530, 4.9469, 1.9937, 0.3817),
    "6204": Geometry(8, 7.94, 34.57).orders,
    "6205": FaultOrders(3.5848, 5.4152, 2.3567, 0.39828),
    "6206": Geometry(9, 9.525, 46).orders,
    "6207": Geometry(9, 11, 53.5).orders,
    "6208": Geometry(9, 12, 60).orders,
    "61806": Geometry(19, 3.18, 35.5).orders,
    "22205": FaultOrders(6.1852, 8.8148, 2.7015, 0.4123),
    "30204": Geometry(15, 6.2, 35.8, 12.6).orders,
    "N204": Geometry(11, 7.5, 34).orders,
    "NJ204": Geometry(11, 7.5, 34).orders,
    "NU206": FaultOrders(5.24, 7.76, 2.49, 0.40),
    "ER-10": Geometry(8, 0.3125 * INCH_MM, 1.319 * INCH_MM).orders,
    "ER-16": Geometry(9, 7.94, 38.52).orders,
    "UER204": Geometry(8, 7.92, 34.55).orders,
    "ZA-2115": Geometry(16, 0.331 * INCH_MM, 2.815 * INCH_MM, 15.17).orders,
}

# ISO 15's outside diameters for the deep-groove series 60, 62 and 63, by bore code from 00 to 20.
_OUTSIDE_MM = {
    "60": (26, 28, 32, 35, 42, 47, 55, 62, 68, 75, 80, 90, 95, 100, 110, 115, 125, 130, 140, 145, 150),
    "62": (30, 32, 35, 40, 47, 52, 62, 72, 80, 85, 90, 100, 110, 120, 125, 130, 140, 150, 160, 170, 180),
    "63": (35, 37, 42, 47, 52, 62, 72, 80, 90, 100, 110, 120, 130, 140, 150, 160, 170, 180, 190, 200, 215),
}  # fmt: skip
_BORES_MM = (10, 12, 15, 17, *range(20, 105, 5))
# A ball's diameter over the outside diameter less the bore. It is 0.28 to 0.30 in `BEARINGS`' 6203 to 6208.
_BALL_OVER_SECTION = 0.3
# ISO 15 fixes only the envelope: each maker chooses the balls. So these have no race orders.
ESTIMATED_BEARINGS = {
    f"{series}{code:02}": FaultOrders.estimated(
        _BALL_OVER_SECTION * (outside - bore) / ((outside + bore) / 2)
    )
    for series, diameters in _OUTSIDE_MM.items()
    for code, (bore, outside) in enumerate(zip(_BORES_MM, diameters, strict=True))
}

_MAKER = r"(?:[a-z]{3,} ?|mb |kg )[ -]*"
# Seals, clearance and cage. A digit or `/22` straight after the size would make it another size.
_SUFFIX = r"(?:(?:[a-z]|[-. ]|/[a-z]|2(?:rs|rz|z))[-./ a-z0-9]*)?"


def bearing_orders(designation: str) -> FaultOrders:
    """`SKF 6205-2RS`, `6205ZZ/C3` and `6205` are one size. `62052` and `16205` are others."""
    for size, orders in (ESTIMATED_BEARINGS | BEARINGS).items():
        spelled = "[- ]?".join(re.findall(r"[A-Z]+|\d+", size))
        if re.fullmatch(f"({_MAKER})?{spelled}{_SUFFIX}", designation.strip(), re.IGNORECASE):
            return orders
    raise InputError(
        f"the geometry of bearing {designation!r} is not known (only 6000 to 6020, 6200 to 6220, "
        f"6300 to 6320, {', '.join(size for size in BEARINGS if size not in ESTIMATED_BEARINGS)}): "
        "give its geometry or its orders from its maker's data (`geometry`, `orders`), or leave it out"
    )


def describe_bearing(machine: Machine) -> str:
    orders = machine.orders
    if machine.has_orders:
        return f"BPFO {orders.bpfo:.4f}, BPFI {orders.bpfi:.4f}, BSF {orders.bsf:.4f}, FTF {orders.ftf:.4f}"
    if machine.is_estimated:
        return (
            f"geometry estimated from its size: BSF about {orders.bsf:.1f}, FTF about {orders.ftf:.2f}, "
            "any likely number of balls"
        )
    return "no bearing given: the orders of any bearing are searched"


def describe_machine(
    rpm: float | None = None,
    bearing: str | int | None = None,
    geometry: Sequence[float] | None = None,
    orders: Sequence[float] | None = None,
) -> Machine:
    """A machine as users give it. `geometry` has the fields of `Geometry`, and `orders` of `FaultOrders`."""
    if rpm is not None and not RPM_RANGE[0] <= rpm <= RPM_RANGE[1]:
        raise InputError(f"`rpm` takes {RPM_RANGE[0]} to {RPM_RANGE[1]:,} revolutions a minute, not {rpm:g}")
    if sum(given is not None for given in (bearing, geometry, orders)) > 1:
        raise InputError("give only one of `bearing`, `geometry` and `orders`")
    if orders is not None:
        if len(orders) != 4:
            raise InputError("`orders` takes four numbers: BPFO, BPFI, BSF and FTF")
        return Machine.of(rpm, checked_orders(*orders))
    if geometry is not None:
        if len(geometry) not in (3, 4) or not float(geometry[0]).is_integer():
            raise InputError(
                "`geometry` takes a whole number of balls, the ball and pitch diameters, and any angle"
            )
        return Machine.of(rpm, Geometry(int(geometry[0]), *geometry[1:]).orders)
    return Machine.of(rpm, None if bearing is None else bearing_orders(str(bearing)))
