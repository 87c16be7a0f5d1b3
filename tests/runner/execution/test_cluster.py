"""A real Dask scheduler and workers on loopback, started by the tests."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import simcli
from simcli import InputError, RunError

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, spawn, wait_until):
        self._spawn = spawn
        file = Path("scheduler.json").resolve()
        self.scheduler = self._start_process("scheduler", "--port", 0, "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def _start_process(self, role, *options):
        # A separate working directory shows that no file is shared.
        Path("remote").mkdir(exist_ok=True)
        environment = {
            "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1",
            "DASK_TEMPORARY_DIRECTORY": str(Path("remote").resolve()),
        }
        return self._spawn(
            *("-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options),
            cwd="remote",
            env=os.environ | environment,
            stderr=subprocess.DEVNULL,
        )

    def add_worker(self):
        return self._start_process("worker", self.address, "--nthreads", 1, "--no-nanny")


@pytest.fixture
def cluster(spawn, wait_until):
    return Cluster(spawn, wait_until)


@pytest.fixture
def executor():
    pool = ThreadPoolExecutor(1)
    yield pool
    pool.shutdown(wait=False)


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(
    cluster, executor, run_toy, replicate_log, tables, wait_until
):
    import distributed

    workers = [cluster.add_worker(), cluster.add_worker()]
    with distributed.Client(cluster.address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
    study = {"replicates": 60, "sweep": {"noise.scale": [1, 2]}}
    future = executor.submit(
        run_toy, jobs=None, scheduler=cluster.address, hooks={"delay": 0.02}, **study
    )
    wait_until(lambda: len(replicate_log.read_pids()) == 2 or future.done())
    workers[0].kill()
    assert not future.done()
    future.result(timeout=120)
    assert replicate_log.read_pids() == {worker.pid for worker in workers}
    run_toy("local", **study)
    assert tables("out") == tables("local")

    boosting = {"distribution": {"dimension": 1, "log_odds": "x1-0.5"}, "sample_sizes": [50, "inf"]}
    simcli.run(boosting, "boosted", scheduler=cluster.address, figures=False)
    simcli.run(boosting, "boosted local", jobs=1, figures=False)
    assert tables("boosted") == tables("boosted local")


def test_a_task_that_kills_every_worker_fails_the_run(cluster, executor, run_toy):
    cluster.add_worker()
    cluster.add_worker()
    options = {"sample_sizes": [2], "hooks": {"exit_at": 0}}
    future = executor.submit(run_toy, jobs=None, scheduler=cluster.address, **options)
    with pytest.raises(RunError, match="KilledWorker"):
        future.result(timeout=120)


def test_losing_the_scheduler_fails_the_run(
    cluster, executor, run_toy, replicate_log, wait_until, monkeypatch
):
    monkeypatch.setattr("simcli.runner.execution.cluster.CONNECT_TIMEOUT_SECONDS", 2)
    worker = cluster.add_worker()
    options = {"jobs": None, "scheduler": cluster.address, "replicates": 1000}
    future = executor.submit(run_toy, hooks={"delay": 0.02}, **options)
    wait_until(lambda: replicate_log.read_pids() or future.done())
    assert replicate_log.read_pids() == {worker.pid}
    cluster.scheduler.kill()
    with pytest.raises(RunError, match="Completed replicates are kept"):
        future.result(timeout=60)
    with pytest.raises(InputError, match="cannot connect to a Dask scheduler"):
        run_toy(**options)


def test_an_adaptive_cluster_with_no_worker_scales_up(executor, run_toy):
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(0, processes=False, protocol="tcp://", **options) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        future = executor.submit(run_toy, jobs=None, scheduler=cluster.scheduler_address)
        assert future.result(timeout=120).counts == [4, 4]


def test_a_run_that_loses_every_worker_warns_and_continues_with_a_new_one(
    cluster, executor, run_toy, replicate_log, wait_until, capsys
):
    worker = cluster.add_worker()
    options = {"jobs": None, "scheduler": cluster.address, "replicates": 80}
    future = executor.submit(run_toy, hooks={"delay": 0.025}, **options)
    wait_until(lambda: len(replicate_log.read_records()) > 90 or future.done())
    worker.kill()
    wait_until(lambda: "no worker left" in capsys.readouterr().err or future.done())
    assert not future.done()
    cluster.add_worker()
    assert future.result(timeout=120).counts == [80, 80]
