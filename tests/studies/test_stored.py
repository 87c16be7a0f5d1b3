"""Results as earlier releases stored them. Add a directory for each new format, and edit none."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student_t

import simcli
from simcli.api import rebuild_results
from simcli.studies.boosting.report.tables import build_contents

# Capped by the last round's value, so a rebuilt table may hold less than a stored one.
CAPPED_COLUMNS = ["min_excess_high", "min_excess_error", "min_pe_difference_error"]


def assert_tables_match(rebuilt, stored):
    for name, table in stored.items():
        capped = table.columns.intersection(CAPPED_COLUMNS)
        actual = rebuilt.table(name)
        assert (actual[capped] > 0).all(axis=None)
        assert (actual[capped] <= table[capped] + 1e-10).all(axis=None)
        expected = table.drop(columns=capped)
        pd.testing.assert_frame_equal(actual[expected.columns], expected, rtol=0, atol=1e-10)


@pytest.fixture(params=[1, 2])
def directory(request):
    return shutil.copytree(Path(__file__).parent / "stored" / f"format-{request.param}", "stored")


def test_stored_results_open(directory):
    results = simcli.load(directory)
    assert results.summary["case"].tolist() == ["plain", "plain", "slow", "slow"]
    for cell, path in results.path.groupby("cell"):
        assert results.curves(cell).shape == (3, 12)
        np.testing.assert_allclose(results.curves(cell).mean(axis=0), path["pe"], rtol=1e-14)
    for name in ("paths", "excess_paths", "excess", "best_round", "stopping"):
        assert results.plot(name).axes


def test_stored_replicates_reproduce_their_tables_after_the_numerics_change(directory, monkeypatch):
    monkeypatch.setattr("simcli.studies.boosting.cell.NUMERICS", -1)
    names = ["summary", "path", "replicates", "stopping", "comparisons"]
    stored = {name: simcli.load(directory).table(name) for name in names}
    for path in Path(directory).glob("*.csv"):
        path.unlink()
    rebuilt = rebuild_results(Path(directory), figures=False)
    assert not rebuilt.partial
    assert_tables_match(rebuilt, stored)


def test_stored_replicates_keep_the_bayes_error_that_they_were_scored_with(directory, monkeypatch):
    stored = simcli.load(directory).summary.drop(columns=CAPPED_COLUMNS, errors="ignore")
    monkeypatch.setattr(simcli.Distribution, "bayes_error", lambda self: (0.2, 0.1))
    for _ in range(2):
        assert (
            rebuild_results(Path(directory), figures=False).summary[stored.columns].equals(stored)
        )


def test_stored_measures_and_classifiers_reproduce_their_tables():
    directory = Path(
        shutil.copytree(Path(__file__).parent / "stored" / "format-2-measures", "stored")
    )
    names = [path.stem for path in directory.glob("*.csv")]
    assert {"calibration", "margins", "comparisons"} <= set(names)
    stored = {name: simcli.load(directory).table(name) for name in names}
    for name in names:
        (directory / f"{name}.csv").unlink()
    rebuilt = rebuild_results(directory, figures=False)
    # The stored band has the normal quantile. The test below checks the rebuilt one.
    stored["window"] = stored["window"].drop(columns=stored["window"].filter(regex="_(low|high)$"))
    assert_tables_match(rebuilt, stored)


def find_window_edges(excess, best_index, level):
    """Return the first and last round of the run around `best_index` with `excess` <= `level`."""
    if excess[best_index] > level:
        return np.nan, np.nan
    above = np.flatnonzero(excess > level)
    first = max(above[above < best_index], default=-1) + 2
    return first, min(above[above > best_index], default=np.nan)


def assert_window_matches_path(window, results):
    """Compare `window` with the Student band of `results.path`, and return its limits."""
    quantile = student_t.ppf(0.975, results.counts[0] - 1)
    expected = []
    for cell, level in zip(window["cell"], window["level"], strict=True):
        path = results.path[results.path["cell"] == cell]
        excess = path["pe"].to_numpy() - results.summary["bayes_error"][cell]
        half_width = quantile * path["pe_se"].to_numpy()
        outer = find_window_edges(excess - half_width, excess.argmin(), level)
        inner = find_window_edges(excess + half_width, excess.argmin(), level)
        expected.append([outer[0], inner[0], inner[1], outer[1]])
    actual = window[["first_round_low", "first_round_high", "last_round_low", "last_round_high"]]
    np.testing.assert_array_equal(actual, expected)
    return actual


def test_a_rebuilt_window_has_the_edges_of_the_stored_path(directory):
    window = rebuild_results(Path(directory), figures=False).table("window")
    edges = assert_window_matches_path(window, simcli.load(directory))
    assert edges["last_round_low"].notna().any()


def test_a_rebuilt_window_has_all_four_edges_on_a_path_that_overfits():
    """The stored paths are too short to have a `last_round_high`."""
    sine = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
    config = {"distribution": sine, "sample_sizes": 100, "rounds": 300, "replicates": 30}
    results = simcli.run(config, "out", jobs=1, figures=False)
    window = rebuild_results(results.folder, figures=False).table("window")
    assert assert_window_matches_path(window, results).notna().any().all()


def test_stored_replicates_give_findings_and_the_tables_of_the_report(directory):
    rebuilt = rebuild_results(Path(directory), figures=False)
    assert "no significant difference" in rebuilt.findings()[0]
    [comparisons] = [
        table for table in build_contents(rebuilt).tables if table.file_stem == "comparisons"
    ]
    assert comparisons.rows[0][comparisons.headers.index("In final PE")].startswith("−0.051 (")
