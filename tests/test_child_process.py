"""Which processes fork, and what happens when a plug-in exits, crashes or holds the GIL.

verify/test_plugin_failures.py has the slower combinations.
"""

import signal
import sys
from pathlib import Path

import psutil
import pytest

import simcli
from simcli import RunError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

# It has no `__main__` guard, and prints how many forks each step makes.
SCRIPT = """
import ctypes, os, sys, numpy, scipy.linalg, simcli
from simcli.child_process import can_fork
from simcli.api import STUDY_TYPES
from tests.runner.toy import REGISTRATION

STUDY_TYPES.update(REGISTRATION)
forks = []
os.register_at_fork(before=lambda: forks.append(1))
for jobs in (2, 1):
    simcli.run({"kind": "toy", "sample_sizes": [2, 5]}, f"out{jobs}", jobs=jobs, figures=False)
print(len(forks), can_fork())

simcli.plugins.read_plugins("empty.py")[0].load_objects()
print(can_fork())
del sys.modules[next(name for name in sys.modules if name.startswith("simcli_plugin_"))]

libc = ctypes.CDLL(None)
libc.pthread_create(ctypes.byref(ctypes.c_ulong()), None, libc.pause, None)
print(can_fork())
"""


def test_a_script_forks_until_it_has_a_plugin_or_a_native_thread(spawn, tables):
    Path("script.py").write_text(SCRIPT)
    Path("empty.py").touch()
    output, errors = spawn("-W", "always::DeprecationWarning", "script.py").communicate()
    assert output.split() == ["2", "True", "False", "False"], errors
    assert "Warning" not in errors
    assert tables("out2") == tables("out1")


@pytest.mark.parametrize(
    ("code", "expected_status", "expected_message"),
    [
        ("import sys; sys.exit(0)", 2, "SystemExit: 0"),
        ("import os; os._exit(0)", 1, "died (exit status 0)"),
        ("import ctypes; ctypes.string_at(0)", 1, 'File "plugin.py", line 1'),
    ],
)
def test_a_plugin_that_ends_its_process_fails_the_command(
    spawn, code, expected_status, expected_message
):
    Path("plugin.py").write_text(code)
    process = spawn("-m", "simcli", "run", "absent.yaml", "--plugin", "plugin.py")
    errors = process.communicate()[1]
    assert process.returncode == expected_status
    assert expected_message in errors
    assert "Error: " in errors


def test_sigterm_stops_a_plugin_that_holds_the_gil(spawn, wait_until):
    Path("plugin.py").write_text("print('started', flush=True); sum(range(10**15))")
    process = spawn("-m", "simcli", "run", "absent.yaml", "--plugin", "plugin.py")
    assert process.stdout.readline() == "started\n"
    (child,) = psutil.Process(process.pid).children()
    user_seconds = child.cpu_times().user
    wait_until(lambda: child.cpu_times().user > user_seconds + 0.05)
    process.send_signal(signal.SIGTERM)
    assert process.wait(timeout=2) == 130
    assert not child.is_running()
    assert "Interrupted" in process.stderr.read()


def test_a_python_caller_survives_a_plugin_and_gets_its_output(monkeypatch, capsys):
    monkeypatch.setattr("simcli.supervisor._is_supervised", False)
    Path("plugin.py").write_text("import os; print('loading'); os._exit(0)")
    with pytest.raises(RunError, match=r"died \(exit status 0\)"):
        simcli.run({}, plugins=["plugin.py"])
    assert capsys.readouterr().out == "loading\n"
