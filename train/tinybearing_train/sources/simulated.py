"""Examples from the simulator, each of a different random machine."""

import hashlib
from functools import partial

import numpy as np
from joblib import Memory
from numpy.typing import NDArray
from pydantic import Field
from tqdm import tqdm

from tinybearing.decision.verdict import HEALTHY
from tinybearing.recordings import recording_from_array, windows
from tinybearing.simulator.survey import LABEL_SHARES, random_run
from tinybearing.views.view import View
from tinybearing.window import SAMPLE_RATE_HZ
from tinybearing_compiler.errors import InputError
from tinybearing_compiler.toolchain import cache_dir
from tinybearing_train.encodings import ENCODINGS
from tinybearing_train.examples import Examples
from tinybearing_train.sources.source import Source, SourceContext
from tinybearing_train.workers import run_in_processes

# Chosen round figures: the machines that one worker simulates and caches at a time, and those that are
# simulated afresh on every run, to tell whether the cache is stale.
CHUNK_MACHINES = 500
FINGERPRINT_MACHINES = 32
# A recording can be shorter than a window, so one run in this many is too: a chosen round figure.
SHORT_RUN_PERIOD = 4


class SimulatedSource(Source):
    source: str = "simulated"
    machines: int = Field(ge=1, le=500_000)
    # Two entries with the same random stream give the same machines, so a [[test]] needs its own.
    stream: int = Field(default=0, ge=0)
    # Each healthy example is repeated this many times, so that a false alarm costs more than a miss.
    healthy_weight: int = Field(default=1, ge=1, le=10)

    def examples(self, context: SourceContext) -> Examples:
        if not set(context.labels) & set(LABEL_SHARES):
            raise InputError(f"the simulator gives only these labels: {', '.join(LABEL_SHARES)}")
        seed = (context.seed, self.stream)
        # The cache's key includes a hash of a few fresh examples, so an edit to the simulator changes it.
        fresh = _simulate_chunk(context.encoding, seed, 0, FINGERPRINT_MACHINES, "")
        fingerprint = hashlib.sha256(b"".join(array.tobytes() for array in fresh)).hexdigest()
        simulate = Memory(cache_dir() / "simulated", verbose=0).cache(_simulate_chunk)
        calls = [
            partial(
                simulate,
                context.encoding,
                seed,
                first,
                min(CHUNK_MACHINES, self.machines - first),
                fingerprint,
            )
            for first in range(0, self.machines, CHUNK_MACHINES)
        ]
        chunks = run_in_processes(calls, jobs=-1 if len(calls) > 1 else 1, in_order=True)
        progress = tqdm(chunks, "simulating", len(calls), unit="batch", disable=not context.show_progress)
        features, names = (np.concatenate(parts) for parts in zip(*progress, strict=True))
        repeats = np.isin(names, context.labels) * np.where(names == HEALTHY, self.healthy_weight, 1)
        labels = np.array([context.labels.index(name) for name in names.repeat(repeats)], np.int64)
        return Examples(features.repeat(repeats, axis=0), labels)


def _simulate_chunk(
    encoding_name: str, seed: tuple[int, int], first: int, count: int, _fingerprint: str
) -> tuple[NDArray[np.int8], NDArray[np.str_]]:
    """The features and label of each machine whose fault frequencies the view can resolve."""
    encoding = ENCODINGS[encoding_name]
    view = encoding.view
    values, labels = [], []
    for index in range(first, first + count):
        run = random_run((*seed, index), _run_samples(view, index) * SAMPLE_RATE_HZ // view.sample_rate_hz)
        window = next(windows(recording_from_array(run.signal, SAMPLE_RATE_HZ), view))
        features = encoding.features(window, run.machine)
        if features.signs.resolved:
            values.append(features.values)
            labels.append(run.label)
    return np.array(values, np.int8).reshape(-1, *view.shape), np.array(labels, np.str_)


def _run_samples(view: View, index: int) -> int:
    """A short run has the least length that the view takes. One in three has an eighth of a window more."""
    if index % SHORT_RUN_PERIOD:
        return view.window_samples
    extra = view.window_samples // 8 if index % 3 == 0 else 0
    return min(view.min_samples + extra, view.window_samples)
