"""The verdict of `simcli check` on the theorem."""

import pytest

from simcli.api import read_study
from simcli.studies.boosting.study_type import BoostingStudy

SADDLE = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}
GREEDY = {"kind": "trees", "leaves": 4}


def run_check(**keys):
    config = {"distribution": SADDLE, "hypotheses": "rectangles", "sample_sizes": 50} | keys
    return read_study(config).entries[-1].cell.build_check_record()


@pytest.mark.parametrize(
    ("keys", "expected_reason"),
    [
        ({"hypotheses": GREEDY, "sample_sizes": "inf"}, "the learner of trees may miss"),
        ({"distribution": SADDLE | {"dimension": 3}}, "the learner of rectangles may miss"),
        ({"hypotheses": "perceptrons"}, "the learner of perceptrons may miss"),
        ({"hypotheses": "stumps"}, "IIa fails"),
        ({"distribution": {"dimension": 2, "log_odds": "x1 > 0.5"}}, "Ib fails"),
        ({"booster": {"kind": "adaboost", "shrinkage": 0.1}}, "shrinkage: 1, not 0.1"),
        ({"booster": "hedge"}, "not hedge"),
        ({"booster": "logistic"}, "not logistic"),
        ({"booster": "gentle_adaboost", "hypotheses": GREEDY}, "IIc fails"),
        ({"classifiers": {"knn": "KNeighborsClassifier"}}, "entry of classifiers"),
    ],
)
def test_the_theorem_does_not_apply_outside_its_assumptions(keys, expected_reason):
    columns, notes = BoostingStudy().format_check(run_check(**keys))
    assert columns["theorem"] == "does not apply"
    (note,) = [note for note in notes if note.startswith("The theorem")]
    assert expected_reason in note


def test_the_theorem_applies_with_the_exact_space_that_check_names():
    assert run_check(hypotheses=GREEDY)["exact_alternative"] == "{kind: rectangles}"
    assert run_check(hypotheses={"kind": "rectangles"})["theorem"] == "applies"


def test_an_unknown_condition_gives_the_verdict_may_apply():
    check = run_check(distribution={"dimension": 2, "log_odds": "(x1 - x2)*(x1 > x2)"})
    assert (check["theorem"], check["theorem_reason"]) == ("may apply", "Ib is unknown")
