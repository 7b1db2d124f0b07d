"""A disk cache of each window's features, which take longer to compute than a small network to train."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache

import numpy as np
from numpy.typing import NDArray

from tinybearing.machine import Machine
from tinybearing.simulator import EXAMPLE_MACHINE
from tinybearing.window import Window
from tinybearing_compiler.toolchain import cache_dir
from tinybearing_train.encodings import ENCODINGS

# How long to wait for another process that is writing to the cache: a chosen round figure.
LOCK_TIMEOUT_S = 120

Encoder = Callable[[Window, Machine], NDArray[np.int8] | None]


@contextmanager
def cached_encoder(encoding_name: str) -> Iterator[Encoder]:
    """Gives a function from a window to its features, or to None if the fault frequencies are unresolved."""
    encoding = ENCODINGS[encoding_name]
    path = cache_dir() / "features" / f"{encoding_name}-{_fingerprint(encoding_name)}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_S, isolation_level=None)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, features BLOB)")

        def encode(window: Window, machine: Machine) -> NDArray[np.int8] | None:
            key = hashlib.sha256(window.samples.tobytes() + repr(machine).encode()).digest()
            row = database.execute("SELECT features FROM features WHERE key = ?", (key,)).fetchone()
            if row is None:
                features = encoding.features(window, machine)
                row = (features.values.tobytes() if features.signs.resolved else b"",)
                database.execute("INSERT OR REPLACE INTO features VALUES (?, ?)", (key, *row))
            return np.frombuffer(row[0], np.int8).reshape(encoding.view.shape) if row[0] else None

        yield encode


@cache
def _fingerprint(encoding_name: str) -> str:
    """The view's version, and a hash of its features of fixed noise, in case an edit kept the version."""
    encoding = ENCODINGS[encoding_name]
    noise = np.random.default_rng(0).integers(-(2**14), 2**14, encoding.view.window_samples, dtype=np.int16)
    features = encoding.features(Window(noise, 1.0), EXAMPLE_MACHINE).values
    return f"{encoding.view.version}-{hashlib.sha256(features.tobytes()).hexdigest()[:12]}"
