"""Examples from the simulator, each of a different random machine."""

import hashlib

import numpy as np
from joblib import Memory, Parallel, delayed
from numpy.typing import NDArray
from pydantic import Field
from tqdm import tqdm

from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator.survey import LABEL_SHARES, random_run
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.toolchain import cache_dir
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.examples import Examples
from tinybearing_train.sources.source import Request, Source

BATCH_MACHINES = 500
PROBE_MACHINES = 32
# Every fourth run is cut short, to the view's least length or a little more.
SHORT_RUN_PERIOD = 4


class Simulated(Source):
    source: str = "simulated"
    machines: int = Field(ge=1, le=500_000)
    # Two entries with the same stream give the same machines; a test wants its own.
    stream: int = Field(default=0, ge=0)
    # Each healthy example counts this many times, which makes false alarms dearer than misses.
    healthy_weight: int = Field(default=1, ge=1, le=10)

    def examples(self, request: Request) -> Examples:
        if not set(request.labels) & set(LABEL_SHARES):
            raise InputError(f"the simulator gives only these labels: {', '.join(LABEL_SHARES)}")
        stream = (request.seed, self.stream)
        # The key holds what the code makes today, so that no edit to it can meet a stale batch.
        probe, probe_labels = _batch(request.encoding, stream, 0, PROBE_MACHINES, "")
        fingerprint = hashlib.sha256(probe.tobytes() + probe_labels.tobytes()).hexdigest()
        cached_batch = Memory(cache_dir() / "simulated", verbose=0).cache(_batch)
        firsts = range(0, self.machines, BATCH_MACHINES)
        batches = Parallel(n_jobs=-1 if len(firsts) > 1 else 1, return_as="generator")(
            delayed(cached_batch)(
                request.encoding, stream, first, min(BATCH_MACHINES, self.machines - first), fingerprint
            )
            for first in firsts
        )
        shown = tqdm(batches, "simulating", len(firsts), unit="batch", disable=not request.show_progress)
        features, names = (np.concatenate(parts) for parts in zip(*shown, strict=True))
        repeats = np.isin(names, request.labels) * np.where(names == "healthy", self.healthy_weight, 1)
        labels = np.array([request.labels.index(name) for name in names.repeat(repeats)], np.int64)
        return Examples(features.repeat(repeats, axis=0), labels)


def _batch(
    encoding_name: str, stream: tuple[int, int], first: int, count: int, _fingerprint: str
) -> tuple[NDArray[np.int8], NDArray[np.str_]]:
    encoding = ENCODINGS[encoding_name]
    view = encoding.view
    features, labels = [], []
    for index in range(first, first + count):
        shortened = min(view.window_samples, view.min_samples + (index % 3 == 0) * view.window_samples // 8)
        view_samples = view.window_samples if index % SHORT_RUN_PERIOD else shortened
        run = random_run((*stream, index), view_samples * SAMPLE_RATE_HZ // view.sample_rate_hz)
        found = encoding.features(
            next(windows(recording_from_array(run.signal, SAMPLE_RATE_HZ), view)), run.machine
        )
        if found.resolved:
            features.append(found.values)
            labels.append(run.label)
    return np.array(features, np.int8).reshape(-1, *view.shape), np.array(labels, np.str_)
