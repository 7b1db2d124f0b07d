"""The largest model that is read at all. Each limit is far past what a Cortex-M4 can hold."""

from dataclasses import dataclass

from tinybearing_compiler.errors import InputError

MAX_MODEL_BYTES = 64 * 2**20
MAX_NODES = 20_000  # operators in the file, before quantisation nodes and the like are folded away
MAX_LAYERS = 2_000
MAX_OPERANDS = 256
MAX_RANK = 5
MAX_NAME_CHARACTERS = 100
MAX_TENSOR_ELEMENTS = 2**24
MAX_GRAPH_ELEMENTS = 2**26
MAX_GRAPH_STEPS = 2**32  # multiply-accumulates, and the taps of pooling windows


@dataclass
class Allowance:
    """Counts as a model is read, so that an oversized one is refused before it is all in memory."""

    what: str
    limit: int
    used: int = 0

    def spend(self, amount: int) -> None:
        self.used += amount
        if self.used > self.limit:
            raise InputError(f"the model has more than {self.limit:,} {self.what}, which is the limit")
