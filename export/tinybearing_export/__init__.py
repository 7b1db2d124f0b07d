"""From a model file to C sources, firmware and their cost: see `export`, which is imported on first use."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinybearing_export.exporting import export

__all__ = ["export"]


def __getattr__(name: str) -> Any:
    if name != "export":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tinybearing_export.exporting import export

    return export
