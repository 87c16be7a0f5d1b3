import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from simcli.boosting import Ensemble, Hypotheses, boost, fit
from tests.boosting.boosters.test_discrete_boosters import BOOSTERS, SPACES
from tests.boosting.oracles import create_noisy_sample


def test_the_textbook_example_has_its_published_errors():
    # Li Hang, Statistical Learning Methods, the AdaBoost example.
    z = [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    path = boost(range(10), z, rounds=3)
    np.testing.assert_allclose(path.weighted_errors, [3 / 10, 3 / 14, 2 / 11], rtol=1e-14)
    assert path.alphas[0] == pytest.approx(0.423649, abs=1e-6)
    assert path.predict(range(10)).tolist() == z


def test_three_points_cycle_towards_the_golden_ratio():
    path = boost([0, 1, 2], [1, -1, 1], rounds=100_000)
    first = [1 / 3, 1 / 4, 1 / 6, 1 / 5, 3 / 16, 5 / 26]
    np.testing.assert_allclose(path.weighted_errors[:6], first, rtol=1e-14)
    assert path.weighted_errors[-1] == pytest.approx((3 - 5**0.5) / 4, abs=1e-14)
    assert np.isfinite(path.decision_function([0, 1, 2])).all()


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize("hypotheses", SPACES)
@pytest.mark.parametrize(
    ("x", "z"),
    [
        ([0.3], [-1]),
        ([0.1, 0.2, 0.3], [1, 1, 1]),
        ([0.1, 0.2, 0.3], [1, -1, -1]),
        ([0.5, 0.5 + 1e-9], [-1, 1]),
        ([0.1, np.nextafter(0.1, 1)], [1, -1]),
        ([np.nextafter(1, 0), 1.0], [1, -1]),
        ([0.0, 5e-324], [1, -1]),
        ([1e308, 1.2e308], [-1, 1]),
    ],
)
def test_a_separable_sample_has_a_finite_fit_with_no_errors(x, z, hypotheses, booster):
    for X in (x, np.column_stack([np.zeros(len(x)), x])):
        path = boost(X, z, hypotheses, booster, rounds=7)
        assert len(path) == 7
        assert np.isfinite([path.alphas, path.log_costs]).all()
        assert path.predict(X).tolist() == z


def test_a_hypothesis_without_error_outweighs_all_before_it():
    trees = {"kind": "trees", "leaves": 5}
    paths = [boost(*create_noisy_sample(14, 2, seed), trees, rounds=200) for seed in range(30)]
    late_ending_paths = [
        path for path in paths if path.weighted_errors[0] > 0 == path.weighted_errors[-1]
    ]
    assert late_ending_paths
    for path in late_ending_paths:
        end = path.weighted_errors.argmin()
        assert path.alphas[end] > path.alphas[:end].sum()
        assert not path.alphas[end + 1 :].any()


@pytest.mark.parametrize("segment_splits", [4, 12, 2**15])
def test_a_slice_reports_the_end_only_if_it_reaches_that_round(monkeypatch, segment_splits):
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", segment_splits)
    trees = {"kind": "trees", "leaves": 5}
    paths = (boost(*create_noisy_sample(14, 2, seed), trees, rounds=200) for seed in range(30))
    path = next(path for path in paths if path.weighted_errors[1] > 0 == path.weighted_errors[-1])
    end = path.weighted_errors.argmin() + 1
    for path_slice in (
        path,
        path[:end],
        path[1:][end:],
        Ensemble.concatenate_segments([path[1:2], path[2:]])[: end - 1],
    ):
        assert (path_slice.ended_round, path_slice.ended_by) == (end, "no error")
    for path_slice in (
        path[: end - 1],
        path[1:][: end - 2],
        Ensemble.concatenate_segments([path[:1], path[1 : end - 1]]),
    ):
        assert (path_slice.ended_round, path_slice.ended_by) == (None, None)


def test_stumps_on_the_xor_corners_give_a_constant_path_and_trees_solve_them():
    X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    z = [1, -1, -1, 1]
    path = boost(X, z, rounds=50_000)
    assert (path.weighted_errors == 0.5).all()
    assert (path.ended_round, path.ended_by) == (1, "no edge")
    assert not path.decision_function(X).any()
    assert boost(X, z, {"kind": "trees", "depth": 2}, rounds=1).predict(X).tolist() == z


@pytest.mark.parametrize("hypotheses", SPACES[:4])
def test_no_cut_separates_equal_values(hypotheses):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, 200)
    z = rng.choice([-1, 1], 200)
    X = np.column_stack([np.ones(200), x, x])
    path, repeated_path = (boost(X, z, hypotheses, rounds=100) for _ in range(2))
    assert len(path.get_cuts(0)) == 0
    assert {*path.get_cuts(1), *path.get_cuts(2)} <= {0.5, 1.5, 2.5, 3.5}
    np.testing.assert_array_equal(path.trees.cuts, repeated_path.trees.cuts)


