import numpy as np
import pytest

import simcli
from simcli.boosting import fit


def test_a_replicate_equals_the_python_api_fit_at_the_recorded_rounds(study):
    results = study(rounds=3000, replicates=2)
    cell = results.entries[0].cell
    rounds = results.path["round"].to_numpy()
    X, z, _ = cell.draw_replicate(1).sample
    path = simcli.boost(X, z, rounds=3000)
    pe = simcli.prediction_error(path, cell.experiment.distribution)
    assert list(rounds[:1000]) == list(range(1, 1001))
    assert (rounds[-1], len(rounds)) == (3000, 1096)
    assert results.curves(0)[1] == pytest.approx(pe[rounds - 1], abs=1e-13)
    assert results.replicates["min_pe"][1] == pytest.approx(pe.min(), abs=1e-13)
    train_errors = [np.mean(path.predict(X, t) != z) for t in rounds[:40]]
    assert results.curves(0, "train_error")[1, :40] == pytest.approx(train_errors)


def test_a_row_does_not_depend_on_where_segments_end(study, monkeypatch):
    stopping = [{"kind": "schedule", "rounds": 1400}, {"kind": "cv", "folds": 2}]
    booster = {"kind": "hedge", "gamma": 0.05}
    keys = {"rounds": 1500, "replicates": 1, "diagnostics": True}
    cell = study(stopping=stopping, booster=booster, **keys).entries[0].cell
    expected = cell.compute_replicate(0)
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 7)
    actual = cell.compute_replicate(0)
    assert expected["premise_rounds"] > 7
    assert actual.keys() == expected.keys()
    for name in expected:
        assert actual[name] == pytest.approx(expected[name], abs=1e-9, nan_ok=True), name


def test_a_schedule_stops_at_a_round_that_is_not_recorded(study, replayed):
    rule = {"kind": "schedule", "rounds": "n + 1001"}
    results = study(sample_sizes=500, rounds=2000, replicates=1, stopping=[rule])
    pe = replayed(results, 0, 0)["path"]["pe"]
    row = results.table("stopping").iloc[0]
    assert 1501 not in results.path["round"].to_numpy()
    assert (row["rule"], row["mean_round"]) == ("schedule(n + 1001)", 1501)
    assert (row["pe"], row["regret"]) == pytest.approx((pe[1500], pe[1500] - pe.min()))


def test_cross_validation_stops_at_the_first_round_with_the_minimum_held_out_error(study):
    results = study(sample_sizes=91, stopping=[{"kind": "cv", "folds": 4}])
    cell = results.entries[0].cell
    for index, (stop,) in enumerate(results.curves(0, "stop_round")):
        X, z, _ = cell.draw_replicate(index).sample
        folds = cell.draw_replicate(index).create_stream("folds").permutation(91) % 4
        error_counts = np.zeros(50)
        for is_test in (folds == fold for fold in range(4)):
            path = simcli.boost(X[~is_test], z[~is_test], rounds=50)
            error_counts += [
                np.sum(path.predict(X[is_test], t) != z[is_test]) for t in range(1, 51)
            ]
        assert stop == error_counts.argmin() + 1


def test_the_premise_holds_until_the_first_round_without_an_edge_of_gamma(study):
    results = study(booster={"kind": "hedge", "gamma": 0.1})
    first_failures = (results.curves(0, "weighted_error") > 0.4 + 1e-12).argmax(axis=1)
    assert len(set(first_failures)) > 1
    assert list(results.replicates["premise_rounds"]) == list(first_failures)
    assert results.summary["premise_rounds"][0] == first_failures.min()


@pytest.mark.parametrize("booster", ["adaboost", "logistic", "squared", "hedge"])
def test_a_single_point_and_a_single_class_give_every_round(study, booster):
    one_class = {"dimension": 1, "log_odds": 800}
    results = study(distribution=one_class, sample_sizes=[1, 5, "inf"], booster=booster)
    assert list(results.path.groupby("cell").size()) == [50, 50, 1000]
    assert results.path["pe"].abs().max() < 1e-11


def test_a_space_that_grows_with_n_has_diagnostics_but_no_population(study):
    path = study(hypotheses={"kind": "trees", "leaves": "log(n)"}, diagnostics=True).path
    assert path["distance_to_bayes"].notna().all()
    assert path["distance_to_population"].isna().all()


def test_a_replay_repeats_the_stored_replicate(study, replayed, tmp_path):
    results = study(scoring={"kind": "sobol", "points": 256})
    tables = replayed(results, 0, 3)
    assert list(tables["path"]["pe"]) == list(results.curves(0)[3])
    assert (list(tables["sample"]), len(tables["sample"]["z"])) == (["x1", "z"], 60)
    assert list(tables["hypotheses"]["round"]) == list(range(1, 51))
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


def test_a_replay_recomputes_the_stopping_rules_and_the_diagnostics(study, replayed):
    results = study(stopping=["cv"], diagnostics=True)
    tables = replayed(results, 0, 2)
    assert list(tables["stopping"]["round"]) == list(results.curves(0, "stop_round")[2])
    distances = results.curves(0, "distance_to_bayes")[2]
    assert list(tables["diagnostics"]["distance_to_bayes"]) == list(distances)
