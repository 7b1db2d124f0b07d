"""What every source of examples provides."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from pydantic import Field

from tinybearing.datasets.manifest import Entry
from tinybearing_train.examples import Examples
from tinybearing_train.recipe_table import RecipeTable


@dataclass(frozen=True)
class SourceContext:
    """What all the sources of one run have in common.

    `encoding` is a key of `ENCODINGS`. An example's class index is its label's position in `labels`.
    `manifest` is empty if none was given.
    """

    encoding: str
    labels: tuple[str, ...]
    manifest: Sequence[Entry]
    seed: int
    show_progress: bool = False


class Source(RecipeTable):
    """One [[data]], [[other]] or [[test]] entry of a recipe."""

    # Its key in `SOURCES`.
    source: str
    # Its examples are repeated or subsampled to be this fraction of the whole.
    share: float | None = Field(default=None, gt=0, lt=1)

    @abstractmethod
    def examples(self, context: SourceContext) -> Examples: ...

    def stretches(self, context: SourceContext) -> Mapping[Hashable, tuple[float, float]]:
        """For each real signal that it reads: from where to where, as fractions of the signal's length."""
        return {}
