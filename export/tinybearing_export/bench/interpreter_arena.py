"""The arena that the real TFLite Micro interpreter needs for a model, on this machine."""

import os
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tinybearing_compiler.graph import Graph
from tinybearing_compiler.graph.tflite_writer import write_tflite
from tinybearing_compiler.tflite_micro import ARENA_ALIGNMENT_BYTES, arena_bytes, planned_bytes

_STDERR = 2


def least_arena_bytes(graph: Graph) -> int:
    """The smallest arena in which it loads the model, between the tensors alone and our safe estimate."""
    from tflite_micro.python.tflite_micro import runtime

    content = write_tflite(graph, {})

    def loads(size_bytes: int) -> bool:
        try:
            runtime.Interpreter.from_bytes(content, arena_size=size_bytes)
        except RuntimeError:
            return False
        return True

    sizes = range(planned_bytes(graph), arena_bytes(graph) + 1, ARENA_ALIGNMENT_BYTES)
    with _stderr_silenced():
        return sizes[bisect_left(sizes, True, key=loads)]


@contextmanager
def _stderr_silenced() -> Iterator[None]:
    """The interpreter's C++ prints each allocation that fails."""
    saved = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(saved, _STDERR)
        os.close(saved)
