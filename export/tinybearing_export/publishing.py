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

# Lists the files that an export wrote, which are the only ones that the next may replace or remove.
BOOKKEEPING_FOLDER = ".tinybearing"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Listing = set[tuple[str, str]]  # a file's name in the export, and the digest of its content


def publish(finished: Path, out: Path) -> None:
    """Copies everything aside first. Only renames change `out`, and a failure undoes them."""
    paths = filter(Path.is_file, finished.rglob("*"))
    new = {(path.relative_to(finished).as_posix(), _digest(path)) for path in paths}
    books = out / BOOKKEEPING_FOLDER
    try:
        books.mkdir(parents=True, exist_ok=True)
        with FileLock(books / "lock"):
            earlier = _listed(books, out)
            ours = {name for name, _ in earlier}
            new = {entry for entry in new if entry[0] in ours or not _already_there(out, *entry)}
            _clear(books)
            try:
                shutil.copytree(finished, books / "new", copy_function=shutil.copyfile)
                moves = [
                    _way_out(books, out, name, earlier) for name in sorted(ours) if (out / name).is_file()
                ]
                moves += [(books / "new" / name, out / name) for name, _ in sorted(new)]
                with _uninterrupted():
                    _write_list(books, earlier | new)
                    _move_all_or_none(moves)
                    _write_list(books, new)
                    _remove_empty_folders(out, ours)
            finally:
                _clear(books)
    except OSError as error:
        raise InputError(f"cannot write the export to {out}: {error.strerror or error}") from error


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _listed(books: Path, out: Path) -> Listing:
    try:
        entries = {(name, digest) for name, digest in json.loads((books / "files.json").read_bytes())}
        return {entry for entry in entries if (out / entry[0]).parent.resolve().is_relative_to(out.resolve())}
    except (FileNotFoundError, TypeError, ValueError):
        return set()


def _write_list(books: Path, listing: Listing) -> None:
    (books / "files.new").write_text(json.dumps(sorted(listing)))
    (books / "files.new").replace(books / "files.json")


def _already_there(out: Path, name: str, digest: str) -> bool:
    """An equal file of the user's, such as the model being exported, stays theirs."""
    exists = (out / name).exists()
    if exists and _digest(out / name) != digest:
        raise InputError(f"{out / name} is not from an earlier export: move it, or choose another --out")
    return exists


def _way_out(books: Path, out: Path, name: str, earlier: Listing) -> tuple[Path, Path]:
    """Where a file of the last export goes: away, unless the user has changed it since."""
    digest = _digest(out / name)
    if (name, digest) in earlier:
        return out / name, books / "old" / name
    kept = out / f"{name}.{digest}.kept"
    logging.getLogger(__name__).warning("%s was changed after the last export: keeping it as %s", name, kept)
    return out / name, kept


def _clear(books: Path) -> None:
    for name in ("new", "old"):
        shutil.rmtree(books / name, ignore_errors=True)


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
