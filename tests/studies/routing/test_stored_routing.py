"""An output directory of format 1 whose four network files are now rejected, or reinterpreted."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import simcli
from simcli.api import read_study, rebuild_results
from simcli.cli import main
from simcli.errors import InputError

STORED_DIRECTORY = Path(__file__).parents[1] / "stored" / "format-1-routing"


def assert_stored_tables(results):
    for name in ("summary", "path", "replicates", "rounding"):
        stored = pd.read_csv(STORED_DIRECTORY / f"{name}.csv")
        pd.testing.assert_frame_equal(results.table(name)[stored.columns], stored, rtol=1e-12)


def test_the_directory_loads_and_is_reported_with_its_stored_numbers(tmp_path):
    directory = shutil.copytree(STORED_DIRECTORY, tmp_path / "stored")
    assert_stored_tables(simcli.load(directory))
    assert len(simcli.load(directory).curves(0, "congestion")) == 3
    result = CliRunner().invoke(main, ["report", str(directory)])
    assert result.exit_code == 0, result.output
    assert (directory / "figures" / "rounding.png").exists()
    assert_stored_tables(simcli.load(directory))
    (directory / "summary.csv").unlink()
    assert_stored_tables(rebuild_results(directory, figures=False))


def test_rerunning_its_config_rejects_the_ambiguous_file():
    with pytest.raises(InputError, match="'oslo' looks like the node 'Oslo'"):
        read_study(STORED_DIRECTORY / "config.yaml")
