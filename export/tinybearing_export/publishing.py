"""Puts a finished export into the user's folder, which may hold files of their own."""

import hashlib
import json
import logging
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from tinybearing_compiler.errors import InputError

# Holds the staged files, and the list of those that the last export wrote. The next may replace no others.
BOOKKEEPING_FOLDER = ".tinybearing"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

# Each file's name in the export, and the digest of its content.
Listing = set[tuple[str, str]]


def publish(finished: Path, out: Path) -> None:
    """Stages a copy of everything first. Only renames change `out`, and a failure undoes them."""
    paths = filter(Path.is_file, finished.rglob("*"))
    new = {(path.relative_to(finished).as_posix(), _digest(path)) for path in paths}
    bookkeeping = out / BOOKKEEPING_FOLDER
    try:
        bookkeeping.mkdir(parents=True, exist_ok=True)
        with FileLock(bookkeeping / "lock"):
            earlier = _read_listing(bookkeeping, out)
            exported = {name for name, _ in earlier}
            new = {entry for entry in new if entry[0] in exported or not _user_has_same_file(out, *entry)}
            _clear_staging(bookkeeping)
            try:
                shutil.copytree(finished, bookkeeping / "new", copy_function=shutil.copyfile)
                moves = [
                    _retirement(bookkeeping, out, name, earlier)
                    for name in sorted(exported)
                    if (out / name).is_file()
                ]
                moves += [(bookkeeping / "new" / name, out / name) for name, _ in sorted(new)]
                with _uninterrupted():
                    _write_listing(bookkeeping, earlier | new)
                    _move_all_or_none(moves)
                    _write_listing(bookkeeping, new)
                    _remove_empty_folders(out, exported)
            finally:
                _clear_staging(bookkeeping)
    except OSError as error:
        raise InputError(f"cannot write the export to {out}: {error.strerror or error}") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _read_listing(bookkeeping: Path, out: Path) -> Listing:
    """Leaves out any name outside `out`, so that a damaged list cannot have other files removed."""
    try:
        entries = {(name, digest) for name, digest in json.loads((bookkeeping / "files.json").read_bytes())}
        return {entry for entry in entries if (out / entry[0]).parent.resolve().is_relative_to(out.resolve())}
    except (FileNotFoundError, TypeError, ValueError):
        return set()


def _write_listing(bookkeeping: Path, listing: Listing) -> None:
    (bookkeeping / "files.new").write_text(json.dumps(sorted(listing)))
    (bookkeeping / "files.new").replace(bookkeeping / "files.json")


def _user_has_same_file(out: Path, name: str, digest: str) -> bool:
    """An equal file of the user's, such as the model being exported, stays theirs. Any other is refused."""
    exists = (out / name).exists()
    if exists and _digest(out / name) != digest:
        raise InputError(f"{out / name} is not from an earlier export: move it, or choose another `out`")
    return exists


def _retirement(bookkeeping: Path, out: Path, name: str, earlier: Listing) -> tuple[Path, Path]:
    """The rename that removes a file of the last export, or keeps it as another if the user changed it."""
    digest = _digest(out / name)
    if (name, digest) in earlier:
        return out / name, bookkeeping / "old" / name
    kept = out / f"{name}.{digest}.kept"
    logging.getLogger(__name__).warning("%s was changed after the last export: keeping it as %s", name, kept)
    return out / name, kept


def _clear_staging(bookkeeping: Path) -> None:
    for name in ("new", "old"):
        shutil.rmtree(bookkeeping / name, ignore_errors=True)


def _move_all_or_none(moves: list[tuple[Path, Path]]) -> None:
    for _, target in moves:
        target.parent.mkdir(parents=True, exist_ok=True)
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except OSError:
        for source, target in reversed(done):
            target.replace(source)
        raise


def _remove_empty_folders(out: Path, names: set[str]) -> None:
    for name in names:
        for folder in Path(name).parents[:-1]:
            with suppress(OSError):
                (out / folder).rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and `kill` until the block ends. Python gives signals only to the main thread."""
    held: list[int] = []
    stops = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    handlers = {stop: signal.signal(stop, lambda number, _: held.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
        for number in held:
            signal.raise_signal(number)
