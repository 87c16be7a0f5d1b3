"""Each measure against an integration that shares nothing with it but the fit."""

import itertools

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.special import expit, log_expit

from simcli.api import read_study
from simcli.boosting import Ensemble, fit
from simcli.errors import InputError
from simcli.report.figures import get_figure_specs
from simcli.studies.boosting.report.tables import build_contents

ALL_MEASURES = ["log_loss", "brier", "calibration", "margins"]
CUBE = {"dimension": 3, "log_odds": "6*(x1 - 0.5) + 9*(x2 - 0.5)*(x3 - 0.5)"}
BETA_SINE = {
    "dimension": 1,
    "log_odds": "2*sin(4*pi*x1) + (x1 > 0.3)",
    "features": {"kind": "beta", "a": 2, "b": 3},
}


@pytest.fixture(autouse=True)
def _short_segments(monkeypatch):
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", 16)


def refit_replicate(results, index=0, cell=0):
    replicate = results.entries[cell].cell.draw_replicate(index)
    return Ensemble.concatenate_segments(list(replicate.iter_segments())), replicate.sample


def compute_losses(estimated, true):
    """Return the log loss and the Brier score, given the `estimated` and `true` log-odds."""
    p = expit(true)
    q = expit(estimated)
    return np.array(
        [-p * log_expit(estimated) - (1 - p) * log_expit(-estimated), (q - p) ** 2 + p * (1 - p)]
    )


def compute_true_log_odds(x):
    return 2 * np.sin(4 * np.pi * x) + (x > 0.3)


def integrate_1d(integrand, cuts=()):
    edges = np.union1d(cuts, [0, 0.3, 1])
    parts = (
        integrate.fixed_quad(lambda x: integrand(x) * stats.beta.pdf(x, 2, 3), a, b, n=200)[0]
        for a, b in itertools.pairwise(edges)
    )
    return sum(parts)


def test_in_one_dimension_the_scores_and_the_calibration_are_exact(study):
    results = study(distribution=BETA_SINE, measures=ALL_MEASURES, replicates=1)
    path = results.path.set_index("round")
    table = results.table("calibration")
    ensemble, _ = refit_replicate(results)
    for t in 1, 10, 50:

        def compute_integrands(x, t=t):
            estimated = 2 * ensemble.decision_function(x, t)
            is_in_bin = np.floor(10 * expit(estimated) + 1e-9) == np.arange(10)[:, None]
            terms = (
                is_in_bin,
                is_in_bin * expit(estimated),
                is_in_bin * expit(compute_true_log_odds(x)),
            )
            return np.vstack([compute_losses(estimated, compute_true_log_odds(x)), *terms])

        scores, mass, estimate, truth = np.split(
            integrate_1d(compute_integrands, ensemble.get_cuts(0)), [2, 12, 22]
        )
        np.testing.assert_allclose(path.loc[t, ["log_loss", "brier"]].tolist(), scores, atol=1e-10)
        rows = table[table["round"] == t]
        np.testing.assert_allclose(rows["mass"], mass, atol=1e-10)
        for name, total in ("estimate", estimate), ("truth", truth):
            assert (rows[name].isna() == (mass == 0)).all()
            np.testing.assert_allclose(rows[name].fillna(0) * mass, total, atol=1e-10)
    bayes_scores = integrate_1d(
        lambda x: compute_losses(compute_true_log_odds(x), compute_true_log_odds(x))
    )
    for name, value in zip(["bayes_log_loss", "bayes_brier"], bayes_scores, strict=True):
        assert (
            abs(results.summary[name][0] - value) <= results.summary[f"{name}_tolerance"][0] < 1e-9
        )


