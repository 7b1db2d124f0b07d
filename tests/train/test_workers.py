import os
import subprocess
import sys
from functools import partial

import pytest
from distributed import LocalCluster

from tinybearing_compiler.errors import JobError
from tinybearing_train import workers
from tinybearing_train.workers import run_in_processes, run_on_cluster

SQUARES = [partial(pow, number, 2) for number in range(7)]
DIE = partial(os._exit, 1)


def cluster_of(n_workers, **options):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=n_workers, threads_per_worker=1, **loopback, **options)


def test_processes_give_their_results_in_order_if_asked():
    assert list(run_in_processes(SQUARES, jobs=2, in_order=True)) == [call() for call in SQUARES]


@pytest.mark.parametrize("in_order", [True, False])
def test_a_worker_process_that_dies_is_an_error_of_one_line(in_order):
    with pytest.raises(JobError, match=r"\Aa worker process crashed.*\Z"):
        list(run_in_processes([*SQUARES, DIE], jobs=2, in_order=in_order))


def test_a_cluster_runs_more_calls_than_it_is_sent_at_once():
    with cluster_of(1) as cluster:
        assert sorted(run_on_cluster(SQUARES, cluster.scheduler_address)) == [call() for call in SQUARES]


def test_a_call_that_kills_each_new_worker_of_a_cluster_is_an_error_of_one_line():
    with (
        cluster_of(1, scheduler_kwargs={"allowed_failures": 1}) as cluster,
        pytest.raises(JobError, match=r"\Athe Dask cluster .* lost its workers.*\Z"),
    ):
        list(run_on_cluster([DIE], cluster.scheduler_address))


def test_a_cluster_whose_last_worker_dies_for_good_is_an_error(monkeypatch):
    monkeypatch.setattr(workers, "CLUSTER_TIMEOUT_S", 3)
    with cluster_of(0) as cluster:
        address = cluster.scheduler_address
        options = (
            "--no-nanny",
            "--no-dashboard",
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        with subprocess.Popen([sys.executable, "-m", "dask", "worker", address, *options]) as worker:
            try:
                cluster.wait_for_workers(1)
                with pytest.raises(JobError, match="lost its workers"):
                    list(run_on_cluster([DIE], address))
                assert worker.wait() == 1
            finally:
                worker.kill()
