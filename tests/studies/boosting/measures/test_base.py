"""A new `CurveMeasure` takes one module and one import in the registry."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

MEASURE_MODULE = """
from typing import Literal, override

from simcli.studies.boosting.measures.base import CurveMeasure


class StepSize(CurveMeasure):
    kind: Literal["step_size"]
    title = "Step size α"

    @override
    def supports_method(self, method):
        return method.has_trees

    @override
    def evaluate_segments(self, replicate, segments):
        for scored in segments:
            yield {self.kind: scored.ensemble.alphas[scored.round_indices]}
"""
# The registry is read when the settings are first imported, so this needs a new interpreter.
SCRIPT = """
from pathlib import Path

import numpy as np

from simcli.studies.boosting.measures import registry

exec("from step_size import StepSize", vars(registry))

import simcli
from simcli.report import page
from simcli.runner.run import replay_replicate

get_specs = page.get_figure_specs
page.get_figure_specs = lambda results: {
    name: spec for name, spec in get_specs(results).items() if name.startswith("measure_")
}
config = {
    "distribution": {"dimension": 3, "log_odds": "6*(x1 - x2)"},
    "sample_sizes": 60,
    "rounds": 12,
    "replicates": 3,
    "scoring": {"kind": "sobol", "points": 256},
    "classifiers": {"bayes": "GaussianNB"},
    "measures": "step_size",
}
results = simcli.run(config, "out", jobs=1)
np.save("alphas.npy", [results.fit(0, index).alphas for index in range(3)])
replay_replicate(results, 0, 1, Path("replay"))
"""


def test_a_curve_measure_gets_its_columns_replay_figure_and_report_table():
    Path("step_size.py").write_text(MEASURE_MODULE, "utf-8")
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, timeout=300)
    alphas = np.load("alphas.npy")
    path = pd.read_csv("out/path.csv").set_index("classifier")
    np.testing.assert_allclose(path.loc["boosting", "step_size"], alphas.mean(axis=0))
    np.testing.assert_allclose(path.loc["boosting", "step_size_se"], stats.sem(alphas))
    assert np.isnan(path.loc["bayes", "step_size"])
    np.testing.assert_allclose(pd.read_csv("replay/path.csv")["step_size"], alphas[1])
    assert list(Path("out").rglob("measure_step_size.png"))
    assert "Step size α" in Path("out/report.html").read_text("utf-8")
    assert "Step size" in Path("out/measure_step_size.tex").read_text("utf-8")
