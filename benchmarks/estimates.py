"""The runtime that `run` predicts against the actual runtime, as the larger over the smaller."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import Row

PLUGIN_SOURCE = """
import numpy as np, simcli

@simcli.register_function
def terrain(X):
    return sum(np.sin(k * X).sum(axis=1) / k for k in range(1, 9)) - 2

@simcli.register_measure
def spread(F, p, weights):
    return float(np.quantile(np.abs(F), 0.9))

@simcli.register_classifier
class Kernel:
    def fit(self, X, z):
        self.X, self.z = X, z
        return self

    def decision_function(self, X):
        return np.exp(-20 * ((X[:, None] - self.X) ** 2).sum(axis=2)) @ self.z
"""
SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
LINEAR_5D = {"dimension": 5, "log_odds": "4*sum((x-0.5)/j)"}
TREES = {"kind": "trees", "leaves": 12}
COMPONENTS = [{"mean": 0.2, "correlation": 0.3}, {"mean": -0.2, "sd": 1.2}]
MIXTURE = {"dimension": 100, "classes": {"positive": COMPONENTS, "negative": {"sd": 1.1}}}
RIDGE = LINEAR_5D | {
    "features": {"kind": "density", "formula": "exp(-40*(x1-x2)^2 - 40*(x3-x4)^2)"}
}
FOREST = {"booster": "none", "classifiers": {"forest": "RandomForestClassifier"}}
MEASURES = ["log_loss", "brier", "calibration", "margins"]
STUDIES = {
    "a normal mixture, d=100": {"distribution": MIXTURE, "replicates": 20},
    "a joint density": {"distribution": RIDGE, "replicates": 60},
    "every measure": {"measures": MEASURES, "hypotheses": TREES, "booster": "logitboost"},
    "diagnostics": {"diagnostics": True, "hypotheses": TREES, "replicates": 20},
    "deep forests, n=100,000": FOREST | {"sample_sizes": 1e5, "replicates": 1},
    "a plug-in function": {"distribution": {"dimension": 5, "log_odds": "terrain(x)"}},
    "a plug-in measure": {"measures": ["spread"], "replicates": 10},
    "a plug-in classifier": {"booster": "none", "classifiers": {"own": "Kernel"}, "replicates": 5},
    "a window": {"distribution": SINE, "sample_sizes": [500, 2000], "rounds": "n^2/30"},
    "the population": {"sample_sizes": "inf"},
    "10,000 cells": {
        "distribution": SINE,
        "rounds": 100,
        "replicates": 2,
        "sweep": {"seed": list(range(10_000))},
    },
}
SECONDS_PER_UNIT = {"s": 1, "min": 60, "h": 3600}


def measure_estimate_ratio(overrides, **environment):
    """Run a study with `overrides`, and return its predicted over its actual runtime."""
    with tempfile.TemporaryDirectory() as directory:
        config = {"distribution": LINEAR_5D, "sample_sizes": 500, "replicates": 50} | overrides
        Path(directory, "study.yaml").write_text(json.dumps(config))
        Path(directory, "plugin.py").write_text(PLUGIN_SOURCE)
        command = [sys.executable, "-m", "simcli", "run", "study.yaml", "--plugin", "plugin.py"]
        start = time.perf_counter()
        process = subprocess.run(
            command, cwd=directory, env=os.environ | environment, capture_output=True, text=True
        )
        elapsed_seconds = time.perf_counter() - start
    assert process.returncode == 0, process.stderr
    if "Compiling" in process.stderr and not environment:
        return measure_estimate_ratio(overrides)
    estimate, unit = re.search(r"expect about (\d+) (\w+)", process.stderr).groups()
    return int(estimate) * SECONDS_PER_UNIT[unit] / elapsed_seconds


def iter_rows():
    for name, overrides in STUDIES.items():
        ratio = measure_estimate_ratio(overrides)
        yield Row(f"Announced for {name}", "a limit", max(ratio, 1 / ratio), 3, 1, "times")
    with tempfile.TemporaryDirectory() as cache_directory:
        ratio = measure_estimate_ratio({"replicates": 5}, NUMBA_CACHE_DIR=cache_directory)
    yield Row("Announced for a first run", "a limit", max(ratio, 1 / ratio), 3, 1, "times")
