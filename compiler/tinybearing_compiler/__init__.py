"""Compiles any int8 network to Cortex-M4 code: see `compile_network`.

Each name here is imported on first use, so that importing the package, or its errors, loads nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tinybearing_compiler.compilation import CompiledNetwork, compile_network
    from tinybearing_compiler.errors import InputError, JobError
    from tinybearing_compiler.target import Target

__all__ = ["CompiledNetwork", "InputError", "JobError", "Target", "compile_network"]

_MODULES = {
    "CompiledNetwork": "compilation",
    "InputError": "errors",
    "JobError": "errors",
    "Target": "target",
    "compile_network": "compilation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
