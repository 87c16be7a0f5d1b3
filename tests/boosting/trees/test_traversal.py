import numpy as np
import pytest

from simcli.boosting import Ensemble, Trees
from simcli.boosting.trees import traversal


@pytest.mark.parametrize("seed", range(4))
def test_traversal_gives_the_same_bits_as_one_pass_per_split(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    shape = (5, 300)
    cuts = np.where(rng.random(shape) < 0.1, np.inf, rng.integers(0, 20, shape) / 20)
    cuts[2] = np.inf
    parents = rng.integers(0, np.arange(1, 301), shape)
    trees = Trees(parents, rng.integers(0, 4, shape), cuts, rng.normal(size=(5, 301)))
    fit = Ensemble.from_trees(trees, 4)
    columns = rng.integers(0, 20, (4, 2500)) / 20
    masses = rng.integers(-9, 9, 2500)
    rounds = np.array([0, 3])

    def compute_outputs():
        F, staged_F = np.zeros((2, 2500))
        tables = [table.copy() for table in fit.iter_staged_scores(columns, staged_F, rounds)]
        return fit.accumulate_scores(F, columns, masses), F, np.vstack(tables), staged_F

    traversed = compute_outputs()
    monkeypatch.setattr(traversal, "MIN_TRAVERSAL_SPLITS", 1000)
    assert all(map(np.array_equal, traversed, compute_outputs(), strict=True))
