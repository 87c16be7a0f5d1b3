import pytest

import simcli
from simcli.studies.boosting.report.labels import format_cell_name, format_rule, format_swept_value
from simcli.studies.boosting.report.setting_text import format_choice


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Stumps", "Stumps"),
        (None, "Default"),
        ({"kind": "trees", "depth": 8}, "Trees of depth 8"),
        ({"kind": "rectangles", "exact": True}, "Exact rectangles"),
        ({"kind": "rectangles", "exact": False}, "Rectangles"),
        ({"kind": "trees", "leaves": "max(2, log(n))"}, "Trees with max(2, log(n)) leaves"),
        ({"kind": "adaboost", "shrinkage": 1.0}, "AdaBoost"),
        ({"kind": "gradient_boosting", "shrinkage": 0.1}, "Gradient boosting, shrinkage 0.1"),
        ({"kind": "hedge", "gamma": 0.1}, "Majority vote, γ = 0.1"),
        ({"dimension": 2, "log_odds": "x1"}, "dimension=2, log_odds=x1"),
        ("exp(-m)", "exp(-m)"),
        (
            {"kind": "twonorm", "features": {"kind": "beta", "a": 2, "b": 3}},
            "Twonorm, features beta(a=2, b=3)",
        ),
    ],
)
def test_a_choice_has_a_display_name(value, expected):
    assert format_choice(value) == expected


def test_loaded_results_name_each_label_from_its_config_value(study):
    sweep = {
        "hypotheses": [{"kind": "trees", "depth": 2}],
        "booster": [{"shrinkage": 0.5, "kind": "adaboost"}],
        "case": {"trees(depth=8)": {}},
    }
    stopping = ["cv", {"kind": "schedule", "rounds": "sqrt(n)"}]
    results = simcli.load(study(sweep=sweep, stopping=stopping, replicates=1).folder)
    expected = ["Trees of depth 2", "AdaBoost, shrinkage 0.5", "trees(depth=8)"]
    assert [format_swept_value(results, key, results.summary[key][0]) for key in sweep] == expected
    assert format_cell_name(results, 0, list(sweep)) == ", ".join(expected)
    rules = [format_rule(results, label) for label in results.table("stopping")["rule"]]
    assert rules == ["5-fold cross-validation", "Stop at √n"]
