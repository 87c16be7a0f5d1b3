"""Plug-ins that start threads, exit, crash or hold the GIL, under each entry point."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import simcli

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

CONFIG = {
    "distribution": {"dimension": 3, "log_odds": "6*(x1-x2)"},
    "sample_sizes": 100,
    "booster": "none",
    "classifiers": {"mine": "Mine"},
    "replicates": 4,
    "scoring": {"kind": "sobol", "points": 1024},
}
PLUGIN = """
import ctypes, os, pathlib, sys, simcli

def hold_gil():
    pathlib.Path("started").touch()
    sum(range(10**15))

@simcli.register_classifier
class Mine:
    def fit(self, X, z):
        {fit}

    def decision_function(self, X):
        return X[:, 0] - X[:, 1]
"""
# The dry run's labels alternate, and a replicate's do not.
STAGES = {"dry run": "{}", "replicate": "if (z[:19] == z[1:20]).any(): {}"}
SCRIPT = """
import simcli
try:
    print(simcli.run("c.yaml", "out", jobs={jobs}, figures=False, plugins=["plugin.py"]).counts)
except simcli.RunError as error:
    raise SystemExit(f"Error: {{error}}")
"""
# Like a notebook, it has another thread, and OpenMP threads from a fit of its own.
NOTEBOOK = """
import threading, lightgbm, numpy
threading.Thread(target=threading.Event().wait, daemon=True).start()
lightgbm.LGBMClassifier(n_jobs=2, verbose=-1).fit(numpy.eye(100), [0, 1] * 50)
"""


@pytest.fixture
def start_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(simcli.__file__).parent.parent))
    monkeypatch.setenv("PYTHONWARNINGS", "always::DeprecationWarning")
    processes = []

    def start_process(entry_point, fit_code, jobs):
        Path("c.yaml").write_text(str(CONFIG))
        Path("plugin.py").write_text(PLUGIN.format(fit=fit_code))
        Path("script.py").write_text(SCRIPT.format(jobs=jobs))
        Path("notebook.py").write_text(NOTEBOOK + SCRIPT.format(jobs=jobs))
        arguments = {
            "command": f"-m simcli run c.yaml --out out -j {jobs} --no-figures --plugin plugin.py",
            "check": "-m simcli check c.yaml --plugin plugin.py",
        }.get(entry_point, f"{entry_point}.py")
        process = subprocess.Popen(
            [sys.executable, *arguments.split()],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.mark.parametrize("entry_point", ["command", "script", "notebook"])
def test_a_plugin_that_fits_a_default_lightgbm_finishes_on_two_workers(start_run, entry_point):
    process = start_run(entry_point, "import lightgbm; lightgbm.LGBMClassifier().fit(X, z)", 2)
    errors = process.communicate(timeout=180)[1]
    assert process.returncode == 0, errors
    assert "on 2 workers" in errors
    assert "fork" not in errors
    assert simcli.load("out").counts == [4]


CASES = [
    ("check", "dry run", 1),
    ("command", "dry run", 2),
    ("command", "replicate", 1),
    ("command", "replicate", 2),
    ("script", "dry run", 1),
    ("notebook", "replicate", 1),
]


@pytest.mark.parametrize(("entry_point", "stage", "jobs"), CASES)
@pytest.mark.parametrize(
    ("code", "expected_message"),
    [("sys.exit(0)", "SystemExit: 0"), ("ctypes.string_at(0)", "died (signal 11")],
)
def test_an_exit_or_a_crash_is_reported(
    start_run, entry_point, stage, jobs, code, expected_message
):
    process = start_run(entry_point, STAGES[stage].format(code), jobs)
    errors = process.communicate(timeout=180)[1]
    assert process.returncode == 1
    assert expected_message in errors.partition("Error: ")[2]
    assert 'File "plugin.py"' in errors
    assert not Path("out/summary.csv").exists()


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(("entry_point", "stage", "jobs"), CASES)
def test_sigterm_stops_a_plugin_that_holds_the_gil(start_run, entry_point, stage, jobs):
    process = start_run(entry_point, STAGES[stage].format("hold_gil()"), jobs)
    while not Path("started").exists():
        assert process.poll() is None
        time.sleep(0.1)
    time.sleep(0.2)
    children = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    process.communicate(timeout=2)  # which waits for each child to close the pipe
    assert process.returncode in (130, -signal.SIGTERM)
    time.sleep(0.2)
    assert not any(map(is_running, children))
