"""What every source of examples provides."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from tinybearing.datasets.manifest import Entry
from tinybearing_train.examples import Examples
from tinybearing_train.settings import Settings


@dataclass(frozen=True)
class Request:
    """`encoding` names a view, or one of the studies' other inputs. `manifest` is empty if none was given."""

    encoding: str
    labels: tuple[str, ...]
    manifest: Sequence[Entry]
    seed: int
    show_progress: bool = False


class Source(Settings):
    """One [[data]], [[other]] or [[test]] entry of a recipe."""

    source: str
    # Its examples are repeated or thinned to be this share of the whole.
    share: float | None = Field(default=None, gt=0, lt=1)

    @abstractmethod
    def examples(self, request: Request) -> Examples: ...

    def stretches(self, request: Request) -> Mapping[Hashable, tuple[float, float]]:
        """The part that it reads of each real signal, by which a test is checked for leaks."""
        return {}
