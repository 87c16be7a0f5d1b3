import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy.special import expit

from simcli import InputError
from simcli.boosting import Booster, boost
from simcli.boosting.boosters.autodiff import MarginFormula
from tests.boosting.boosters.test_discrete_boosters import SPACES
from tests.boosting.oracles import compute_predictions, compute_staged_scores, create_noisy_sample


def create_loss_config(loss, **options):
    return {"kind": "margin_loss", "loss": loss, **options}


@pytest.mark.parametrize(
    ("loss", "booster", "hypotheses", "d"),
    [
        *(("exp(-m)", "adaboost", hypotheses, 2) for hypotheses in SPACES),
        ("exp(-m)", "adaboost", "stumps", 1),
        ("log(1 + exp(-2*m))", "logistic", "stumps", 3),
        ("(1 - m)^2", "squared", "stumps", 3),
    ],
)
@pytest.mark.parametrize("shrinkage", [1, 0.3])
def test_a_formula_gives_the_booster_of_its_loss(loss, booster, hypotheses, d, shrinkage):
    X, z = create_noisy_sample(300, d)
    weights = np.random.default_rng(0).uniform(1, 2, 300)
    formula_fit = boost(
        X, z, hypotheses, create_loss_config(loss, shrinkage=shrinkage), 30, weights
    )
    built_in_fit = boost(X, z, hypotheses, {"kind": booster, "shrinkage": shrinkage}, 30, weights)
    np.testing.assert_allclose(
        compute_staged_scores(formula_fit, X),
        compute_staged_scores(built_in_fit, X),
        rtol=0,
        atol=1e-9,
    )
    np.testing.assert_allclose(
        formula_fit.weighted_errors, built_in_fit.weighted_errors, atol=1e-10
    )
    np.testing.assert_allclose(formula_fit.log_costs, built_in_fit.log_costs, atol=1e-10)


@pytest.mark.parametrize(
    "loss", ["max(0, 1 - m)", "max(0, 1 - m)^2", "1/(1 + exp(2*m))^2", "-log(ndtr(m))"]
)
def test_each_step_goes_to_the_first_minimum_along_its_hypothesis(loss):
    X, z = create_noisy_sample(200, 2)
    path = boost(X, z, booster=create_loss_config(loss), rounds=20)
    formula = MarginFormula(loss)
    for F, f, alpha in zip(
        compute_staged_scores(path, X), compute_predictions(path, X), path.alphas, strict=False
    ):
        steps = np.append(np.linspace(0, alpha, 30), alpha + 1e-4)
        change = np.diff(formula(z * (F + steps[:, None] * f))[0].mean(axis=1))
        assert (change[:-1] < 0).all() or alpha == 0
        assert change[-1] > -1e-15
    assert path.alphas[0] > 0


LOG_ODDS = np.array([-np.inf, -7, -0.3, 0, 0.01, 2, 15, np.inf])


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("exp(-m)", LOG_ODDS / 2),
        ("log1p(exp(-m))", LOG_ODDS),
        ("expit(-m)^2", LOG_ODDS),
        ("max(0, 1 - m)^2", np.tanh(LOG_ODDS / 2)),
        ("max(0, 1 - m)", np.sign(LOG_ODDS)),
        ("(1 - m)^2", np.tanh(LOG_ODDS / 2)),
    ],
)
def test_the_bayes_function_and_the_link_have_their_closed_forms(loss, expected):
    booster = TypeAdapter(Booster).validate_python(create_loss_config(loss))
    np.testing.assert_allclose(booster.compute_bayes_function(LOG_ODDS), expected, atol=1e-12)
    if loss != "max(0, 1 - m)":  # the hinge estimates no probability
        np.testing.assert_allclose(
            expit(booster.to_log_odds(expected)), expit(LOG_ODDS), atol=1e-12
        )


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("-log(m)", "undefined or infinite at m = 0"),
        ("1/(1 + m)", "undefined or infinite at m = -1"),
        ("1/(0.3 + m)", "jumps near m = -0.3"),
        ("sqrt(1 - m)", "undefined or infinite at m = 1"),
        ("exp(-m) + (m < 0.5)", "jumps near m = 0.5"),
        ("exp(m)", "negative derivative at m = 0"),
        ("max(0, -m)", "negative derivative at m = 0"),
        ("1 - m^3", "negative derivative at m = 0"),
        ("1 - m*abs(m)", "negative derivative at m = 0"),
        ("1 - m - m^3", "has no minimum"),
        ("3*2", "negative derivative at m = 0"),
        ("-m", "has no minimum"),
        ("1 - tanh(m)", "has no minimum"),
        ("ndtr(-m)", "has no minimum"),
        ("exp(-x1)", "x1 is not a variable"),
        ("exp(-m) + sin(m)", "only these functions"),
        ("exp(-m", "exp"),
    ],
)
def test_an_invalid_loss_is_rejected_before_the_data_are_read(loss, cause):
    with pytest.raises(InputError, match=f"booster.loss: .*{cause}"):
        boost(None, None, booster=create_loss_config(loss))


@pytest.mark.parametrize("loss", ["exp(-m)", "log(1 + exp(-2*m))", "max(0, 1 - m)", "expit(-m)^2"])
@pytest.mark.parametrize("z", [[1, 1, 1], [1, -1, -1], [1, -1, 1]])
def test_a_separable_sample_gets_a_finite_path_that_ends(loss, z):
    path = boost([0, 1, 2], z, booster=create_loss_config(loss), rounds=100_000)
    assert path.ended_round
    assert np.isfinite([path.alphas, path.weighted_errors, path.log_costs]).all()
    assert path.predict([0, 1, 2]).tolist() == z or loss == "max(0, 1 - m)"


@pytest.mark.parametrize("seed", range(8))
def test_the_hinge_ends_only_where_no_stump_can_lower_it(seed):
    X, z = create_noisy_sample(40, 2, seed)
    path = boost(X, z, booster=create_loss_config("max(0, 1 - m)"), rounds=3000)
    F = path.decision_function(X)
    stumps = np.array([s * np.where(x > cut, 1, -1) for x in X.T for cut in x for s in (1, -1)])
    losses = np.maximum(0, 1 - z * np.vstack([F, F + 1e-6 * stumps])).mean(axis=1)
    assert path.ended_by == "no edge"
    assert losses[1:].min() > losses[0] - 1e-12
