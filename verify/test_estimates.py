"""The coverage of the intervals in estimates.csv and contrasts.csv, over resampled studies."""

import functools
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from simcli.api import read_study
from simcli.studies.boosting.statistics.estimate_tables import build_estimate_records
from verify.memory_rows import compute_rows, select_rows

POOL_SIZE = 2000  # replicates; their means are the true values of the resampled studies
STUDY_COUNT = 1000  # a coverage then has a standard error of 0.7%
MIN_COVERAGE = 0.93
STOPPING = [{"kind": "cv", "folds": 3}, {"kind": "schedule", "rounds": "sqrt(n)"}]
CONFIGS = {
    # The minimum widths of the intervals were chosen on this study.
    "sine": {
        "distribution": {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"},
        "measures": ["log_loss", "brier"],
        "sweep": {
            "case": {"long": {}, "logistic": {"booster": "logistic"}, "short": {"rounds": 10}}
        },
    },
    "skewed": {
        "distribution": {"dimension": 1, "log_odds": "3*sin(7*x1) + x1 - 1.3"},
        "measures": ["auc", {"kind": "cost", "false_negative": 3}],
        "sweep": {
            "case": {"long": {}, "slow": {"booster.shrinkage": 0.5}, "short": {"rounds": 10}}
        },
        "seed": 1,
    },
}


@functools.cache
def simulate_pools(name):
    """Return the entries of the study `name`, and `POOL_SIZE` replicates of each."""
    config = CONFIGS[name] | {"sample_sizes": 100, "rounds": 60, "stopping": STOPPING}
    entries = read_study(config).entries
    return entries, [compute_rows(entry.cell, POOL_SIZE) for entry in entries]


def compute_true_values(pool, kind):
    """Return the mean of the measure `kind` over `pool`, by selection."""
    curves = pool[kind]
    select_best = np.max if kind == "auc" else np.min
    cv_indices = pool["stop_round"][:, 0].astype(int) - 1
    return {
        "best": select_best(curves.mean(axis=0)),
        "oracle": select_best(curves, axis=1).mean(),
        "final": curves[:, -1].mean(),
        "cv(3)": curves[np.arange(len(curves)), cv_indices].mean(),
        "schedule(sqrt(n))": curves[:, 9].mean(),
    }


@pytest.mark.parametrize("replicate_count", [20, 100])
@pytest.mark.parametrize("study_name", CONFIGS)
def test_the_intervals_cover_the_true_values_and_differences(study_name, replicate_count):
    entries, pools = simulate_pools(study_name)
    kinds = ["pe", *(measure.kind for measure in entries[0].settings.measures)]
    true_values = {
        (cell, kind, selection): value
        for cell, pool in enumerate(pools)
        for kind in kinds
        for selection, value in compute_true_values(pool, kind).items()
    }
    rng = np.random.default_rng(replicate_count)
    covered = defaultdict(list)
    for indices in rng.integers(POOL_SIZE, size=(STUDY_COUNT, replicate_count)):
        rows = [select_rows(pool, indices) for pool in pools]
        counts = [replicate_count] * len(entries)
        results = SimpleNamespace(entries=entries, counts=counts, load_rows=rows.__getitem__)
        for name, records in zip(
            ("value", "difference"), build_estimate_records(results), strict=True
        ):
            for row in records:
                key = row["measure"], row["selection"]
                expected = true_values[row["cell"], *key]
                if name == "difference":
                    expected -= true_values[row["other_cell"], *key]
                is_covered = row[f"{name}_low"] <= expected <= row[f"{name}_high"]
                covered[row["cell"], row.get("other_cell"), *key].append(is_covered)
    coverages = {key: np.mean(outcomes) for key, outcomes in covered.items()}
    for key, coverage in coverages.items():
        print(f"{replicate_count} replicates, {key}: {coverage:.1%}")
    assert len(coverages) == 90
    assert min(coverages.values()) >= MIN_COVERAGE
