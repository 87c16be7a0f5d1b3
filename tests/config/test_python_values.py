"""Values that Python callers pass are written to a config.yaml that runs unchanged."""

import enum
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import simcli
from simcli.api import read_study
from simcli.config.document import to_plain_data, to_yaml
from simcli.config.parser import parse_yaml
from simcli.errors import InputError

CONFIG = {"distribution": {"dimension": 1, "log_odds": "x1 - 0.5"}, "sample_sizes": 30}


class Depth(enum.IntEnum):
    SHALLOW = 2


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (float("nan"), np.nan),
        (np.float32("nan"), np.nan),
        (-np.inf, -np.inf),
        (np.float16("inf"), np.inf),
        ("nan", "nan"),
        ("-inf", "-inf"),
        ((1, (2.5, None)), [1, [2.5, None]]),
        (np.array([[np.nan, 1e-300]]), [[np.nan, 1e-300]]),
        (pd.Series([10, 20]), [10, 20]),
        (np.uint8(3), 3),
        (np.longdouble(0.25), 0.25),
        (np.True_, True),
        (np.str_("gini"), "gini"),
        (Fraction(1, 4), 0.25),
        (Decimal("0.1"), 0.1),
        (Depth.SHALLOW, 2),
        ({np.int64(-1): np.float64(0.5)}, {"-1": 0.5}),
    ],
    ids=repr,
)
def test_a_python_value_is_read_back_from_yaml_with_the_same_type_and_value(value, expected):
    data = to_plain_data({"key": value})
    assert repr(data) == repr(parse_yaml(to_yaml(data), "text")[0]) == repr({"key": expected})


@pytest.mark.parametrize("value", [1j, b"text", {1, 2}, np.float32], ids=repr)
def test_a_value_with_no_yaml_form_is_rejected_with_its_key(value):
    with pytest.raises(InputError, match="key: expected a value that YAML can store"):
        to_plain_data({"key": value})


@pytest.mark.parametrize(
    "key",
    [
        "sample_sizes",
        "rounds",
        "replicates",
        "seed",
        "booster.shrinkage",
        "distribution.log_odds",
        "distribution.label_noise",
    ],
)
def test_nan_is_rejected_where_it_has_no_meaning(key):
    with pytest.raises(InputError, match=key):
        read_study(CONFIG, [f"{key}=.nan"])


def test_a_study_with_nan_inf_and_tuples_runs_again_from_its_written_config(tmp_path):
    pytest.importorskip("xgboost")
    classifiers = {
        "xgb": {"kind": "XGBClassifier", "n_estimators": np.int64(2), "missing": float("nan")},
        "logistic": {"kind": "LogisticRegression", "C": np.inf},
    }
    sweep = {"classifiers.xgb.missing": (float("nan"), -np.inf, 0.5)}
    config = CONFIG | {"booster": "none", "classifiers": classifiers, "replicates": 2}
    first = simcli.run(config | {"sweep": sweep}, tmp_path / "first", jobs=1, figures=False)
    second = simcli.run(first.folder / "config.yaml", tmp_path / "second", jobs=1, figures=False)
    assert second.manifest["keys"] == first.manifest["keys"]
    assert second.summary.equals(first.summary)
    assert first.summary["classifiers.xgb.missing"].dropna().tolist() == ["nan", "-inf", "0.5"]
