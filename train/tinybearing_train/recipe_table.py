"""The base class of a recipe, and of each TOML table in it."""

from collections.abc import Collection
from typing import Self

from pydantic import AfterValidator, BaseModel, ConfigDict


class RecipeTable(BaseModel):
    """Frozen and validated. A misspelt key is an error, since ignoring it would train another model.

    A field's upper limit is a chosen round figure that catches a mistyped value, unless it says otherwise.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: object) -> Self:
        """A copy with some values changed. Unlike pydantic's `model_copy`, it validates them."""
        return self.model_validate({**dict(self), **changes})


def one_of(names: Collection[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"{name!r} is not one of {', '.join(names)}")
        return name

    return AfterValidator(check)
