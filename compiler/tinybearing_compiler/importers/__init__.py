"""Reads a network from an int8 .tflite or a quantised ONNX file. The two are told apart by content."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tinybearing_compiler.errors import InputError
from tinybearing_compiler.graph import Graph
from tinybearing_compiler.graph.limits import MAX_MODEL_BYTES
from tinybearing_compiler.graph.tflite_operation import FILE_IDENTIFIER


@dataclass(frozen=True, eq=False)
class NetworkFile:
    """`metadata` is what the file holds under the key that its reader asked for."""

    content: bytes
    graph: Graph
    metadata: str | bytes | None

    @property
    def is_tflite(self) -> bool:
        return _is_tflite(self.content)


def read_network(path: Path, metadata_key: str | None = None) -> NetworkFile:
    try:
        with path.open("rb") as file:
            content = file.read(min(path.stat().st_size, MAX_MODEL_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    with naming_file(path):
        return parse_network(content, metadata_key)


def parse_network(content: bytes, metadata_key: str | None = None) -> NetworkFile:
    """Each format's library is slow to import, so only the one that the file needs is loaded."""
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"a model file may hold up to {MAX_MODEL_BYTES // 2**20} MiB")
    if _is_tflite(content):
        from tinybearing_compiler.importers.tflite import read_tflite

        return NetworkFile(content, *read_tflite(content, metadata_key))

    from tinybearing_compiler.importers.onnx import read_onnx

    lowered = read_onnx(content, metadata_key)
    return NetworkFile(content, lowered.graph, lowered.metadata)


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Puts the file's name before any refusal of its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _is_tflite(content: bytes) -> bool:
    return content[4:8] == FILE_IDENTIFIER
