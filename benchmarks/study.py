"""The runner's overhead: startup, workers, many replicates, many cells and very long paths.

These are wall-clock times of entire processes, so run this on an otherwise idle machine.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from benchmarks.timing import Row

CONFIG = "distribution: {dimension: 1, log_odds: 2*sin(4*pi*x1)}\nsample_sizes: 100\n"
BARE_LOOP = """
import numpy, simcli
distribution = simcli.Distribution(dimension=1, log_odds="2*sin(4*pi*x1)")
rng = numpy.random.default_rng(0)
for _ in range({replicates}):
    fit = simcli.boost(*distribution.sample(100, rng), rounds=1000)
    simcli.prediction_error(fit, distribution)
"""
# A process's peak memory starts at its parent's size, so the parent must be small.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
MIN_SERIAL_SECONDS = 30  # of the study on which the speedup from two workers is measured


class ProcessCost(NamedTuple):
    seconds: float
    peak_megabytes: float


def measure_python(*arguments: str) -> ProcessCost:
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *arguments]
    return ProcessCost(*map(float, subprocess.check_output(command).split()))


def measure_study(*arguments: str) -> ProcessCost:
    """Return the cost of `simcli run` with `arguments`, from an empty store to the tables."""
    with tempfile.TemporaryDirectory() as directory:
        config_path = Path(directory, "study.yaml")
        config_path.write_text(CONFIG)
        options = ["--out", str(Path(directory, "results")), "--no-figures"]
        return measure_python("-m", "simcli", "run", str(config_path), *options, *arguments)


def measure_startup() -> Iterator[Row]:
    cost = min(measure_python("-m", "simcli", "--help").seconds for _ in range(7))
    baseline_cost = min(measure_python("-c", "import click").seconds for _ in range(7))
    yield Row("simcli --help", "import click", cost, baseline_cost, 1 / 3)
    cost = min(measure_study("replicates=10").seconds for _ in range(5))
    baseline_cost = min(measure_python("-c", "import numba, pandas").seconds for _ in range(5))
    yield Row("a tiny warm study", "import numba, pandas", cost, baseline_cost, 1 / 3)


def measure_first_runs() -> Iterator[Row]:
    tree_overrides = ["distribution.dimension=2", "hypotheses={kind: trees, leaves: 4}"]
    for name, overrides in [("stumps, d=1", []), ("trees, d=2", tree_overrides)]:
        with (
            tempfile.TemporaryDirectory() as cache_directory,
            mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache_directory),
        ):
            seconds = measure_study("replicates=10", *overrides).seconds
        yield Row(f"a first run, compiling, {name}", "a limit", seconds, 20, 1)


def measure_large_paths() -> Iterator[Row]:
    cost = measure_study("sample_sizes=1e3", "rounds=1e7", "replicates=1")
    yield Row("10^7 scored rounds at n=1,000", "a limit", cost.seconds, 10, 1)
    yield Row("10^7 scored rounds, peak memory", "a limit", cost.peak_megabytes, 500, 1, "MB")
    cost = measure_study("sample_sizes=1e7", "rounds=1e5", "replicates=1")
    yield Row("n=10^7, peak memory", "a limit", cost.peak_megabytes, 2000, 1, "MB")


def measure_many_replicates() -> Iterator[Row]:
    measure_python("-c", BARE_LOOP.format(replicates=1))
    baseline_cost = measure_python("-c", BARE_LOOP.format(replicates=20_000)).seconds
    cost = measure_study("replicates=20000", "--jobs=1").seconds
    yield Row("20,000 replicates at n=100, one worker", "a bare loop", cost, baseline_cost, 1 / 2)


def measure_many_cells() -> Iterator[Row]:
    small, large = (
        measure_study(f"sweep.seed={list(range(cell_count))}", "replicates=100", "--jobs=1")
        for cell_count in (20, 200)
    )
    yield Row("200 cells", "20 cells", large.seconds, small.seconds, 1 / 11)
    # Peak memory varies by a few percent between identical runs.
    yield Row(
        "200 cells, peak memory", "20 cells", large.peak_megabytes, small.peak_megabytes, 0.95, "MB"
    )


def measure_two_workers() -> Iterator[Row]:
    def time_study(replicates: int, jobs: int) -> float:
        sizes = "sample_sizes=[100, 1e3, 1e4, 1e5]"
        return measure_study(sizes, f"replicates={replicates}", f"--jobs={jobs}").seconds

    replicates = 10
    serial_seconds = time_study(replicates, 1)
    while serial_seconds < MIN_SERIAL_SECONDS:
        replicates = round(replicates * 1.2 * MIN_SERIAL_SECONDS / serial_seconds)
        serial_seconds = time_study(replicates, 1)
    workload = f"a study of {serial_seconds:.0f} s on two workers"
    yield Row(workload, "one worker", time_study(replicates, 2), serial_seconds, 1.8)


def iter_rows() -> Iterator[Row]:
    measure_study("replicates=1")  # fills the kernel cache
    yield from measure_startup()
    yield from measure_first_runs()
    yield from measure_large_paths()
    yield from measure_many_replicates()
    yield from measure_many_cells()
    yield from measure_two_workers()
