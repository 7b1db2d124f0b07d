"""A study is a table: a row for each method, and a column for each test of each case."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from tinybearing_train.sources.recordings import RecordingSource
from tinybearing_train.stage import Stage

CONTROL_NAME = "Control: level and shaft speed only"
# The time between a quick study's windows, which leaves few of them: a chosen round figure.
QUICK_HOP_S = 1.0

RecordingSources = tuple[RecordingSource, ...]


class StudySize(Enum):
    """QUICK only shows that a study runs. SHORT suits a laptop. FULL is the paper's size and schedule."""

    QUICK = "quick"
    SHORT = "short"
    FULL = "full"

    @property
    def default_seeds(self) -> int:
        return {StudySize.QUICK: 1, StudySize.SHORT: 3, StudySize.FULL: 5}[self]

    def resize(self, paper_stage: Stage, short_changes: Mapping[str, object]) -> Stage:
        """The paper's stage at this size. `short_changes` turn it into the SHORT one."""
        if self is StudySize.FULL:
            return paper_stage
        short = paper_stage.replace(**short_changes)
        if self is StudySize.SHORT:
            return short
        return short.replace(width=short.width / 4, epochs=2, steps_per_epoch=2, batch_size=8)


@dataclass(frozen=True)
class Fold:
    """One split. `data` and `other` are as in a recipe, and `tests` is keyed by each column's heading."""

    data: RecordingSources
    other: RecordingSources
    tests: Mapping[str, RecordingSources]


@dataclass(frozen=True)
class Case:
    """A transfer from one domain to another, such as from one speed or one machine.

    The seeds take the folds in turn, so that each bearing or severity is held out once.
    """

    name: str
    labels: tuple[str, ...]
    folds: tuple[Fold, ...]

    def fold(self, seed: int) -> Fold:
        return self.folds[seed % len(self.folds)]

    def miniature(self) -> "Case":
        """The first fold, with few windows."""

        def sparse(sources: RecordingSources) -> RecordingSources:
            return tuple(source.replace(hop_s=QUICK_HOP_S) for source in sources)

        fold = self.folds[0]
        tests = {heading: sparse(sources) for heading, sources in fold.tests.items()}
        return Case(self.name, self.labels, (Fold(sparse(fold.data), sparse(fold.other), tests),))


@dataclass(frozen=True)
class Method:
    """A way to train a classifier. With no student it is the control, which sees only level and shaft speed.

    `encoding` is a key of `ENCODINGS`, and `oversample` one of `OVERSAMPLERS`. With `snr_db`, each training
    window also gets a noisy copy, at one of those signal-to-noise ratios.
    """

    encoding: str
    student: Stage | None = None
    teacher: Stage | None = None
    teacher_learns: Literal["data", "other"] = "data"
    snr_db: tuple[float, ...] = ()
    oversample: str | None = None


@dataclass(frozen=True)
class Study:
    """With `deploys`, each network is scored in int8, and its size and cost join the table.

    With `plots_inputs`, the figures include each method's input image of each class.
    """

    title: str
    cases: tuple[Case, ...]
    methods: Mapping[str, Method]
    deploys: bool = False
    plots_inputs: bool = False
