"""A replicate's numbers change only together with its kind's NUMERICS.

After raising it, record the new numbers with `python -m tests.studies.test_numerics boosting`, or
`routing`. That replaces the kind's file in numerics/.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pytest

from simcli.api import read_study
from simcli.boosting.learners.greedy import learner
from simcli.boosting.trees import fixed_point

RECORD_DIRECTORY = Path(__file__).parent / "numerics"
SINE = {"dimension": 1, "log_odds": "2*sin(7*x1) + x1 - 0.3"}
DISC = {"dimension": 2, "log_odds": "16*(0.16 - sum((x-0.45)^2))"}
CUBE = {"dimension": 3, "log_odds": "4*sum((x-0.5)/j)"}
BETA = {"kind": "beta", "a": 2, "b": 0.5}
RIDGE = {"kind": "density", "formula": "exp(-9*(x1-x2)^2)"}
TREES = {"kind": "trees", "leaves": 4}
SMALL_NODES = {
    "distribution": CUBE,
    "hypotheses": {"kind": "trees", "leaves": 24},
    "sample_sizes": 3000,
    "rounds": 8,
}
SUBSAMPLED = {"kind": "gradient_boosting", "loss": "exponential", "subsample": 0.5}
MEASURES = ["log_loss", "brier", "calibration", "margins"]
NORMAL_CLASSES = {
    "dimension": 2,
    "prior": 0.4,
    "classes": {
        "positive": [{"mean": 1}, {"mean": -1, "weight": 3}],
        "negative": {"mean": [1, -1], "sd": 1.5, "correlation": 0.2},
    },
}
BOOSTING = {
    "stumps": {"distribution": SINE, "stopping": ["cv"], "diagnostics": True},
    "population": {"distribution": SINE, "sample_sizes": "inf"},
    "logistic": {"distribution": SINE, "booster": "logistic"},
    "squared": {"distribution": SINE, "booster": "squared"},
    "hedge": {"distribution": SINE, "booster": "hedge"},
    "trees": {"distribution": DISC, "hypotheses": TREES},
    "optimal_trees": {"distribution": DISC, "hypotheses": "optimal_trees"},
    "rectangles": {"distribution": DISC, "hypotheses": "rectangles"},
    "perceptrons": {"distribution": DISC, "hypotheses": "perceptrons"},
    "sobol": {"distribution": CUBE, "diagnostics": True},
    "beta": {"distribution": CUBE | {"features": BETA}},
    "density": {"distribution": CUBE | {"features": RIDGE}},
    "real_adaboost": {"distribution": DISC, "booster": "real_adaboost"},
    "gentle_adaboost": {"distribution": DISC, "booster": "gentle_adaboost", "hypotheses": TREES},
    "logitboost": {"distribution": SINE, "booster": "logitboost"},
    "gradient_boosting": {"distribution": DISC, "booster": "gradient_boosting"},
    "subsample": {"distribution": DISC, "booster": SUBSAMPLED, "hypotheses": TREES},
    "margin_loss": {
        "distribution": SINE,
        "booster": {"kind": "margin_loss", "loss": "max(0, 1 - m)^2"},
    },
    "normal_classes": {"distribution": NORMAL_CLASSES},
    "twonorm": {"distribution": {"kind": "twonorm", "dimension": 4}, "hypotheses": "perceptrons"},
    "measures_on_a_line": {"distribution": SINE, "measures": MEASURES},
    "measures_on_points": {"distribution": CUBE, "measures": MEASURES},
    "four_leaves": {"distribution": DISC, "hypotheses": {"kind": "optimal_trees", "leaves": 4}},
    "coordinate_ascent": {"distribution": CUBE, "hypotheses": "rectangles"},
    "exact_rectangles": {"distribution": CUBE, "hypotheses": {"kind": "rectangles", "exact": True}},
    "small_nodes": SMALL_NODES,
    "small_regression_nodes": SMALL_NODES | {"booster": "logitboost"},
    "bit_sets": {"distribution": CUBE, "hypotheses": TREES, "rounds": 100},
    "real_valued_bit_sets": {"distribution": CUBE, "booster": "real_adaboost", "rounds": 100},
}
SMALL = {"sample_sizes": 200, "rounds": 20, "population": {"rounds": 20, "nodes": 512}}
GRID = {"network": {"kind": "grid", "rows": 3, "columns": 4}, "kind": "routing", "epsilon": 0.1}
PAIRS = {"demands": {"kind": "random", "pairs": 9}, "roundings": 20}
CONFIGS = {name: SMALL | keys for name, keys in BOOSTING.items()} | {
    method: GRID | PAIRS | {"method": method} for method in ("paths", "experts")
}


def compute_checksums(name):
    """Return the record file of the current NUMERICS, and the sum of each array of a replicate."""
    cell = read_study(CONFIGS[name]).entries[0].cell
    sums = {key: float(np.nansum(values)) for key, values in cell.compute_replicate(1).items()}
    kind = CONFIGS[name].get("kind", "boosting")
    return RECORD_DIRECTORY / f"{kind}-{cell.get_cache_key_fields()['numerics']}.json", sums


@pytest.mark.parametrize("name", CONFIGS)
def test_numbers_are_those_recorded_for_this_version_of_the_numerics(name):
    record_path, sums = compute_checksums(name)
    expected = json.loads(record_path.read_text())[name]
    assert sums == pytest.approx(expected, rel=1e-9, abs=1e-11), "raise NUMERICS, and record again"


@pytest.mark.parametrize("name", ["bit_sets", "real_valued_bit_sets"])
def test_the_recorded_numbers_depend_on_the_bit_set_scorer(name, monkeypatch):
    original = compute_checksums(name)[1]
    monkeypatch.setattr(fixed_point, "MAX_LEAF_QUANTA", 2**12)
    monkeypatch.setattr(fixed_point, "FALLBACK_QUANTA", 0)
    assert compute_checksums(name)[1]["pe"] != pytest.approx(original["pe"], rel=1e-9)


@pytest.mark.parametrize("name", ["small_nodes", "small_regression_nodes"])
def test_the_recorded_trees_reach_both_searches_of_small_nodes(name, monkeypatch):
    """The exhaustive search writes to `candidates`, and the bucket search to `prefix_sums`."""
    create_small_node_buffers = learner.create_small_node_buffers
    buffers = []

    def record_buffers(*arguments):
        buffers.append(create_small_node_buffers(*arguments))
        return buffers[-1]

    monkeypatch.setattr(learner, "create_small_node_buffers", record_buffers)
    compute_checksums(name)
    assert buffers[0].candidates.split_scores.any()
    assert buffers[0].prefix_sums.any()


def record_numbers(kind):
    """Replace the file of this `kind` of study with the numbers of its current NUMERICS."""
    recorded = {}
    for name, config in CONFIGS.items():
        if config.get("kind", "boosting") == kind:
            path, recorded[name] = compute_checksums(name)
    for old_path in RECORD_DIRECTORY.glob(f"{kind}-*.json"):
        old_path.unlink()
    path.write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    record_numbers(sys.argv[1])
