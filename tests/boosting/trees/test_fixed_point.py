import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcli
from simcli.boosting import Ensemble
from simcli.boosting.trees import fixed_point
from simcli.boosting.trees.tree import Trees

DISTRIBUTION = simcli.Distribution(dimension=3, log_odds="4*sum((x-0.5)/j)")


def compute_signs(trees, columns):
    """Return F ≥ 0, of shape (rounds, n), from a boolean mask per split and sums in doubles."""
    F = np.zeros(columns.shape[1])
    signs = []
    for parents, features, cuts, values in zip(*trees, strict=True):
        leaf = np.zeros(len(F), int)
        for split, (parent, feature, cut) in enumerate(zip(parents, features, cuts, strict=True)):
            leaf[(leaf == parent) & (columns[feature] > cut)] = split + 1
        F += values[leaf]
        signs.append(F >= 0)
    return np.array(signs)


def generate_trees(rng, columns, round_count, split_count):
    """Return random trees with some unused splits. Cuts lie on points, to expose rounding."""
    features = rng.integers(len(columns), size=(round_count, split_count)).astype(np.int32)
    cuts = columns[features, rng.integers(columns.shape[1], size=features.shape)]
    cuts[rng.random(cuts.shape) < 0.1] = np.inf
    cuts[rng.random(cuts.shape) < 0.01] = -np.inf
    parents = rng.integers(np.arange(1, split_count + 1), size=features.shape).astype(np.int32)
    return Trees(parents, features, cuts, rng.normal(size=(round_count, split_count + 1)))


@settings(max_examples=40)
@given(
    st.integers(0, 2**32),
    st.sampled_from([1, 2, 7, 70]),
    st.sampled_from(["real", "votes", "equal votes", "outlier"]),
    st.sampled_from([lambda x: x, np.round, lambda x: x**21, lambda x: 1 + 1e-14 * x]),
)
def test_signs_equal_those_of_sums_in_doubles(seed, split_count, leaf_kind, transform):
    rng = np.random.default_rng(seed)
    columns = transform(rng.normal(size=(3, 2500)))
    trees = generate_trees(rng, columns, 140, split_count)
    if "votes" in leaf_kind:
        alphas = rng.random((140, 1)) if leaf_kind == "votes" else 7
        trees.values[:] = np.sign(trees.values) * alphas
    if leaf_kind == "outlier":
        trees.values[70, -1] = 1e12
    masses = rng.integers(-fixed_point.MAX_POINT_MASS, fixed_point.MAX_POINT_MASS, 2500)
    F = np.zeros(2500)
    totals = []
    for rounds in (slice(50), slice(50, None)):
        segment = Trees(*(array[rounds] for array in trees))
        totals.extend(fixed_point.add_trees_fixed_point(segment, columns, F, masses))
    assert list(totals) == list(compute_signs(trees, columns) @ masses)


@pytest.mark.parametrize("gamma", [1e-4, 0.1, 0.99])
def test_tied_votes_cancel_exactly(gamma):
    booster = {"kind": "hedge", "gamma": gamma}
    fit = simcli.boost(*DISTRIBUTION.sample(100, 0), booster=booster, rounds=300)
    columns = np.random.default_rng(0).random((3, 3000))
    votes = fit.trees._replace(values=np.sign(fit.trees.values))
    assert (Ensemble.from_trees(votes, dimension=3).decision_function(columns.T) == 0).any()
    totals = fixed_point.add_trees_fixed_point(
        fit.trees, columns, np.zeros(3000), np.ones(3000, int)
    )
    assert list(totals) == list(compute_signs(votes, columns).sum(axis=1))


@pytest.mark.parametrize("leaf_value", [30, 1e3, 1e6])
@pytest.mark.parametrize("fraction", [0.01, 0.1])
def test_large_leaves_preserve_the_signs_of_other_points(leaf_value, fraction):
    rng = np.random.default_rng(0)
    columns = rng.random((3, 4000))
    trees = generate_trees(rng, columns, 300, 1)
    trees.values[:] *= 1e-5 * leaf_value
    for t in (0, 100, 200):
        trees.features[t] = 0
        trees.cuts[t] = fraction
        trees.values[t] = (0, leaf_value)
    totals = fixed_point.add_trees_fixed_point(trees, columns, np.zeros(4000), np.ones(4000, int))
    assert np.abs(totals - compute_signs(trees, columns).sum(axis=1)).mean() < 0.02


def test_outlier_leaves_that_cancel_change_no_sign():
    rng = np.random.default_rng(0)
    columns = rng.random((3, 3000))
    trees = generate_trees(rng, columns, 300, 1)
    trees.values[[0, 50, 100, 150]] = np.array([[1e6], [1e6], [-1e6], [-1e6]])
    totals = fixed_point.add_trees_fixed_point(trees, columns, np.zeros(3000), np.ones(3000, int))
    assert list(totals) == list(compute_signs(trees, columns).sum(axis=1))


@pytest.mark.parametrize("hypotheses", ["stumps", {"kind": "trees", "leaves": 4}])
def test_rounding_error_is_under_one_percent_of_the_sobol_error(hypotheses, monkeypatch):
    fit = simcli.boost(*DISTRIBUTION.sample(300, 0), hypotheses, rounds=20_000)
    errors = np.array([simcli.prediction_error(fit, DISTRIBUTION, seed=seed) for seed in range(3)])
    monkeypatch.setattr(fixed_point, "is_worthwhile", lambda trees: False)
    differences = errors[0] - simcli.prediction_error(fit, DISTRIBUTION)
    assert np.mean(differences**2) < 0.01**2 * errors.var(axis=0, ddof=1).mean()
