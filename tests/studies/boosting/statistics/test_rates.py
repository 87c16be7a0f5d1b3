import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from simcli.studies.boosting.report import formatting
from simcli.studies.boosting.statistics.rates import LogEstimate, fit_power_law

SIZES = np.array([100, 300, 1000, 3000, 10**4, 3 * 10**4, 10**5])


def make_estimates(logs, error=0.02):
    return [LogEstimate(n, log, error, error, True) for n, log in zip(SIZES, logs, strict=True)]


def test_a_power_law_gives_its_exponent_over_all_sizes():
    columns = fit_power_law("y", make_estimates(np.log(3 * SIZES**-0.5)))
    assert [columns["y_exponent"], columns["y_coefficient"]] == pytest.approx([-0.5, 3])
    assert [columns[f"y_exponent_{end}"] for end in ("from", "to", "sizes")] == [100, 10**5, 7]
    design_norm = np.log(SIZES).std() * 7**0.5
    assert columns["y_exponent_high"] + 0.5 == pytest.approx(1.96 * 0.02 / design_norm, rel=1e-4)


def test_a_piecewise_power_law_gives_the_exponent_of_its_last_segment():
    x = np.log(SIZES / 3000)
    columns = fit_power_law("y", make_estimates(np.where(x < 0, -0.8, -0.44) * x))
    assert (columns["y_exponent"], columns["y_exponent_from"]) == (pytest.approx(-0.44), 3000)


@settings(derandomize=True)
@given(st.lists(st.floats(-0.1, 0.1), min_size=7, max_size=7))
def test_the_reported_range_is_the_longest_that_passes_the_lack_of_fit_test(perturbations):
    logs = perturbations - 0.5 * np.log(SIZES)

    def is_adequate(start):
        residuals = np.polyfit(np.log(SIZES[start:]), logs[start:], 1, full=True)[1]
        return start == 5 or chi2.sf(residuals[0] / 0.02**2, 5 - start) >= 0.01

    assert (
        fit_power_law("y", make_estimates(logs))["y_exponent_from"]
        == SIZES[min(filter(is_adequate, range(6)))]
    )


def test_the_excess_for_discontinuous_log_odds_is_about_one_over_n(study):
    square = {"dimension": 1, "log_odds": "2*sign(sin(4*pi*x1))"}
    sizes = [300, 1000, 3000, 10**4, "inf"]
    results = study(distribution=square, sample_sizes=sizes, rounds=1000, replicates=100)
    row = results.table("rates").iloc[0]
    slopes = results.table("slopes")
    assert row["excess_exponent_low"] < -1 < row["excess_exponent_high"] < -0.85
    assert formatting.format_exponent(row, "excess").endswith("for n from 300 to 10,000")
    expected = np.diff(np.log(results.summary["min_excess"][:4])) / np.diff(np.log(sizes[:4]))
    assert list(slopes["excess_slope"]) == pytest.approx(expected)
    assert list(slopes["n_to"]) == sizes[1:4]


def test_a_constant_excess_is_reported_to_level_off(study):
    interaction = {"dimension": 2, "log_odds": "4*(x1-0.5)+24*(x1-0.5)*(x2-0.5)"}
    results = study(
        distribution=interaction, sample_sizes=[100, 1000, 1e4], rounds=1000, replicates=10
    )
    row = results.table("rates").iloc[0]
    assert np.isnan([row["excess_exponent"], row["round_exponent"]]).all()
    assert formatting.format_exponent(row, "excess") == "levels off"


def test_minima_of_unconverged_paths_get_no_exponent(study):
    booster = {"kind": "adaboost", "shrinkage": 0.1}
    results = study(sample_sizes=[100, 1000], rounds="sqrt(n)*3", booster=booster, replicates=40)
    row = results.table("rates").iloc[0]
    assert np.isnan(row["excess_exponent"])
    assert row["excess_trend"] == "still falling"
    assert not results.table("slopes")["settled"].any()
