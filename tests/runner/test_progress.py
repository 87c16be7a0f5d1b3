"""The caller's logging configuration controls a run's messages and its progress bar."""

import logging
import sys
from pathlib import Path

import pytest

import simcli
from simcli.runner.progress import logger, show_progress

SCRIPT = """
import logging, simcli
{configuration}
from simcli.api import STUDY_TYPES
from tests.runner.toy import REGISTRATION

STUDY_TYPES.update(REGISTRATION)
simcli.run(dict(kind="toy", sample_sizes=[2]), "out", figures=False)
"""
# It logs as the runner does, and ends the run before a study is planned.
PLUGIN = """
import logging, simcli
for level in logging.INFO, logging.WARNING:
    logging.getLogger("simcli").log(level, logging.getLevelName(level))
raise simcli.InputError("stop")
"""


@pytest.fixture(autouse=True)
def _restore_level():
    level = logger.level
    yield
    logger.setLevel(level)


@pytest.mark.parametrize(
    ("configuration", "expected_prefixes"),
    [
        ("", ["study:"]),
        ('logging.getLogger("simcli").setLevel(logging.ERROR)', []),
        ("logging.basicConfig()", ["INFO:simcli:study:"]),
    ],
)
def test_a_configuration_made_before_the_first_run_applies(spawn, configuration, expected_prefixes):
    process = spawn("-c", SCRIPT.format(configuration=configuration))
    errors = process.communicate()[1]
    assert process.returncode == 0, errors
    assert [line.split()[0] for line in errors.splitlines()] == expected_prefixes


@pytest.mark.parametrize(
    ("level", "expected"), [(logging.INFO, ["INFO", "WARNING"]), (logging.ERROR, [])]
)
def test_the_callers_level_and_handlers_apply_to_a_supervised_child(
    monkeypatch, capfd, caplog, level, expected
):
    monkeypatch.setattr("simcli.supervisor._is_supervised", False)
    Path("plugin.py").write_text(PLUGIN)
    logger.setLevel(level)
    with pytest.raises(simcli.InputError, match="stop"):
        simcli.run({}, plugins=["plugin.py"])
    assert capfd.readouterr().err.split() == expected
    assert caplog.messages == expected


@pytest.mark.parametrize("level", [logging.INFO, logging.WARNING])
def test_the_progress_bar_is_drawn_only_at_level_info(monkeypatch, capsys, level):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    logger.setLevel(level)
    with show_progress() as update_progress:
        update_progress(1, 2, 5.0)
    assert ("1 of 3 replicates" in capsys.readouterr().err) == (level == logging.INFO)
