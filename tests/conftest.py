import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

import simcli
from simcli.api import STUDY_TYPES
from tests.runner.toy import REGISTRATION

ROOT = Path(simcli.__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _register_toy_study_and_change_directory(monkeypatch, tmp_path):
    for kind, study_type in REGISTRATION.items():
        monkeypatch.setitem(STUDY_TYPES, kind, study_type)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _run_plugins_in_process(monkeypatch):
    """Act as the command's child, so that a run with a plug-in starts no interpreter."""
    monkeypatch.setattr("simcli.supervisor._is_supervised", True)


class ReplicateLog:
    """A file with a record (pid, n, replicate index) for each replicate of a toy cell."""

    def __init__(self, path):
        self.path = path
        path.touch()

    def read_records(self):
        return [tuple(map(int, line.split())) for line in self.path.read_text().splitlines()]

    def read_pids(self):
        return {record[0] for record in self.read_records()}

    def pop_replicates(self):
        """Return the sorted (n, replicate index) pairs, and clear the log."""
        pairs = sorted(record[1:] for record in self.read_records())
        self.path.write_text("")
        return pairs


@pytest.fixture
def replicate_log(tmp_path):
    return ReplicateLog(tmp_path / "computed.log")


@pytest.fixture
def run_toy(replicate_log):
    """A function that runs a toy study in this process."""

    def run_study(out="out", jobs=1, scheduler=None, hooks=(), **keys):
        config = {"kind": "toy", "sample_sizes": [2, 5], "replicates": 4, **keys}
        config["hooks"] = {"log": replicate_log.path, **dict(hooks)}
        return simcli.run(config, out, jobs=jobs, scheduler=scheduler, figures=False)

    return run_study


@pytest.fixture
def tables():
    """A function that returns the bytes of each CSV file in a directory, by name."""

    def read_tables(directory):
        contents = {path.name: path.read_bytes() for path in Path(directory).glob("*.csv")}
        assert "summary.csv" in contents
        return contents

    return read_tables


@pytest.fixture
def spawn():
    """A function that starts Python in a new process group, which is killed after the test."""
    processes = []

    def start_python(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, *map(str, arguments)]
        processes.append(subprocess.Popen(command, start_new_session=True, **options))
        return processes[-1]

    yield start_python
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


@pytest.fixture
def wait_until():
    def poll_condition(condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"the condition was not met in {timeout} s"
            time.sleep(0.02)

    return poll_condition
