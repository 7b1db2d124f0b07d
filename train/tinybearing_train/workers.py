"""Running calls in other processes. A worker that dies is an error of one line, never a hang."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from itertools import islice
from typing import TypeVar

from joblib import Parallel, delayed

from tinybearing_compiler.errors import JobError

T = TypeVar("T")

# How long a Dask cluster may take to answer, or be left with no worker: a chosen round figure.
CLUSTER_TIMEOUT_S = 30.0

_RESUME = "finished work is kept, so run it again to resume"


def run_in_processes(calls: Iterable[Callable[[], T]], jobs: int, in_order: bool) -> Iterator[T]:
    """Gives each call's result. With one job the calls run in this process, and -1 means one a core."""
    parallel = Parallel(jobs, return_as="generator" if in_order else "generator_unordered", batch_size=1)
    try:
        yield from parallel(delayed(call)() for call in calls)
    except BrokenExecutor as error:
        raise JobError(f"a worker process crashed, or was killed for lack of memory: {_RESUME}") from error


def run_on_cluster(calls: Iterable[Callable[[], T]], scheduler: str) -> Iterator[T]:
    """Gives each call's result as it finishes, from the Dask cluster with this scheduler's address.

    joblib's Dask backend is no use here: its generator waits for ever for a call whose worker died.
    """
    from distributed import Client, Future, KilledWorker, wait
    from distributed.comm import CommClosedError
    from distributed.exceptions import WorkerStartTimeoutError

    try:
        client = Client(scheduler, timeout=CLUSTER_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise JobError(f"no Dask scheduler answers at {scheduler}: {error}") from error

    unsent = iter(calls)
    running: set[Future] = set()
    with client:
        try:
            while True:
                # A call carries its arrays, so the scheduler gets only enough to keep each thread busy.
                vacancies = 2 * max(sum(client.nthreads().values()), 1) - len(running)
                running |= {client.submit(call, pure=False) for call in islice(unsent, max(vacancies, 0))}
                if not running:
                    return
                client.wait_for_workers(1, CLUSTER_TIMEOUT_S)
                try:
                    finished, running = wait(running, CLUSTER_TIMEOUT_S, return_when="FIRST_COMPLETED")
                except TimeoutError:
                    continue
                yield from (future.result() for future in finished)
        except (KilledWorker, WorkerStartTimeoutError, CommClosedError, CancelledError) as error:
            raise JobError(
                f"the Dask cluster at {scheduler} stopped, or lost its workers: {_RESUME}"
            ) from error
