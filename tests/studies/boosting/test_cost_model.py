import math

import pytest

from simcli.api import read_study
from simcli.studies.boosting import cost_model

CONFIG = {"distribution": {"dimension": 3, "log_odds": "x1"}, "sample_sizes": 1000}


def test_estimates_fit_no_path(monkeypatch):
    monkeypatch.setattr(
        "simcli.studies.boosting.methods.boosting.iter_segments",
        lambda *_: pytest.fail("an estimate called a boosting kernel"),
    )
    measures = ["log_loss", "calibration", "margins", "diagnostics"]
    config = CONFIG | {"sample_sizes": [1000, "inf"], "measures": measures, "stopping": "cv"}
    for entry in read_study(config).entries:
        assert entry.cell.estimate_runtime() > 0
        assert entry.cell.estimate_memory() > 0
        assert entry.cell.estimate_overhead_seconds() > 0


def test_cross_validation_costs_one_fit_for_each_fold():
    cell = read_study(CONFIG | {"stopping": {"kind": "cv", "folds": 7}}).entries[0].cell
    stopping_cost = cost_model.estimate_measure_cost(cell.measures[-1], cell.experiment)
    n = cell.experiment.n
    path = cost_model.estimate_path_cost(cell.experiment.method, n, cell.experiment.dimension)
    scoring_seconds = math.ceil(n / 7) * path.point_seconds
    assert stopping_cost.seconds == 7 * (path.fit.seconds + scoring_seconds) > 0


def test_tuning_costs_one_cross_validation_for_each_candidate():
    def estimate_rule_seconds(**keys):
        cell = read_study(CONFIG | keys).entries[0].cell
        measures = cell.measures[2:]  # after the prediction and training errors
        return sum(cost_model.estimate_measure_cost(m, cell.experiment).seconds for m in measures)

    booster = {"kind": "adaboost", "shrinkage": {"tune": [0.1, 0.5, 1]}}
    expected = 3 * estimate_rule_seconds(stopping="cv")
    assert estimate_rule_seconds(booster=booster) == pytest.approx(expected)