@pytest.mark.parametrize("hypotheses", [{"kind": "trees", "leaves": 4}, "perceptrons"])
def test_in_more_dimensions_the_measures_agree_with_plain_monte_carlo(study, hypotheses):
    results = study(
        distribution=CUBE, hypotheses=hypotheses, measures=ALL_MEASURES, rounds=20, replicates=2
    )
    X = np.random.default_rng(1).random((400_000, 3))
    true = 6 * (X[:, 0] - 0.5) + 9 * (X[:, 1] - 0.5) * (X[:, 2] - 0.5)
    estimated = [2 * refit_replicate(results, index)[0].decision_function(X) for index in (0, 1)]
    values = np.mean([compute_losses(log_odds, true) for log_odds in estimated], axis=0)
    actual = results.path[["log_loss", "brier"]].iloc[-1]
    assert (np.abs(actual - values.mean(axis=1)) < 4 * stats.sem(values, axis=1)).all()
    is_top_bin = expit(estimated) >= 0.9
    highest = results.table("calibration").iloc[-1]
    assert highest["mass"] == pytest.approx(is_top_bin.mean(), abs=0.004)
    assert highest["truth"] == pytest.approx(
        (is_top_bin * expit(true)).sum() / is_top_bin.sum(), abs=0.004
    )


@pytest.mark.parametrize("distribution", [BETA_SINE, CUBE], ids=["1d", "3d"])
@pytest.mark.parametrize("booster", ["adaboost", "hedge"])
def test_the_margins_are_the_quantiles_of_the_normalised_vote(study, distribution, booster):
    results = study(distribution=distribution, booster=booster, measures="margins", replicates=2)
    margins = np.array(
        [
            [z * ensemble.decision_function(X, t) / ensemble.alphas[:t].sum() for t in range(1, 51)]
            for ensemble, (X, z, _) in (refit_replicate(results, 0), refit_replicate(results, 1))
        ]
    )
    np.testing.assert_allclose(results.path["min_margin"], margins.min(axis=2).mean(axis=0))
    table = results.table("margins")
    assert table["round"].unique().tolist() == [1, 10, 50]
    for t, rows in table.groupby("round"):
        quantiles = np.quantile(margins[:, t - 1], rows["quantile"], axis=1)
        np.testing.assert_allclose(rows["margin"], quantiles.mean(axis=1), atol=1e-12)
        np.testing.assert_allclose(rows["margin_se"], stats.sem(quantiles, axis=1), atol=1e-12)


@pytest.mark.parametrize("distribution", [BETA_SINE, CUBE], ids=["1d", "3d"])
def test_the_population_has_weighted_margins_and_an_error_for_its_nodes(study, distribution):
    def run_population(nodes):
        keys = {"sample_sizes": "inf", "population": {"rounds": 30, "nodes": nodes}}
        return study(distribution=distribution, measures=ALL_MEASURES, **keys)

    finer = run_population(2**16).path
    results = run_population(2**10)
    for name in "log_loss", "brier":
        deviation = np.abs(results.path[name] - finer[name])
        assert (deviation < 3 * results.path[f"{name}_error"]).all()
        assert results.path[f"{name}_error"].max() < 0.03
    ensemble, (X, z, weights) = refit_replicate(results)
    margins = z * ensemble.decision_function(X) / ensemble.alphas.sum()
    rows = results.table("margins").query("round == 30")
    expected = np.quantile(margins, rows["quantile"], weights=weights, method="inverted_cdf")
    np.testing.assert_allclose(rows["margin"], expected, atol=1e-12)


def test_a_narrow_region_beside_a_jump_is_not_missed(study):
    step = {"dimension": 3, "probability": "1*(x1 > 0.37)"}
    results = study(distribution=step, sample_sizes=10**6, rounds=1, measures="brier", replicates=1)
    ensemble, _ = refit_replicate(results)
    width = abs(ensemble.get_cuts(0)[0] - 0.37)
    minority_estimate = expit(-2 * ensemble.alphas[0])
    region_loss = results.path["brier"][0] - minority_estimate**2
    assert region_loss == pytest.approx(width * (1 - 2 * minority_estimate), rel=0.02)


def test_equal_replicates_do_not_imply_a_small_error(study):
    rare = {"dimension": 1, "probability": "0.9*(x1 > 0.998)"}
    results = study(distribution=rare, sample_sizes=10, rounds=2, measures="brier")
    assert results.path["brier_se"].max() == 0
    assert results.path["brier_error"].min() > 0.01


