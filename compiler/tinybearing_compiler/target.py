"""The chip that a network is compiled for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A Cortex-M4. `flash_bytes` and `ram_bytes` are what the network may take, the RAM in one piece."""

    name: str
    flash_bytes: int
    ram_bytes: int
    clock_hz: int
    flash_wait_states: int
