import pytest
lazy from matplotlib import pyplot

import simcli
from simcli.runner.cell import ReplayOptions

SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}


@pytest.fixture
def study(tmp_path):
    """Return a function that runs a small study of `SINE`, with its keywords as overrides."""

    def run_study(**overrides):
        config = {"distribution": SINE, "sample_sizes": [60], "rounds": 50, "replicates": 6}
        return simcli.run(config | overrides, out=tmp_path / "out", jobs=1, figures=False)

    return run_study


@pytest.fixture
def replayed(tmp_path):
    """Return a function that replays a replicate, and returns its tables by file stem."""

    def replay_replicate(results, cell, replicate):
        return results.entries[cell].cell.replay_replicate(replicate, tmp_path, ReplayOptions())

    return replay_replicate


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
