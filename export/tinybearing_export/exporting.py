"""From a model file to everything that a board needs, built once for each content and then reused."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from filelock import FileLock

import tinybearing
from tinybearing.model import Model, ModelFile, read_model_file
from tinybearing.toolchain import firmware_dir
from tinybearing_compiler import toolchain
from tinybearing_export.publishing import publish
from tinybearing_export.report import REPORT_FILE, Report

KEPT_EXPORTS = 64


def export(model: str | Path | Model, engine: str, out: Path, optimize: str = "speed") -> Report:
    """`out` changes only once the whole export has been built."""
    finished = cached_export(model, engine, optimize)
    publish(finished, out)
    return json.loads((finished / REPORT_FILE).read_bytes())


def cached_export(model: str | Path | Model, engine: str = "tuned", optimize: str = "speed") -> Path:
    """A finished export in the user's cache, to be read and never changed."""
    file = ModelFile(model.tflite, model.graph, model) if isinstance(model, Model) else read_model_file(model)
    exports = toolchain.cache_dir() / "exports"
    exports.mkdir(exist_ok=True)
    folder = exports / _content_key(file.content, engine, optimize)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            from tinybearing_export.building import build_export

            unfinished = folder.with_suffix(".unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                build_export(file, engine, optimize, unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        os.utime(folder)
    _forget_oldest(exports)
    return folder


def _content_key(content: bytes, engine: str, optimize: str) -> str:
    """Covers all that goes into an export: the model, the options, our own sources and the toolchain."""
    compiler = toolchain.arm_gcc().resolve()
    digest = hashlib.sha256(content)
    digest.update(repr((engine, optimize, compiler, compiler.stat().st_mtime_ns)).encode())
    trees = [
        (Path(tinybearing.__file__).parent, "*.py"),
        (Path(__file__).parent, "*.py"),
        (firmware_dir(), "*"),
    ]
    if engine == "cmsis-nn":
        trees += [(toolchain.cmsis_nn_dir() / part, "*.[ch]") for part in ("Include", "Source")]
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