def test_cells_without_a_measure_or_with_an_infinite_one_are_marked_in_the_tables(study, tmp_path):
    cases = {
        "plain": {"measures": []},
        "vote": {"booster": "hedge"},
        "squared": {
            "booster": "squared",
            "hypotheses": {"kind": "trees", "leaves": 8},
            "measures.0.clip": 0,
        },
        "ended": {"distribution.log_odds": "1e4*(x1 - 0.5)"},
    }
    results = study(measures=ALL_MEASURES, sweep={"case": cases})
    final = results.path.groupby("case").last()
    assert final["log_loss"].isna().to_dict() == {case: case in ("plain", "vote") for case in cases}
    assert final.loc["squared", "log_loss"] == np.inf > final.loc["ended", "log_loss"]
    assert final.loc["ended", "min_margin"] == 1
    assert set(results.table("calibration")["case"]) == {"squared", "ended"}
    tables = {table.title: table.rows for table in build_contents(results).tables}
    assert [row[0] for row in tables["Log loss"]] == ["vote", "squared", "ended"]
    assert "no probabilities" in tables["Log loss"][0]
    assert tables["Log loss"][1][-1] == "∞"
    assert set(ALL_MEASURES) <= set(get_figure_specs(results))
    for name in ALL_MEASURES:
        results.plot(name).savefig(tmp_path / "figure.png", dpi=20)


def test_a_bin_has_the_jackknife_standard_error(study):
    results = study(measures={"kind": "calibration", "rounds": 50, "bins": 2}, replicates=30)
    mass, truth = (results.curves(0, name) for name in ("bin_mass", "bin_truth"))
    leave_one_out = (truth.sum(axis=0) - truth) / (mass.sum(axis=0) - mass)
    expected = np.sqrt(29 * leave_one_out.var(axis=0))
    np.testing.assert_allclose(results.table("calibration")["truth_se"], expected, rtol=1e-3)


def test_a_replay_shows_the_measures_of_its_replicate(study, replayed):
    measures = [
        *ALL_MEASURES[:2],
        *({"kind": kind, "rounds": [1001, 3]} for kind in ALL_MEASURES[2:]),
    ]
    results = study(distribution=CUBE, measures=measures, rounds=1005, replicates=1)
    tables = replayed(results, 0, 0)
    for name in "log_loss", "brier", "min_margin":
        column = tables["path"][name]
        np.testing.assert_allclose(column[results.path["round"] - 1], results.path[name])
        assert np.isnan(column[1000:1004]).all()
    for stem, name in ("margins", "margin"), ("calibration", "truth"):
        assert set(tables[stem]["round"]) == {3, 1001}
        np.testing.assert_allclose(tables[stem][name], results.table(stem)[name])


def test_measures_change_no_other_number(study):
    plain = study(distribution=CUBE).path
    assert study(distribution=CUBE, measures=ALL_MEASURES).path[plain.columns].equals(plain)


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"kind": "margins", "rounds": [5, 2000]}, "round 2,000 is past the horizon of 1,000"),
        ({"kind": "margins", "rounds": [0]}, "rounds.*>= 1, got 0"),
        ({"kind": "calibration", "bins": 1}, "bins.*>= 2, got 1"),
        ("logloss", "did you mean log_loss"),
        (["margins", {"kind": "margins", "rounds": 5}], "margins is listed 2 times"),
    ],
)
def test_a_measure_with_invalid_settings_is_rejected(measures, message):
    with pytest.raises(InputError, match=message):
        read_study({"distribution": CUBE, "sample_sizes": 50, "measures": measures})


def test_the_bayes_scores_of_normal_classes_are_their_integrals(study):
    results = study(distribution="twonorm", measures=ALL_MEASURES[:2], rounds=2, replicates=1)
    for name, row in ("bayes_log_loss", 0), ("bayes_brier", 1):
        # By symmetry, the mean over Z = +1, where the log-odds are normal.
        value = stats.norm(8, 4).expect(lambda true, row=row: compute_losses(true, true)[row])
        assert (
            abs(results.summary[name][0] - value) <= results.summary[f"{name}_tolerance"][0] + 1e-9
        )
