"""Has `bearing-datasets` build a dataset, from the internet or from files already downloaded."""

import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import bearing_datasets
from bearing_datasets.build import load_spec
from bearing_datasets.sources import DownloadError

from tinybearing_compiler.errors import InputError, JobError
from tinybearing_compiler.toolchain import cache_dir


@contextmanager
def built(name: str, downloads: Path | None, patterns: Sequence[str]) -> Iterator[bearing_datasets.Dataset]:
    """What is fetched is kept. What comes from `downloads` is not checked by hash, and so is not kept."""
    if downloads is None:
        root = bearing_datasets.get_root()[0] or cache_dir() / "datasets"
        part_name = f"{name}-{zlib.crc32(repr(sorted(patterns)).encode()):08x}" if patterns else None
        yield _build(name, name, root, files=list(patterns) or None, as_name=part_name)
        return
    if not downloads.is_dir():
        raise InputError(
            f"`downloads` takes the folder of the publisher's files, and {downloads} is not a folder"
        )
    with tempfile.TemporaryDirectory(prefix="dataset-", dir=cache_dir()) as scratch:
        definition = Path(scratch) / "definition"
        _define_locally(name, downloads, patterns, definition)
        yield _build(name, definition, Path(scratch) / "root")


def _define_locally(name: str, downloads: Path, patterns: Sequence[str], definition: Path) -> None:
    """The package's own reader for `name`, as a private dataset whose source is `downloads`."""
    spec = load_spec(name)
    shutil.copytree(spec.pop("dir"), definition, ignore=shutil.ignore_patterns("files.lock.json"))
    source = {"type": "local", "path": str(downloads.resolve()), "include": list(patterns) or "*"}
    # JSON is YAML too.
    text = json.dumps({**spec, "sources": [source], "files": None}, ensure_ascii=False)
    (definition / "dataset.yaml").write_text(text, encoding="utf-8")


def _build(name: str, definition: str | Path, root: Path, **subset: object) -> bearing_datasets.Dataset:
    try:
        return bearing_datasets.Dataset(bearing_datasets.build(definition, root, **subset))
    except DownloadError as error:
        raise JobError(f"cannot get {name}: {_one_line(error)}") from error
    # Each dataset has its own reader, which fails in its own way on a missing or foreign file.
    except Exception as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            raise
        expected = json.loads((load_spec(name)["dir"] / "files.lock.json").read_bytes())[0]["name"]
        raise InputError(
            f"cannot build {name} from these files, which must be named as published, such as {expected!r}: "
            f"{_one_line(error)}"
        ) from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__
