import numpy as np
import pytest

from simcli.distribution import Distribution, DistributionSettings
from simcli.errors import InputError
from tests.distribution.helpers import make_ar1_correlation


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"log_odds": "sqrt(x2-0.5)"}, r"undefined \(NaN\) at x2 = 0\.[0-4]"),
        ({"probability": "sqrt(x1-0.5) > 0.1"}, "undefined"),
        ({"probability": "x1+0.5"}, r"probability must .* got 1\.\d+ at x1 = 0\.[5-9]"),
        ({"probability": 2}, "got 2 everywhere"),
        ({"log_odds": lambda X: X}, "a value for each row"),
        ({"log_odds": "x3"}, "log_odds: .* no x3"),
        ({"log_odds": True}, "expected a formula"),
        ({}, "exactly one"),
        ({"log_odds": 0, "probability": 0.5}, "exactly one"),
        ({"log_odds": 0, "parameters": {"lambda": 1}}, "reserved"),
        ({"log_odds": 0, "parameters": {"x1": 1}}, "reserved"),
        ({"log_odds": 0, "parameters": {"a": "two"}}, "finite number"),
        ({"log_odds": 0, "features": {"kind": "beta", "a": [1, 2, 3], "b": 1}}, "one per axis"),
        ({"log_odds": 0, "features": {"kind": "beta", "a": 0, "b": 1}}, "between 0.01 and"),
    ],
)
def test_an_invalid_distribution_is_rejected_with_the_cause(config, message):
    with pytest.raises(InputError, match=message):
        Distribution(dimension=2, **config)


def configure_positive(**config):
    return {"classes": {"positive": config}}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            configure_positive(correlation=[[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]]),
            "positive definite.* 3 by 3",
        ),
        (
            configure_positive(correlation=-0.6),
            "strictly between -0.5 and 1 to be positive definite.* got -0.6",
        ),
        (configure_positive(correlation=[[1, 0], [0, 1]]), r"shape \(3, 3\), got \(2, 2\)"),
        (configure_positive(correlation=2 * np.eye(3)), "1s on its diagonal, got 2"),
        (
            configure_positive(correlation=np.tril(make_ar1_correlation(3, 0.5))),
            "symmetric, got 0.0 at row 1 and column 2",
        ),
        (configure_positive(correlation=[0.1, 0.2, 0.3]), "one number for all pairs, or a matrix"),
        (configure_positive(mean=[1, 2]), "classes.positive: mean has 2 entries in dimension 3"),
        (configure_positive(mean="x1"), "x1 is not a variable"),
        (configure_positive(mean="1/(j-2)"), "inf where j is 2"),
        (configure_positive(sd="2-j"), "sd must be positive.* got -1"),
        (configure_positive(mean=2e9), r"at most 1e9 times sd, got mean 2e\+09 and sd 1"),
        (configure_positive(means=1), "classes.positive.*means: unknown key; did you mean mean"),
        (configure_positive(weight=0), "weight"),
        ({"classes": {"positive": [{}, {"sd": [1]}]}}, "in component 2, sd has 1 entries"),
        ({"classes": {"positive": []}}, "at least 1"),
        ({"log_odds": "x1"}, "exactly one .*, got `log_odds` and `classes`"),
        ({"features": "normal"}, "features: `classes` determines the distribution of X"),
        ({"prior": 1}, "prior: expected a value < 1"),
        ({"label_noise": 0.6}, "label_noise: expected a value <= 0.5"),
        ({"kind": "twonrom"}, "did you mean twonorm"),
        ({"kind": "nested_spheres", "prior": 0.3}, "prior: applies only to `classes`"),
        ({"kind": "nested_spheres", "features": {"sd": [1, 2]}}, "features: sd has 2 entries"),
    ],
)
def test_invalid_classes_are_rejected_with_the_cause(config, message):
    with pytest.raises(InputError, match=message):
        Distribution(**{"kind": "twonorm", "dimension": 3, **config})


def test_a_dump_has_every_default_that_applies_and_no_other():
    formula = Distribution(dimension=1, log_odds="x1").settings.model_dump(exclude_none=True)
    classes = DistributionSettings.model_validate("twonorm").model_dump(exclude_none=True)
    assert set(formula) == {"dimension", "parameters", "log_odds", "features", "label_noise"}
    assert set(classes) == {"dimension", "parameters", "classes", "prior", "label_noise"}
