"""From a model file to everything that a board needs, built once for each content and then reused."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from filelock import FileLock

import tinybearing
import tinybearing_compiler
from tinybearing.boards import DEFAULT_BOARD
from tinybearing.model import DEFAULT_MODEL, Model, ModelFile, read_model_file
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_compiler.backends import DEFAULT_ENGINE, DEFAULT_OPTIMIZATION, backend_for
from tinybearing_export.export_report import REPORT_FILE, ExportReport
from tinybearing_export.publishing import publish

# How many exports the cache keeps, the most recently used. A chosen round figure.
KEPT_EXPORTS = 64


def export(
    model: str | Path | Model = DEFAULT_MODEL,
    engine: str = DEFAULT_ENGINE,
    out: str | Path = "build/export",
    optimize: str = DEFAULT_OPTIMIZATION,
    board: str = DEFAULT_BOARD,
) -> ExportReport:
    """Writes the model's .tflite file, sources, library and firmware into `out`, and gives its report.

    `model` is a shipped model's name, a path to any int8 .tflite or quantised ONNX file, or a Model.
    `out` changes only once the whole export has been built.
    """
    finished = cached_export(model, engine, optimize, board)
    publish(finished, Path(out))
    return json.loads((finished / REPORT_FILE).read_bytes())


def cached_export(
    model: str | Path | Model,
    engine: str = DEFAULT_ENGINE,
    optimize: str = DEFAULT_OPTIMIZATION,
    board: str = DEFAULT_BOARD,
) -> Path:
    """A finished export in the user's cache, to be read and never changed."""
    file = ModelFile.of(model) if isinstance(model, Model) else read_model_file(model)
    exports = toolchain.cache_dir() / "exports"
    exports.mkdir(exist_ok=True)
    folder = exports / _content_key(file.content, engine, optimize, board)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            from tinybearing_export.building import build_export

            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                build_export(file, engine, optimize, board, unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        os.utime(folder)
    _forget_oldest(exports)
    return folder


def _content_key(content: bytes, engine: str, optimize: str, board: str) -> str:
    """Covers all that goes into an export: the model, the options, our own sources and the toolchain."""
    backend, arm_gcc = backend_for(engine), toolchain.arm_gcc().resolve()
    digest = hashlib.sha256(content)
    digest.update(repr((engine, optimize, board, arm_gcc, arm_gcc.stat().st_mtime_ns)).encode())
    packages = (tinybearing_compiler.__file__, tinybearing.__file__, __file__)
    trees = [(Path(package).parent, "*.py") for package in packages]
    trees += [(firmware_dir(), "*"), *((folder, "*.h") for folder in backend.include_dirs)]
    trees += [(source.parent, source.name) for source in backend.sources]
    for root, pattern in trees:
        for path in sorted(filter(Path.is_file, root.rglob(pattern))):
            digest.update(f"\0{path.relative_to(root)}\0".encode() + path.read_bytes())
    return digest.hexdigest()[:32]


def _forget_oldest(exports: Path) -> None:
    with FileLock(exports / "forgetting.lock"):
        finished = [path for path in exports.iterdir() if not path.suffix]
        for folder in sorted(finished, key=lambda path: path.stat().st_mtime)[:-KEPT_EXPORTS]:
            shutil.rmtree(folder.rename(folder.with_suffix(".unfinished")))
            folder.with_suffix(".lock").unlink(missing_ok=True)
