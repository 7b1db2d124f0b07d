"""The back ends, each of which gives a kernel for every layer. All compute the same bits.

A back end's module is imported only when it is used, so the names here can be read without loading NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.target import Target

if TYPE_CHECKING:
    from tinybearing_compiler.schedule import Schedule, ScheduledKernel

# By the engine's name as users give it: the module here that defines its BACKEND.
_MODULES = {
    "tuned": "thumb2",
    "cmsis-nn": "cmsis_nn",
}

ENGINES = tuple(_MODULES)
DEFAULT_ENGINE = "tuned"
# What the kernels spend least of: cycles, or flash.
OPTIMIZATIONS = ("speed", "size")
DEFAULT_OPTIMIZATION = "speed"


@dataclass(frozen=True)
class KernelLibrary:
    """Third-party C that a back end's kernels call. It is built from its sources, and never copied.

    `find_folder` gives its folder on this machine, and a user's CMake build names one in `cmake_variable`.
    `header` and `source_patterns` are relative to that folder.
    """

    name: str
    find_folder: Callable[[], Path]
    cmake_variable: str
    header: str
    source_patterns: tuple[str, ...]

    @property
    def sources(self) -> list[Path]:
        folder = self.find_folder()
        return [path for pattern in self.source_patterns for path in sorted(folder.glob(pattern))]

    @property
    def include_dir(self) -> Path:
        return (self.find_folder() / self.header).parent


@dataclass(frozen=True)
class Backend:
    """`select_kernels` takes the schedule, the target and one of OPTIMIZATIONS. It may fuse groups."""

    select_kernels: Callable[["Schedule", Target, str], list["ScheduledKernel"]]
    library: KernelLibrary | None = None

    @property
    def sources(self) -> list[Path]:
        """What must be compiled beside the generated files."""
        return self.library.sources if self.library else []

    @property
    def include_dirs(self) -> list[Path]:
        return [self.library.include_dir] if self.library else []


def backend_for(engine: str) -> Backend:
    if engine not in ENGINES:
        raise InputError(f"`engine` must be one of {', '.join(ENGINES)}, not {engine!r}")
    backend: Backend = import_module(f"{__name__}.{_MODULES[engine]}").BACKEND
    return backend


def library_folders() -> dict[str, Path]:
    """The CMake variables with which a project finds the library of whichever back end made its network."""
    libraries = filter(None, (backend_for(engine).library for engine in ENGINES))
    return {library.cmake_variable: library.find_folder() for library in libraries}
