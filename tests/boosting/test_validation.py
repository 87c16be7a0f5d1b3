import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from simcli import InputError
from simcli.boosting import boost
from tests.boosting.oracles import create_noisy_sample

X, Z = create_noisy_sample(80, 2)
FRAME = pd.DataFrame(X, columns=["a", "b"])
STRING_LABELS = np.where(Z > 0, "yes", "no")


@pytest.mark.parametrize(
    "labels",
    [
        Z,
        Z * 1.0,
        Z > 0,
        (Z > 0).astype("uint8"),
        (Z > 0) + 1,
        STRING_LABELS,
        STRING_LABELS.tolist(),
        pd.Series(STRING_LABELS),
        pd.Series(Z > 0, dtype="boolean"),
        pd.Series(STRING_LABELS, dtype="category"),
        pd.Categorical(np.where(Z > 0, "high", "low"), ["low", "middle", "high"]),
    ],
)
def test_predict_returns_the_labels_and_the_greater_one_is_positive(labels):
    fit = boost(X, labels, rounds=20)
    signed_fit = boost(X, Z, rounds=20)
    np.testing.assert_array_equal(fit.decision_function(X), signed_fit.decision_function(X))
    label_array = np.asarray(labels)
    expected = np.where(signed_fit.predict(X) > 0, label_array[Z > 0][0], label_array[Z < 0][0])
    assert fit.predict(X).tolist() == fit[:20].predict(X).tolist() == expected.tolist()
    assert fit.predict(X).dtype.kind == label_array.dtype.kind


@pytest.mark.parametrize(
    ("label", "sign"), [(1, 1), (-1, -1), (0, -1), (False, -1), (True, 1), (7, 1), ("spam", 1)]
)
def test_a_sample_of_one_class_predicts_its_label(label, sign):
    fit = boost([0, 1, 2], [label] * 3, rounds=5)
    assert fit.predict([-5, 5]).tolist() == [label] * 2
    assert np.sign(fit.decision_function([0.5])) == sign


@pytest.mark.parametrize("hypotheses", ["stumps", "perceptrons"])
def test_columns_are_matched_by_name(hypotheses):
    fit = boost(FRAME, Z, hypotheses, rounds=30)
    for equivalent in (FRAME[["b", "a"]], FRAME.assign(note="text")[["note", "b", "a"]], X):
        np.testing.assert_array_equal(
            fit.decision_function(equivalent), fit.decision_function(FRAME)
        )
    with pytest.raises(InputError, match="'b' is missing"):
        fit.predict(FRAME.rename(columns={"b": "c"}))
    with pytest.raises(InputError, match="'a' is duplicated"):
        fit.predict(FRAME[["a", "b", "a"]])


def test_the_table_shows_the_names():
    table = boost(FRAME, Z, rounds=30).table()
    assert table["feature_name"].tolist() == ["ab"[j - 1] for j in table["feature"]]
    assert {"w_a", "w_b"} <= set(boost(FRAME, Z, "perceptrons", rounds=3).table())


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"X": np.ma.masked_equal([0, 1, 2], 1)}, "X has masked"),
        ({"z": np.ma.masked_equal([1, -1, 1], -1)}, "z has masked"),
        ({"weights": np.ma.masked_equal([1, 2, 1], 2)}, "weights has masked"),
        ({"X": [[0, 1], [2], [3, 4]]}, "rows of equal length"),
        ({"X": sparse.eye_array(3)}, "got dia_array"),
        ({"X": None}, "got NoneType"),
        ({"X": np.array([1, 2, "NaT"], "datetime64[s]")}, "got datetime"),
        ({"X": pd.DataFrame({"a": pd.array([1, None, 2]), "b": 1.0})}, "missing"),
        ({"z": [1, np.nan, 1]}, "missing labels"),
        ({"z": ["a", None, "a"]}, "missing labels"),
        ({"z": [None] * 3}, "missing labels"),
        ({"z": pd.Series(["a", None, "a"], dtype="category")}, "missing labels"),
        ({"z": pd.array([True, None, True])}, "missing labels"),
        ({"z": ["a", "b", "c"]}, "two classes"),
        ({"rounds": [5, 100]}, "rounds"),
        ({"rounds": None}, "rounds"),
        ({"hypotheses": 3}, "hypotheses"),
        ({"booster": ["adaboost"]}, "booster"),
    ],
)
def test_an_argument_of_the_wrong_type_is_rejected_with_the_cause(overrides, cause):
    with pytest.raises(InputError, match=cause):
        boost(**{"X": [0, 1, 2], "z": [1, -1, 1], **overrides})


@pytest.mark.parametrize("rounds", [[5, 10], np.array([5, 10]), "5", True, 2.5, np.nan, -1, 11])
def test_predict_requires_an_integer_round_count_in_range(rounds):
    with pytest.raises(InputError, match=r"rounds .*\b10\b"):
        boost(X, Z, rounds=10).predict(X, rounds)
