import matplotlib as mpl
import pytest

import simcli

mpl.use("agg")
SPECIAL_CHARACTERS = "=$x^$ <script>&_γ 雪\\"


@pytest.fixture(scope="package")
def run_study(tmp_path_factory):
    def run_study(figures=False, **keys):
        sine = {"dimension": 1, "log_odds": "a*sin(4*pi*x1)", "parameters": {"a": 2}}
        config = {"distribution": sine, "sample_sizes": [50, 200], "rounds": 30, "replicates": 4}
        output_directory = tmp_path_factory.mktemp("report")
        return simcli.run(config | keys, out=output_directory, jobs=1, figures=figures)

    return run_study


@pytest.fixture(scope="package")
def full_results(run_study):
    """A study with nearly every figure, and names that need escaping."""
    return run_study(
        figures=True,
        name=SPECIAL_CHARACTERS,
        sample_sizes=[50, 200, "inf"],
        population={"rounds": 30, "nodes": 200},
        diagnostics=True,
        stopping="cv",
        sweep={"case": {SPECIAL_CHARACTERS: {}, "[vote]": {"booster": "hedge"}}},
    )
