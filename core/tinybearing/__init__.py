"""Bearing faults from vibration: `diagnose`, `read_recording` and `evaluate`.

Each name is loaded on first use, so that importing the package, as `--help` does, is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tinybearing_compiler.errors import InputError, JobError

if TYPE_CHECKING:
    from tinybearing.api import Diagnosis, Evaluation, Recording, diagnose, evaluate, read_recording

__all__ = [
    "Diagnosis",
    "Evaluation",
    "InputError",
    "JobError",
    "Recording",
    "diagnose",
    "evaluate",
    "read_recording",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("tinybearing.api"), name)


def __dir__() -> list[str]:
    return __all__
