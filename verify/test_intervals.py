"""The coverage of the summaries' 95% confidence intervals, over many independent studies."""

import numpy as np
import pytest

from simcli.api import read_study
from simcli.runner.storage.rows import pack_rows
from simcli.runner.storage.store import ChunkStore
from simcli.studies.boosting.statistics import rates

POOL_SIZE = 20_000  # replicates, partitioned among the studies; their mean is the true value
PROBLEMS = {
    "sine": {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"},
    "square wave": {"dimension": 1, "log_odds": "2*sign(sin(4*pi*x1))"},
    "rare class": {"dimension": 1, "probability": "0.9*(x1>0.9998)"},
    "disc": {"dimension": 2, "log_odds": "16*(0.16 - sum((x-0.5)**2))"},
}


def simulate_studies(distribution, n, directory):
    """Return the true excess by round, and the studies' summaries by replicate count."""
    config = {"distribution": distribution, "sample_sizes": n, "rounds": 200}
    cell = read_study(config).entries[0].cell
    rows = [cell.compute_replicate(index) for index in range(POOL_SIZE)]
    true_value = (
        np.mean([row["pe"] for row in rows], axis=0) - cell.experiment.integration.bayes_error
    )
    summaries = {20: [], 100: []}
    for count, study_summaries in summaries.items():
        for start in range(0, min(POOL_SIZE, 400 * count), count):
            store = ChunkStore(directory, f"{n}-{count}-{start}")
            store.add(range(count), pack_rows(rows[start : start + count]), cell, {})
            study_summaries.append({"n": n, **cell.build_tables(store.load_rows(count))["summary"]})
    return true_value, summaries


def compute_coverage(rows, name, true_value):
    return np.mean([row[f"{name}_low"] <= true_value <= row[f"{name}_high"] for row in rows])


@pytest.mark.parametrize("problem", PROBLEMS)
def test_intervals_cover_the_minimum_excess_and_the_best_round(problem, tmp_path):
    true_value, summaries = simulate_studies(PROBLEMS[problem], 100, tmp_path)
    for count, min_coverage in [(100, 0.92), (20, 0.88)]:
        excess = compute_coverage(summaries[count], "min_excess", true_value.min())
        best = compute_coverage(summaries[count], "best_round", true_value.argmin() + 1)
        print(f"\n{problem}, {count} replicates: excess {excess:.1%}, best round {best:.1%}")
        assert min(excess, best) >= min_coverage


def test_intervals_cover_a_local_slope(tmp_path):
    (small, first), (large, second) = (
        simulate_studies(PROBLEMS["sine"], n, tmp_path) for n in (100, 1000)
    )
    true_value = np.log10(large.min() / small.min())
    for count, min_coverage in [(100, 0.92), (20, 0.88)]:
        pairs = zip(first[count], second[count], strict=True)
        lines = [rates.fit_line(list(map(rates.estimate_log_excess, pair))) for pair in pairs]
        coverage = np.mean(
            [abs(line.slope - true_value) <= line.half_width for line in lines if line.is_adequate]
        )
        print(f"\nsine, n = 100 to 1,000, {count} replicates: slope {coverage:.1%}")
        assert coverage >= min_coverage
