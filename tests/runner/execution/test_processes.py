"""Real signals and limits, applied to runs that the tests start."""

import os
import resource
import signal
from pathlib import Path

import joblib
import psutil
import pytest

import simcli
from simcli import InputError
from simcli.jit.decorators import FIRST_COMPILATION_SECONDS

pytestmark = pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")

REPLICATES = 120


@pytest.fixture
def start_run(spawn, replicate_log):
    """A function that starts the command on a study whose replicates sleep."""
    Path("toy.yaml").write_text(
        f"kind: toy\nsample_sizes: [2, 5]\nreplicates: {REPLICATES}\n"
        f"hooks: {{delay: 0.1, log: '{replicate_log.path}'}}\n"
    )
    command = ("-m", "tests.runner.toy", "run", "toy.yaml", "--out", "out", "--no-figures")
    return lambda *arguments, **options: spawn(*command, *arguments, **options)


def count_stored():
    names = [path.stem.split("-") for path in Path("out/store").glob("*/*.npz")]
    return sum(int(stop) - int(start) for start, stop in names)


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("send_signal", "signal_number", "jobs"),
    [
        (os.kill, signal.SIGINT, 1),
        (os.killpg, signal.SIGINT, 2),  # Ctrl-C reaches the workers too
        (os.kill, signal.SIGTERM, 2),
    ],
)
def test_a_signal_stops_the_run_keeps_its_replicates_and_leaves_no_worker(
    start_run, replicate_log, run_toy, wait_until, send_signal, signal_number, jobs
):
    process = start_run("--jobs", jobs)
    wait_until(lambda: count_stored() and len(replicate_log.read_pids()) == jobs)
    children = psutil.Process(process.pid).children(recursive=True)
    send_signal(process.pid, signal_number)
    assert process.wait(timeout=2) == 130
    wait_until(lambda: all(map(has_exited, children)), timeout=10)
    errors = process.communicate()[1]
    assert "Interrupted" in errors
    assert "Traceback" not in errors
    stored_count = count_stored()
    replicate_log.pop_replicates()
    run_toy(replicates=REPLICATES)
    assert len(replicate_log.pop_replicates()) == 2 * REPLICATES - stored_count


def test_a_run_killed_twice_resumes_to_the_same_tables(
    start_run, replicate_log, run_toy, tables, wait_until
):
    for jobs in (2, 1):
        before = count_stored()
        process = start_run("--jobs", jobs)
        wait_until(lambda before=before: count_stored() > before)
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        wait_until(lambda children=children: all(map(has_exited, children)), timeout=30)
    stored_count = count_stored()
    replicate_log.pop_replicates()
    run_toy(replicates=REPLICATES)
    assert len(replicate_log.pop_replicates()) == 2 * REPLICATES - stored_count
    run_toy("expected", replicates=REPLICATES)
    assert tables("out") == tables("expected")


def test_a_boosting_study_killed_twice_resumes_to_the_same_tables(spawn, tables, wait_until):
    Path("real.yaml").write_text(
        "distribution: {dimension: 1, log_odds: 2*sin(4*pi*x1)}\n"
        "sample_sizes: [100, 1000, inf]\nreplicates: 150\nstopping: cv\n"
        "sweep: {booster.shrinkage: [1, 0.5]}\n"
    )
    expected = simcli.run("real.yaml", "expected", jobs=1, figures=False)
    for jobs in (2, 1):
        before = count_stored()
        process = spawn(
            "-m", "simcli", "run", "real.yaml", "--out", "out", "-j", jobs, "--no-figures"
        )
        wait_until(lambda before=before: count_stored() > before)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    assert count_stored() < sum(expected.counts)
    simcli.run("real.yaml", "out", jobs=1, figures=False)
    assert tables("out") == tables("expected")


def test_a_concurrent_run_in_the_same_directory_is_rejected(start_run, run_toy, wait_until):
    first = start_run("--jobs", 1)
    wait_until(count_stored)
    config = Path("out/config.yaml").read_bytes()
    with pytest.raises(InputError, match="another run is writing to out"):
        run_toy(seed=1)
    assert first.poll() is None
    assert Path("out/config.yaml").read_bytes() == config


def test_a_write_that_exceeds_the_file_size_limit_loses_only_its_chunk(
    start_run, replicate_log, run_toy, tables
):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    process = start_run("hooks.delay=0", "sample_sizes=[2, 500]", "-j1", preexec_fn=limit_file_size)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert errors.endswith("File too large. Completed replicates are kept; run again to resume.\n")
    assert count_stored() == 16
    assert not list(Path("out").rglob("*.draft"))
    replicate_log.pop_replicates()
    run_toy(sample_sizes=[2, 500], replicates=REPLICATES)
    assert len(replicate_log.pop_replicates()) == 2 * REPLICATES - 16
    run_toy("expected", sample_sizes=[2, 500], replicates=REPLICATES)
    assert tables("out") == tables("expected")


@pytest.mark.parametrize("cpu_count", [1, 2])
def test_the_default_worker_count_follows_the_cpu_affinity(start_run, cpu_count):
    if joblib.cpu_count() < cpu_count:
        pytest.skip("too few CPUs")
    allowed = sorted(os.sched_getaffinity(0))[:cpu_count]
    process = start_run(preexec_fn=lambda: os.sched_setaffinity(0, allowed))
    first_line = process.stderr.readline()
    assert f"for 240 replicates in 2 cells on {cpu_count} worker" in first_line
    # Starting takes a second, and compiling is counted if the cache is empty.
    assert int(first_line.split()[3]) - 24 // cpu_count in (1, 1 + FIRST_COMPILATION_SECONDS)


@pytest.mark.parametrize(("utf8_mode", "directory"), [("", "étude"), ("0", "tude")])
def test_non_ascii_names_are_preserved_in_the_c_locale(spawn, utf8_mode, directory):
    Path("étude.yaml").write_bytes(
        "\ufeffkind: toy\r\nsample_sizes: [2]\r\nsweep: {case: {naïve: {}}}\r\n".encode()
    )
    command = ("-m", "tests.runner.toy", "run", "étude.yaml", "--no-figures")
    process = spawn(
        *command, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": utf8_mode}, encoding="utf-8"
    )
    assert process.wait() == 0
    results = simcli.load(Path("results", directory))
    assert (results.name, results.summary["case"].tolist()) == ("étude", ["naïve"])
