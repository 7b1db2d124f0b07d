"""Public datasets as float32 arrays and a manifest, through the `bearing-datasets` package."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bearing_datasets
import numpy as np
from filelock import FileLock
from tqdm import tqdm

from tinybearing.datasets.manifest import FOLDER_MANIFEST, read_manifest
from tinybearing.datasets.public.building import built
from tinybearing.datasets.public.rigs import rig_named
from tinybearing.datasets.public.rows import (
    COLUMNS,
    ManifestRow,
    Signal,
    bearing_signals,
    conversion,
    plain_row,
)
from tinybearing.text import csv_line
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.toolchain import cache_dir

HEADER = csv_line(COLUMNS)


@dataclass(frozen=True)
class AddedDataset:
    manifest: Path
    recordings: int
    licence: str
    citation: str


def add_dataset(
    name: str, out: Path, downloads: Path | None = None, patterns: Sequence[str] = ()
) -> AddedDataset:
    """Writes the folder `out/name`, and adds its rows to the manifest beside it.

    `downloads` holds the publisher's files, where they are not to be fetched. `patterns` pick some of them.
    """
    rig = rig_named(name)
    _check_free(name, out)
    with built(rig.package_name, downloads, patterns) as dataset:
        signals = bearing_signals(dataset.metadata().to_dict("records"))
        rows = [(signal, row) for signal in signals if (row := rig.revise(plain_row(name, signal), signal))]
        if not rows:
            raise InputError(
                f"{name} has no acceleration that is sampled fast enough to show a bearing fault"
            )
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as staging:
            folder = Path(staging) / name
            lines = _write_arrays(dataset, rows, folder)
            with FileLock(cache_dir() / "manifest.lock"):
                _check_free(name, out)
                folder.rename(out / name)
                _append(out / FOLDER_MANIFEST, lines)
        citation = " ".join(dataset.cite().split())
        return AddedDataset(out / FOLDER_MANIFEST, len(rows), dataset.manifest["license"], citation)


def _check_free(name: str, out: Path) -> None:
    manifest = out / FOLDER_MANIFEST
    if out.exists() and not out.is_dir():
        raise InputError(f"`out` takes a folder, and {out} is a file")
    if (out / name).exists() or (out / name).is_symlink():
        raise InputError(f"{out / name} is there already: remove it and its rows, or choose another `out`")
    if manifest.exists():
        with manifest.open(encoding="utf-8-sig", errors="replace") as file:
            if file.readline(2 * len(HEADER)).rstrip() != HEADER.rstrip():
                raise InputError(
                    f"{manifest} has other columns than this command writes: choose another `out`"
                )
            has_rows = any(line.strip() for line in file)
        if has_rows and any(entry.dataset == name for entry in read_manifest(manifest)):
            raise InputError(f"{manifest} lists {name} already: remove those rows, or choose another `out`")


def _write_arrays(
    dataset: bearing_datasets.Dataset, rows: Sequence[tuple[Signal, ManifestRow]], folder: Path
) -> str:
    """Gives the manifest's lines. A number keeps apart the names that differ only in what is replaced."""
    folder.mkdir()
    lines = []
    for number, (signal, row) in enumerate(tqdm(rows, f"{folder.name}: write", unit="recording")):
        stem = re.sub(r"[^A-Za-z0-9.-]+", "_", signal["signal_id"])[:120]
        path = folder / f"{number:04}_{stem}.npy"
        np.save(path, dataset.signal(signal["signal_id"], unit=conversion(signal), dtype=np.float32))
        lines.append(csv_line(row.cells(f"{folder.name}/{path.name}")))
    return "".join(lines)


def _append(manifest: Path, lines: str) -> None:
    earlier = manifest.read_bytes() if manifest.exists() else b""
    lead_in = HEADER if not earlier else "" if earlier.endswith(b"\n") else "\n"
    with manifest.open("a", encoding="utf-8", newline="") as file:
        file.write(lead_in + lines)
