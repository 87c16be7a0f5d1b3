import numpy as np
import pytest

import simcli
from simcli.boosting.trees import staged
from simcli.scoring.values import IntervalEvaluator, JumpEvaluator


@pytest.mark.parametrize("hypotheses", [{"kind": "trees", "leaves": 4}, "perceptrons"])
@pytest.mark.parametrize("round_indices", [[], [0, 1, 2, 9, 30], [39]])
def test_the_stages_of_a_fit_are_its_decision_function(hypotheses, round_indices, monkeypatch):
    monkeypatch.setattr(staged, "MAX_TABLE_VALUES", 3000)
    monkeypatch.setattr(staged, "MAX_PROJECTED_VALUES", 3000)
    rng = np.random.default_rng(0)
    X = rng.random((1300, 3))
    fit = simcli.boost(X[:90], rng.random(90) < X[:90, 0], hypotheses, rounds=40)
    F = np.zeros(len(X))
    tables = fit.iter_staged_scores(fit.validate_columns(X), F, np.array(round_indices, int))
    rows = [row.tolist() for table in tables for row in table]
    assert rows == [fit.decision_function(X, t + 1).tolist() for t in round_indices]
    assert (fit.decision_function(X) == F).all()


def test_both_interval_evaluators_give_the_decision_function():
    rng = np.random.default_rng(0)
    fit = simcli.boost(rng.random(200), rng.random(200) < 0.5, "rectangles", rounds=60)
    intervals = IntervalEvaluator()
    jumps = JumpEvaluator()
    round_indices = np.array([0, 17])
    for start in (0, 30):
        segment = fit[start : start + 30]
        exact = np.vstack([F.copy() for F in intervals.evaluate_segment(segment, round_indices)])
        rounded = np.vstack(list(jumps.evaluate_sum([segment], round_indices)))
        x = intervals.columns[0].clip(max=2)
        expected = [fit.decision_function(x, start + t + 1) for t in round_indices]
        np.testing.assert_array_equal(exact, expected)
        np.testing.assert_allclose(rounded, expected, rtol=0, atol=1e-13)
