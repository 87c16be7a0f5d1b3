"""The lazy top-level namespace."""

import pydoc
import subprocess
import sys

import simcli


def test_command_help_imports_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "simcli", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "click" in modules
    assert modules.isdisjoint({"numba", "numpy", "pandas", "pydantic"})


def test_dir_and_help_list_every_public_name():
    help_text = pydoc.plain(pydoc.render_doc(simcli))
    for name in simcli.__all__:
        assert name in dir(simcli)
        assert f"{name}(" in help_text