def test_a_point_of_weight_zero_moves_no_cut():
    assert boost([0, 1, 4], [1, 1, -1], weights=[1, 0, 1], rounds=1).get_cuts(0).tolist() == [2]


def test_all_forms_of_one_sample_give_one_fit():
    X, z = create_noisy_sample(50, 1)
    read_only = X.copy()
    read_only.flags.writeable = False
    forms = [
        X.tolist(),
        X.astype("float32"),
        X[:, 0],
        pd.DataFrame(X),
        pd.Series(X[:, 0]),
        read_only,
    ]
    labels = [z > 0, (z > 0) * 1, z.tolist(), pd.Series(z > 0), z[:, None], z * 1.0]
    expected = boost(X, z, rounds=30).decision_function(X)
    for form, label in zip(forms, labels, strict=True):
        np.testing.assert_array_equal(
            boost(form, label, rounds=30).decision_function(form), expected
        )


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"X": [0, np.nan, 2]}, r"finite, got X\[1\] = nan"),
        ({"X": ["a", "b", "c"]}, "numbers"),
        ({"X": [1j, 2, 3]}, "numbers"),
        ({"X": [], "z": []}, "at least one row"),
        ({"z": [-1, 0, 1]}, "two classes"),
        ({"z": [1, -1]}, r"z must have shape \(3,\).*\(2,\)"),
        ({"weights": [1, -1, 1]}, r"non-negative, got weights\[1\] = -1"),
        ({"weights": [0, 0, 0]}, "all be zero"),
        ({"rounds": 0}, "rounds"),
        ({"rounds": 1e12}, "limit"),
        ({"hypotheses": "stump"}, "stumps"),
        ({"hypotheses": "trees"}, "leaves or depth"),
        ({"hypotheses": {"kind": "trees", "leaves": "n - 2"}}, "leaves must be from 2"),
        ({"X": np.eye(3), "hypotheses": {"kind": "optimal_trees", "leaves": 5}}, "kind: trees"),
        ({"X": np.eye(3), "hypotheses": {"kind": "perceptrons", "directions": 2}}, "3 axes"),
        ({"booster": {"kind": "adaboost", "shrinkage": 0}}, "shrinkage"),
    ],
)
def test_invalid_input_raises_a_value_error_with_the_cause(overrides, cause):
    with pytest.raises(ValueError, match=cause):
        boost(**{"X": [0, 1, 2], "z": [1, -1, 1], **overrides})


@pytest.mark.parametrize("booster", BOOSTERS)
@pytest.mark.parametrize("d", [1, 3])
def test_segments_do_not_change_the_path(monkeypatch, d, booster):
    X, z = create_noisy_sample(100, d)
    unsegmented = boost(X, z, booster=booster, rounds=100)
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 7)
    np.testing.assert_array_equal(
        boost(X, z, booster=booster, rounds=100).alphas, unsegmented.alphas
    )


def test_the_table_of_splits_rebuilds_the_fit():
    X, z = create_noisy_sample(100, 2)
    path = boost(X, z, {"kind": "trees", "leaves": 5}, rounds=30)
    F = np.zeros(len(X))
    for _, splits in pd.DataFrame(path.table()).groupby("round"):
        leaf = np.zeros(len(X))
        sign = np.full(len(X), splits.leaf_sign.iloc[0])
        for split in splits.itertuples():
            goes_right = (leaf == split.leaf) & (X[:, split.feature - 1] > split.cut)
            leaf[goes_right] = split.new_leaf
            sign[goes_right] = split.new_leaf_sign
        F += splits.alpha.iloc[0] * sign
    np.testing.assert_array_equal(F, path.decision_function(X))


def test_projections_that_overflow_are_rejected():
    X = [[1.7e308, 1.7e308], [1.6e308, 1.6e308]]
    with pytest.raises(ValueError, match="too large for perceptrons"):
        boost(X, [1, -1], {"kind": "perceptrons", "directions": 4})


@pytest.mark.parametrize(("n", "directions"), [(np.inf, 64), (1000, 16), (27_000, 30)])
def test_equivalent_perceptron_configs_have_the_same_density_condition(n, directions):
    forms = [
        "perceptrons",
        *({"kind": "perceptrons", "directions": k} for k in (directions, f"{directions}*d/2")),
    ]
    spaces = [
        TypeAdapter(Hypotheses).validate_python(form).resolve_parameters(n, 2) for form in forms
    ]
    assert spaces[0] == spaces[1] == spaces[2]
    assert [space.check_density(2)[0] for space in spaces] == [False] * 3
