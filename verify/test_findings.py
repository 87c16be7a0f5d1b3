"""The error rates of the findings' tests, over many studies resampled from real replicates."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import sem

from simcli.api import read_study
from simcli.studies.boosting.report.findings import find_overfitted_cells
from simcli.studies.boosting.report.verdicts import decide_verdict
from simcli.studies.boosting.statistics.comparisons import ComparisonGroup
from simcli.studies.boosting.statistics.curves import CurveStatistics
from simcli.studies.boosting.statistics.selections import BEST, FINAL, StoredCurves
from simcli.studies.contrasts import compute_contrast
from verify.memory_rows import MemoryRows, compute_rows, select_rows

POOL_SIZE = 2000
SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
SADDLE = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}
CONFIGS = {
    "sine": {"distribution": SINE},
    "sine, one round": {"distribution": SINE, "rounds": 1},
    "sine, logistic": {"distribution": SINE, "booster": "logistic"},
    # Some replicates stay near PE = 0.5 for many rounds, which gives outliers.
    "saddle": {"distribution": SADDLE, "hypotheses": {"kind": "trees", "leaves": 4}},
}


@functools.cache
def simulate_pool(name):
    """Return the cell of `CONFIGS[name]`, and `POOL_SIZE` of its replicates."""
    cell = read_study({"sample_sizes": 100, "rounds": 200} | CONFIGS[name]).entries[0].cell
    return cell, compute_rows(cell, POOL_SIZE)


def build_statistics(cell, rows):
    return CurveStatistics(rows, cell.experiment.recorded_rounds, cell.experiment.integration)


def build_group(cell, rows_by_method):
    results = SimpleNamespace(
        entries=[SimpleNamespace(cell=cell)] * len(rows_by_method),
        counts=[len(rows["pe"]) for rows in rows_by_method],
        load_rows=rows_by_method.__getitem__,
    )
    return ComparisonGroup(StoredCurves(results), range(len(rows_by_method)))


@pytest.mark.parametrize("name", ["sine", "sine, one round"])
@pytest.mark.parametrize(("method_count", "study_count"), [(5, 1000), (10, 400), (20, 200)])
def test_equally_good_methods_rarely_get_a_winner_or_a_loser(name, method_count, study_count):
    cell, pool = simulate_pool(name)
    rng = np.random.default_rng(method_count)
    error_count = 0
    for _ in range(study_count):
        indices = rng.integers(POOL_SIZE, size=(method_count, 20))
        group = build_group(cell, [select_rows(pool, row) for row in indices])
        verdicts = [decide_verdict(group, selection) for selection in (BEST, FINAL)]
        error_count += any(verdict.beaten or verdict.unconverged for verdict in verdicts)
    print(f"\n{name}, {method_count} methods: a false verdict in {error_count / study_count:.1%}")
    assert error_count <= 0.05 * study_count


def resample_statistics(name, replicate_count, rise_fraction, study_count):
    """Yield studies with the pool's noise, whose true rise is `rise_fraction` of the pool's."""
    cell, pool = simulate_pool(name)
    mean = pool["pe"].mean(axis=0)
    pool = MemoryRows(pool, pe=pool["pe"] - (1 - rise_fraction) * (mean - mean.min()))
    rng = np.random.default_rng(replicate_count)
    for _ in range(study_count):
        yield build_statistics(
            cell, select_rows(pool, rng.integers(POOL_SIZE, size=replicate_count))
        )


@pytest.mark.parametrize("name", ["sine", "saddle"])
@pytest.mark.parametrize("replicate_count", [10, 20, 100])
def test_a_rise_of_five_paired_standard_errors_is_always_reported(name, replicate_count):
    flat_cells = dict(enumerate(resample_statistics(name, replicate_count, 0, 9), start=1))
    reported = [
        statistics.rise.low > 0 and 0 in find_overfitted_cells({0: statistics} | flat_cells)
        for rise_fraction in (0.3, 0.6, 1)
        for statistics in resample_statistics(name, replicate_count, rise_fraction, 400)
        if any(
            rise.mean() >= 5 * sem(rise) > 0
            for rise in (
                statistics.at_last - statistics.at_best,
                statistics.at_last - statistics.crossfit,
            )
        )
    ]
    print(f"\n{name}, {replicate_count} replicates: {sum(reported)} of {len(reported)} reported")
    assert len(reported) >= 100
    assert all(reported)


@pytest.mark.parametrize("name", ["sine", "saddle"])
@pytest.mark.parametrize("replicate_count", [10, 20, 100])
def test_a_flat_path_is_rarely_reported_to_overfit(name, replicate_count):
    studies = resample_statistics(name, replicate_count, 0, 1000)
    error_rate = np.mean([bool(find_overfitted_cells({0: statistics})) for statistics in studies])
    print(f"\n{name}, {replicate_count} replicates: a false rise in {error_rate:.1%}")
    assert error_rate <= 0.05


@pytest.mark.parametrize("other_name", ["sine, logistic", "sine, one round"])
@pytest.mark.parametrize("replicate_count", [20, 100])
def test_the_interval_covers_the_difference_of_two_minima(other_name, replicate_count):
    pools = [simulate_pool(name) for name in ("sine", other_name)]
    first_minimum, second_minimum = (pool["pe"].mean(axis=0).min() for _, pool in pools)
    rng = np.random.default_rng(replicate_count)
    covered = []
    for indices in rng.integers(POOL_SIZE, size=(1000, replicate_count)):
        contrast = compute_contrast(
            *(
                build_statistics(cell, select_rows(pool, indices)).best_values
                for cell, pool in pools
            )
        )
        covered.append(contrast.low <= first_minimum - second_minimum <= contrast.high)
    print(f"\nsine − {other_name}, {replicate_count} replicates: coverage {np.mean(covered):.1%}")
    assert np.mean(covered) >= 0.93
