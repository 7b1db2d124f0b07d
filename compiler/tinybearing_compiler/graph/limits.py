"""The largest model that is read at all, so that a corrupt file cannot exhaust the host's memory or time.

Each limit is a chosen round figure, far past what a Cortex-M4 can hold or run.
"""

from dataclasses import dataclass

from tinybearing_compiler.errors import InputError

MAX_MODEL_BYTES = 64 * 2**20
# Operators in the file, before quantisation nodes and the like are folded away.
MAX_NODES = 20_000
MAX_LAYERS = 2_000
MAX_OPERANDS = 256
MAX_RANK = 5
MAX_NAME_CHARACTERS = 100
MAX_TENSOR_ELEMENTS = 2**24
MAX_GRAPH_ELEMENTS = 2**26
# Multiply-accumulates, and the taps of pooling windows.
MAX_GRAPH_OPERATIONS = 2**32


@dataclass
class LimitCounter:
    """A running total that refuses the model once it passes `limit`, before the rest is in memory."""

    what: str
    limit: int
    total: int = 0

    def add(self, amount: int) -> None:
        self.total += amount
        if self.total > self.limit:
            raise InputError(f"the model has more than {self.limit:,} {self.what}, which is the limit")
