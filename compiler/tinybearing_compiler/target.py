"""The chip that a network is compiled for."""

from dataclasses import dataclass

from tinybearing_compiler.errors import InputError


@dataclass(frozen=True)
class Target:
    """A Cortex-M4. `flash_bytes` and `ram_bytes` are what the network may take, the RAM in one piece.

    `flash_wait_states` is the flash's latency at `clock_hz`. It decides which kernels are the fastest, and
    what they cost in the cycle model.
    """

    name: str
    flash_bytes: int
    ram_bytes: int
    clock_hz: int
    flash_wait_states: int

    def __post_init__(self) -> None:
        if not (self.clock_hz > 0 and self.flash_wait_states >= 0):
            raise InputError("a target needs a `clock_hz` above 0, and `flash_wait_states` of 0 or more")
