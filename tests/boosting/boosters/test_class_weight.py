"""The boosters' `class_weight`."""

import numpy as np
import pytest

import simcli
from simcli.errors import InputError


@pytest.mark.parametrize("kind", ["adaboost", "logitboost"])
@pytest.mark.parametrize("d", [1, 3])
def test_class_weight_equals_sample_weights(kind, d):
    rng = np.random.default_rng(0)
    X = rng.random((60, d))
    z = np.where(rng.random(60) < X[:, 0], 1, -1)
    fit = simcli.boost(X, z, booster={"kind": kind, "class_weight": {1: 8, -1: 2}}, rounds=10)
    expected = simcli.boost(X, z, booster=kind, rounds=10, weights=np.where(z > 0, 4, 1))
    np.testing.assert_array_equal(fit.decision_function(X), expected.decision_function(X))


def test_population_fit_moves_its_boundary_to_the_weighted_threshold(tmp_path):
    config = {
        "distribution": {"dimension": 1, "probability": "x1"},
        "booster": {"kind": "adaboost", "class_weight": {1: 3}},
        "sample_sizes": "inf",
        "population": {"rounds": 100, "nodes": 1024},
    }
    results = simcli.run(config, tmp_path, jobs=1, figures=False)
    assert results.fit().predict([0.2, 0.3]).tolist() == [-1, 1]


@pytest.mark.parametrize("class_weight", [{0: 2}, {1: 0}, {1: -1}, {1: float("nan")}, 3])
def test_invalid_class_weight_is_rejected(class_weight):
    with pytest.raises(InputError, match="class_weight"):
        simcli.boost([0, 1], [1, -1], booster={"kind": "adaboost", "class_weight": class_weight})
