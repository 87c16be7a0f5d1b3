import numpy as np
import pytest

from simcli import InputError

SUBSAMPLED_BOOSTER = {"kind": "gradient_boosting", "subsample": 0.5, "shrinkage": 0.3}
BOOSTERS = [
    "real_adaboost",
    "gentle_adaboost",
    "logitboost",
    SUBSAMPLED_BOOSTER,
    {"kind": "margin_loss", "loss": "max(0, 1 - m)^2"},
]


@pytest.mark.parametrize("booster", BOOSTERS)
def test_a_booster_approaches_the_bayes_function_as_n_grows_to_infinity(study, booster):
    results = study(
        distribution={"dimension": 1, "log_odds": "sin(4*pi*x1)"},
        booster=booster,
        sample_sizes=[100, 3000, "inf"],
        rounds=60,
        population={"rounds": 300, "nodes": 1000},
        replicates=3,
        diagnostics=True,
        stopping=[{"kind": "cv", "folds": 2}],
    )
    assert set(results.summary["scoring"]) == {"exact"}
    distances = results.path.groupby("cell")["distance_to_bayes"].last().to_numpy()
    assert (np.diff(distances) < 0).all()
    assert distances[-1] < 0.08
    assert (np.diff(results.summary["min_excess"]) < 0).all()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [({"probability": "0.1 + 0.8*(x1 > 0.5)"}, 0.3251), ({"log_odds": "2*sin(4*pi*x1)"}, 0.5118)],
)
def test_logitboost_reaches_the_bayes_log_loss_on_the_population(study, formula, expected):
    results = study(
        distribution={"dimension": 1, **formula},
        booster="logitboost",
        sample_sizes="inf",
        measures="log_loss",
    )
    assert results.summary["final_log_loss"][0] == pytest.approx(expected, abs=5e-5)


def test_default_perceptrons_are_oblique_and_beat_stumps_on_twonorm(study):
    results = study(distribution="twonorm", hypotheses="perceptrons", sample_sizes=300, rounds=100)
    directions = results.fit(cell=0, replicate=0).directions
    assert (np.count_nonzero(directions, axis=1) > 1).sum() == 140
    assert results.summary["min_excess"][0] < 0.018  # that of stumps is 0.028


@pytest.mark.parametrize("booster", [*BOOSTERS[:3], "gradient_boosting"])
def test_error_free_trees_to_the_last_round_count_as_an_ending(study, booster):
    results = study(distribution={"dimension": 1, "probability": "x1 > 0.5"}, booster=booster)
    ending = results.summary.loc[0, ["ended", "ended_round", "ended_by"]]
    assert ending.tolist() == [1, 1, "no error"]


def test_the_ending_is_the_first_round_of_the_final_error_free_trees(study, monkeypatch):
    monkeypatch.setattr("simcli.boosting.fit.SEGMENT_SPLITS", 31)  # one round each
    results = study(
        distribution={"dimension": 20, "probability": "0.1 + 0.8*(x1 + x2 + x3 + x4 + x5 > 2.5)"},
        hypotheses={"kind": "trees", "leaves": 32},
        booster="gentle_adaboost",
        sample_sizes=200,
        replicates=20,
        scoring={"kind": "sobol", "points": 1024},
    )
    ended_rounds = results.replicates["ended_round"].dropna().astype(int)
    assert ended_rounds.max() > 2  # so that the last error is past the first segment
    for replicate, ended_round in ended_rounds.items():
        errors = results.fit(cell=0, replicate=replicate).weighted_errors
        assert np.flatnonzero(errors).max(initial=-1) + 2 == ended_round


def test_trees_that_are_error_free_only_on_subsamples_do_not_end_a_path(study):
    results = study(hypotheses={"kind": "trees", "leaves": 60}, booster=SUBSAMPLED_BOOSTER)
    assert (results.path["weighted_error"] == 0).all()
    assert results.summary["ended"][0] == 0


def test_a_booster_that_cannot_use_its_space_is_rejected_before_any_work(study, tmp_path):
    with pytest.raises(InputError, match=r"booster.*cannot use rectangles"):
        study(booster="logitboost", hypotheses="rectangles")
    assert not list(tmp_path.rglob("*.npz"))
