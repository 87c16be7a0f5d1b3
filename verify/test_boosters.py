"""The nested spheres of The Elements of Statistical Learning (example 10.2), with stumps.

The reference errors come from plain loops around scikit-learn's regression trees, over 12
replicates with 30,000 test points each.
"""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.tree import DecisionTreeRegressor

import simcli

REFERENCE = {
    "real_adaboost": (0.0534, 0.0006),
    "gentle_adaboost": (0.0551, 0.0005),
    "logitboost": (0.0541, 0.0006),
    "gradient_boosting": (0.0543, 0.0008),
}


def estimate_final_error(booster, output_directory):
    config = {
        "distribution": "nested_spheres",
        "booster": booster,
        "sample_sizes": 2000,
        "rounds": 400,
    }
    results = simcli.run(config | {"replicates": 100}, output_directory, jobs=1, figures=False)
    last = results.path.iloc[-1]
    print(f"\n{booster}: {last['pe']:.4f} ± {last['pe_se']:.4f} after 400 rounds")
    return last["pe"], last["pe_se"]


# The plain loop itself has our error on any one sample, as the last test shows.
XFAIL_LOW_REFERENCE = pytest.mark.xfail(
    reason="this reference lies 3.2 combined standard errors below our mean"
)


@pytest.mark.parametrize(
    "booster", [pytest.param("real_adaboost", marks=XFAIL_LOW_REFERENCE), *list(REFERENCE)[1:]]
)
def test_real_valued_leaves_reach_the_reference_error(booster, tmp_path):
    error, standard_error = estimate_final_error(booster, tmp_path)
    expected, reference_standard_error = REFERENCE[booster]
    assert error == pytest.approx(
        expected, abs=3 * np.hypot(standard_error, reference_standard_error)
    )


def test_discrete_adaboost_has_twice_that_error(tmp_path):
    """scikit-learn's AdaBoost gives 11 to 12.5%."""
    error, standard_error = estimate_final_error("adaboost", tmp_path)
    assert 0.11 - 3 * standard_error < error < 0.125 + 3 * standard_error


def test_on_the_same_samples_real_adaboost_has_the_error_of_the_plain_loop():
    """Equal weights make ties, so the paths can diverge, but their mean errors must agree."""
    rng = np.random.default_rng(0)
    differences = []
    for _ in range(16):
        X = rng.normal(size=(22_000, 10)).astype(np.float32)
        z = np.where((X**2).sum(axis=1) > 9.34, 1, -1)
        F = np.zeros(len(X))
        train = slice(2000)
        for _ in range(400):
            weights = softmax(-z[train] * F[train])
            leaves = (
                DecisionTreeRegressor(max_depth=1, random_state=0)
                .fit(X[train], z[train], weights)
                .apply(X)
            )
            P, N = (np.bincount(leaves[train], weights * (z[train] == c), 3) for c in (1, -1))
            F += np.log((P + 1 / 2000) / (N + 1 / 2000))[leaves] / 2
        fit = simcli.boost(X[train], z[train], booster="real_adaboost", rounds=400)
        predictions = fit.predict(X)
        differences.append(
            np.mean(1.0 * (predictions != z) - (np.sign(F) != z), where=np.arange(len(z)) >= 2000)
        )
    mean = np.mean(differences)
    standard_error = np.std(differences, ddof=1) / 4
    print(f"\nsimcli minus the plain loop: {mean:.5f} ± {standard_error:.5f}")
    assert abs(mean) <= 3 * standard_error
