"""estimates.csv, contrasts.csv and stopping_rates.csv, against the stored replicates."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simcli
from simcli.api import rebuild_results
from simcli.report.figures import get_figure_specs
from simcli.runner.storage import rows as stored_rows
from simcli.studies.boosting.report.tables import build_contents
from simcli.studies.boosting.statistics.estimate_tables import build_estimate_records

PLUGIN = """
import numpy as np
import simcli

@simcli.register_measure(greater_is_better=True)
def accuracy(F, p, weights):
    return weights @ np.where(F >= 0, p, 1 - p)

@simcli.register_measure
def negated(F, p, weights):
    return -accuracy(F, p, weights)

@simcli.register_measure
def partly_undefined(F, p, weights):
    return np.nan if len(np.unique(F)) < 3 else -accuracy(F, p, weights)
"""
CONFIG = {
    "distribution": {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"},
    "sample_sizes": [20, 400],
    "rounds": 40,
    "replicates": 8,
    "measures": ["log_loss", "brier", "accuracy", "negated", "partly_undefined"],
    "stopping": [{"kind": "cv", "folds": 2}, {"kind": "schedule", "rounds": 7}],
    "sweep": {"case": {"short": {"rounds": 7}, "plain": {}, "logistic": {"booster": "logistic"}}},
    "comparison": {"measure": "accuracy", "baseline": "plain"},
}
VALUE_COLUMNS = ["value", "value_low", "value_high"]
DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]


@pytest.fixture(scope="module")
def run_study(tmp_path_factory):
    """Return a function that runs `CONFIG` with overrides, always in the same directory."""
    directory = tmp_path_factory.mktemp("estimates")
    plugin_path = directory / "plugin.py"
    plugin_path.write_text(PLUGIN)

    def run_study(**overrides):
        options = {"jobs": 1, "figures": False, "plugins": [plugin_path]}
        return simcli.run(CONFIG | overrides, directory / "out", **options)

    return run_study


@pytest.fixture(scope="module")
def results(run_study):
    return run_study()


def select_rows(results, stem, **values):
    table = results.table(stem)
    return table[(table[list(values)] == pd.Series(values)).all(axis=1)]


@pytest.mark.parametrize(("kind", "sign"), [("pe", 1), ("log_loss", 1), ("accuracy", -1)])
def test_each_selection_has_the_mean_of_the_rounds_that_it_selects(results, kind, sign):
    curves = results.curves(2, kind)
    indices_by_selection = {
        "best": np.full(8, (sign * curves).mean(axis=0).round(12).argmin()),
        "oracle": (sign * curves).argmin(axis=1),
        "final": np.full(8, 39),
        "cv(2)": results.curves(2, "stop_round")[:, 0].astype(int) - 1,
        "schedule(7)": np.full(8, 6),
    }
    table = select_rows(results, "estimates", cell=2, measure=kind).set_index("selection")
    assert list(table.index) == list(indices_by_selection)
    for selection, indices in indices_by_selection.items():
        values = curves[np.arange(8), indices]
        row = table.loc[selection]
        assert row["value"] == pytest.approx(values.mean())
        assert row["value_se"] == pytest.approx(stats.sem(values))
        half_width = stats.t.ppf(0.975, 7) * stats.sem(values) - 1e-12
        assert row["value_low"] <= np.fmax(row["value"] - half_width, row["bayes_value"])
        assert row["value_high"] >= row["value"] + half_width
        if selection != "oracle":  # rounding breaks its ties
            assert row["mean_round"] == indices.mean() + 1


def test_the_interval_of_the_prediction_error_contains_that_of_the_summary(results):
    best = select_rows(results, "estimates", measure="pe", selection="best")
    excess = best[VALUE_COLUMNS].sub(best["bayes_value"], axis=0)
    value, low, high = excess.to_numpy().T
    np.testing.assert_allclose(value, results.summary["min_excess"], atol=1e-12)
    assert (low <= results.summary["min_excess_low"] + 1e-12).all()
    assert (high >= results.summary["min_excess_high"] - 1e-12).all()


def test_greater_is_better_mirrors_the_negated_measure(results):
    for stem, (value, low, high) in [
        ("estimates", VALUE_COLUMNS),
        ("contrasts", DIFFERENCE_COLUMNS),
    ]:
        greater = select_rows(results, stem, measure="accuracy")
        lower = select_rows(results, stem, measure="negated")
        np.testing.assert_array_equal(greater[[value, low, high]], -lower[[value, high, low]])
    assert greater["significant"].tolist() == lower["significant"].tolist()


def test_an_undefined_round_is_never_the_best(results):
    assert np.isnan(results.curves(2, "partly_undefined")[:, 0]).all()
    table = select_rows(results, "estimates", cell=2, selection="best").set_index("measure")
    assert table.loc["partly_undefined", "value"] == table.loc["negated", "value"]


def test_contrasts_are_paired_t_tests_with_holms_correction(results):
    table = select_rows(results, "contrasts", n=400, measure="log_loss", selection="final")
    pairs = list(zip(table["cell"], table["other_cell"], strict=True))
    assert pairs == [(1, 3), (5, 1), (5, 3)]  # cell 3 is the baseline
    values = np.array(
        [[results.curves(cell, "log_loss")[:, -1] for cell in pair] for pair in pairs]
    )
    differences = values[:, 0] - values[:, 1]
    means = differences.mean(axis=1)
    quantile = stats.t.ppf(0.975, 7)
    min_half_widths = 2 * np.ptp(values, axis=2).max(axis=1) / 8
    shifts = stats.skew(differences, axis=1) * (2 * quantile**2 + 1) / (6 * np.sqrt(8))
    below, above = (
        np.maximum((quantile + shift.clip(0)) * stats.sem(differences, axis=1), min_half_widths)
        for shift in (-shifts, shifts)
    )
    half_widths = np.where(means > 0, below, above)  # on the side of 0
    expected = np.column_stack([means - below, means + above])
    np.testing.assert_allclose(table[DIFFERENCE_COLUMNS[1:]], expected, atol=1e-7)
    p_values = 2 * stats.t.sf(abs(means) * quantile / half_widths, 7)
    order = p_values.argsort()
    is_rejected = np.logical_and.accumulate(p_values[order] <= 0.05 / np.array([3, 2, 1]))
    assert table["significant"].to_numpy()[order].tolist() == is_rejected.tolist()
    assert is_rejected.any()


def test_the_findings_and_the_report_follow_the_measure_and_the_baseline(results):
    verdict = results.findings()[0]
    assert "by accuracy (greater is better)" in verdict
    rows = select_rows(results, "contrasts", other_cell=3, measure="accuracy", selection="cv(2)")
    worse_count = (rows["significant"] & (rows["difference"] < 0)).sum()
    assert f"significantly better than {worse_count}." in verdict
    assert any("the best mean accuracy increases" in text for text in results.findings())
    tables = {table.file_stem: table for table in build_contents(results).tables}
    assert "Maximum accuracy" in tables["summary"].headers
    assert "Mean accuracy" in tables["stopping"].headers
    comparisons = tables["comparisons"]
    assert {row[comparisons.headers.index("Baseline")] for row in comparisons.rows} == {"plain"}
    texts = [row[comparisons.headers.index("In final accuracy")] for row in comparisons.rows]
    rows = select_rows(results, "contrasts", measure="accuracy", selection="final")
    rows = rows[rows["other_cell"].isin([2, 3])]
    actual = [float(text.split()[0].replace("−", "-")) for text in texts]
    assert actual == pytest.approx(rows["difference"].tolist(), abs=1e-3)
    assert [text.endswith("*") for text in texts] == rows["significant"].tolist()


def test_the_figure_of_contrasts_has_the_differences_from_the_baseline(results):
    first_ax, ax = results.plot("contrasts").axes
    assert [label.get_text() for label in first_ax.get_yticklabels()] == ["short", "logistic"]
    actual = np.concatenate([line.get_xdata() for line in ax.lines[1:]])
    expected = select_rows(results, "contrasts", other_cell=3, measure="accuracy")["difference"]
    np.testing.assert_array_equal(np.sort(actual), np.sort(expected))


def test_another_comparison_reuses_the_replicates_and_changes_the_main_figures(results, run_study):
    other = run_study(comparison={"measure": "brier"})
    assert other.manifest["keys"] == results.manifest["keys"]
    assert other.table("estimates").equals(results.table("estimates"))
    for name in ("paths", "excess_paths", "excess", "best_round", "stopping"):
        assert "Brier score" in other.plot(name).axes[0].get_ylabel()
    assert "excess_paths" not in get_figure_specs(results)  # accuracy has no Bayes value


def test_each_rule_has_the_slope_of_its_excess(results):
    keys = {"case": "plain", "measure": "brier"}
    rows = select_rows(results, "estimates", selection="schedule(7)", **keys)
    first, last = rows["value"] - rows["bayes_value"]
    rate = select_rows(results, "stopping_rates", rule="schedule(7)", **keys).iloc[0]
    assert rate["excess_exponent"] == pytest.approx(np.log(last / first) / np.log(20))
    assert set(results.table("stopping_rates")["measure"]) == {"pe", "log_loss", "brier"}


def test_each_stored_curve_is_read_once(results, monkeypatch):
    reads = []
    read_column = stored_rows._read_column

    def record_read(path, part, name):
        reads.append((path, name))
        return read_column(path, part, name)

    monkeypatch.setattr(stored_rows, "_read_column", record_read)
    build_estimate_records(results)
    curve_reads = [read for read in reads if read[1] in ["pe", *CONFIG["measures"]]]
    assert len(curve_reads) == len(set(curve_reads)) >= 6 * 6


@pytest.mark.parametrize("dimension", [1, 3])
def test_a_rule_between_recorded_rounds_has_its_value_and_changes_no_curve(study, dimension):
    keys = {
        "distribution": {"dimension": dimension, "log_odds": "2*sin(4*pi*x1)"},
        "measures": ["log_loss", "brier", "calibration"],
        "replicates": 2,
    }
    stopped = study(rounds=1030, stopping={"kind": "schedule", "rounds": 1005}, **keys)
    assert 1005 not in stopped.path["round"].to_numpy()
    shorter = study(rounds=1005, **keys)
    unstopped = study(rounds=1030, **keys)
    for kind in ("pe", "log_loss", "brier"):
        expected = shorter.curves(0, kind)[:, -1]
        np.testing.assert_allclose(stopped.curves(0, f"stop_{kind}")[:, 0], expected, rtol=1e-9)
        np.testing.assert_array_equal(stopped.curves(0, kind), unstopped.curves(0, kind))


def test_a_large_group_is_compared_with_its_baseline_only(study):
    cases = {f"r{rounds}": {"rounds": rounds} for rounds in range(1, 22)}
    results = study(sweep={"case": cases}, comparison={"baseline": "r9"}, replicates=10)
    table = select_rows(results, "contrasts", selection="best")
    assert len(table) == 20
    assert set(table["other_cell"]) == {8}
    worse_count = (table["significant"] & (table["difference"] > 0)).sum()
    assert f"significantly better than {worse_count}." in results.findings()[0]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_mean_has_no_interval_and_no_test(study):
    forest = {"kind": "RandomForestClassifier", "n_estimators": 3}
    results = study(
        classifiers={"forest": forest},
        measures={"kind": "log_loss", "clip": 0},
        stopping="cv",
        comparison={"measure": "log_loss"},
        sample_sizes=[30, 60, "inf"],
        population={"rounds": 10, "nodes": 256},
    )
    estimates = select_rows(results, "estimates", measure="log_loss")
    is_forest = estimates["classifier"] == "forest"
    assert np.isfinite(estimates[~is_forest][VALUE_COLUMNS]).all(axis=None)
    assert (estimates[is_forest]["value"] == np.inf).all()
    contrasts = select_rows(results, "contrasts", measure="log_loss")
    assert (contrasts["difference"] == np.inf).all()
    assert contrasts["difference_low"].isna().all()
    assert not contrasts["significant"].any()
    assert "only “AdaBoost” has a finite mean" in results.findings()[0]
    assert build_contents(results).tables[0].rows[-1][-1] == "∞"
    for name in ("paths", "excess_paths", "excess", "stopping"):
        assert results.plot(name).axes
    final, stopped = (
        select_rows(results, "estimates", classifier="forest", measure="pe", selection=selection)
        for selection in ("final", "cv(5)")
    )
    assert stopped["value"].tolist() == final["value"].tolist()


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-measures"])
def test_stored_results_gain_the_estimates(name, tmp_path):
    directory = shutil.copytree(Path(__file__).parents[2] / "stored" / name, tmp_path / "stored")
    stored = simcli.load(directory).summary
    rebuilt = rebuild_results(directory, figures=False)
    for kind in set(rebuilt.table("estimates")["measure"]):
        best = select_rows(rebuilt, "estimates", measure=kind, selection="best")
        np.testing.assert_allclose(best["value"], stored[f"min_{kind}"].dropna())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"comparison": {"baseline": "boostin"}}, "baseline.*got 'boostin'.*boosting"),
        ({"comparison": {"measure": "brier"}}, "listed under `measures`, got 'brier'"),
        ({"comparison": {"measure": "margins"}, "measures": "margins"}, "scalar.*got 'margins'"),
        (
            {"comparison": {"measure": "brier"}, "measures": "brier", "booster": "hedge"},
            "the booster in cell 0 gives no probabilities",
        ),
        ({"sweep": {"comparison.measure": ["pe", "brier"]}}, "the same in every cell"),
    ],
)
def test_an_invalid_comparison_is_rejected_before_any_work(study, tmp_path, keys, message):
    with pytest.raises(simcli.InputError, match=message):
        study(**keys)
    assert not (tmp_path / "out").exists()
