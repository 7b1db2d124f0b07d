"""A recipe: the TOML file that says what a model reads, learns from and is made of."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SerializeAsAny, ValidationError, model_validator

from tinybearing.model_info import ModelInfo
from tinybearing.views import VIEWS
from tinybearing_compiler.errors import InputError
from tinybearing_train.recipe_table import RecipeTable, one_of
from tinybearing_train.sources import DEFAULT_SOURCE, SOURCES
from tinybearing_train.sources.source import Source
from tinybearing_train.stage import Stage

SHIPPED_DIR = Path(__file__).parent / "recipes"
# A larger file is no recipe, and is not read into memory: a chosen round figure.
MAX_RECIPE_BYTES = 2**16
# The entries with no `share` make up the rest, so this keeps the whole within 20 times their size. It is a
# chosen round figure.
MAX_TOTAL_SHARE = 0.95


def _parse_source(entry: object) -> object:
    if not isinstance(entry, dict):
        return entry
    name = str(entry.get("source", DEFAULT_SOURCE))
    if name not in SOURCES:
        raise ValueError(f"source {name!r} is not one of {', '.join(SOURCES)}")
    return SOURCES[name].model_validate(entry)


def _check_shares(sources: tuple[Source, ...]) -> tuple[Source, ...]:
    shares = [source.share for source in sources if source.share is not None]
    if shares and (len(shares) == len(sources) or sum(shares) > MAX_TOTAL_SHARE):
        raise ValueError(f"the shares may sum to {MAX_TOTAL_SHARE} at most, and one entry must have none")
    return sources


Sources = Annotated[
    tuple[Annotated[SerializeAsAny[Source], BeforeValidator(_parse_source)], ...],
    AfterValidator(_check_shares),
]


class Recipe(RecipeTable):
    """`data` holds the student's labelled examples, and `other` those of a second domain.

    `test` is scored once the model is finished, and has no effect on it. `teacher_learns` says which
    domain's labels the teacher is trained on. `thresholds` are stored in the model for the decision.
    """

    format_version: Literal[1] = 1
    view: Annotated[str, one_of(VIEWS)]
    labels: tuple[str, ...]
    thresholds: dict[str, float] = Field(default_factory=dict)
    seed: int = Field(default=0, ge=0, lt=2**32)
    data: Sources = Field(min_length=1)
    other: Sources = ()
    test: Sources = ()
    teacher_learns: Literal["data", "other"] = "data"
    teacher: Stage | None = None
    student: Stage

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.student.needs_teacher != (self.teacher is not None):
            raise ValueError("a [teacher] and a student loss that reads it go together")
        if self.teacher and self.teacher.needs_teacher:
            raise ValueError("the teacher's own losses cannot read a teacher")
        stages = [stage for stage in (self.teacher, self.student) if stage]
        if (self.teacher_learns == "other" or any(stage.needs_other for stage in stages)) != bool(self.other):
            raise ValueError("[[other]] recordings and a loss or teacher that reads them go together")
        # ModelInfo validates the labels and thresholds. Building one now refuses them before training.
        view = VIEWS[self.view]
        ModelInfo(view.name, view.version, view.sample_rate_hz, self.labels, self.thresholds)
        return self

    def as_provenance(self) -> dict[str, object]:
        """The form that a model file stores. It includes the defaults, since those may change."""
        return self.model_dump(mode="json")


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in SHIPPED_DIR.glob("*.toml"))


def load_recipe(name_or_path: str | Path) -> Recipe:
    name = str(name_or_path)
    path = SHIPPED_DIR / f"{name}.toml" if name in shipped_recipes() else Path(name)
    if not path.is_file():
        raise InputError(f"{name} is neither a file nor a shipped recipe ({', '.join(shipped_recipes())})")
    try:
        with path.open("rb") as file:
            return parse_recipe(file.read(MAX_RECIPE_BYTES + 1))
    except (InputError, OSError) as error:
        raise InputError(f"{name}: {error}") from error


def parse_recipe(content: bytes) -> Recipe:
    if len(content) > MAX_RECIPE_BYTES:
        raise InputError(f"a recipe may hold up to {MAX_RECIPE_BYTES // 2**10} KiB")
    try:
        return Recipe.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        raise InputError(_error_message(error)) from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not a TOML file in UTF-8: {error}") from error


def _error_message(error: ValidationError) -> str:
    """One problem, and an unknown key first: a misspelt key is also reported as a missing one."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    message = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
    return " ".join(f"{key}: {message.removeprefix('Value error, ')}".removeprefix(": ").split())
