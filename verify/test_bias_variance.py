"""The coverage of the intervals of `bias_variance`, and its reference values on the sine."""

import numpy as np
import pandas as pd
import pytest

from simcli.api import read_study
from simcli.runner.storage.rows import pack_rows
from simcli.runner.storage.store import ChunkStore

STUDY_COUNT = 100  # of 100 replicates, and as many of 20
POOL_SIZE = 3000  # replicates, whose vote stands for that of infinitely many
MIN_COVERAGE = 0.93
SINE = {"dimension": 1, "log_odds": "2*sin(4*pi*x1)"}
PROBLEMS = {
    "sine": {"distribution": SINE, "rounds": 1000},
    "rare class": {"distribution": {"dimension": 1, "probability": "0.9*(x1>0.995)"}, "rounds": 10},
    # Stumps cannot represent an interaction, so a bias remains.
    "interaction": {
        "distribution": {"dimension": 2, "log_odds": "4*(x1 - 0.5) + 12*(x1 - 0.5)*(x2 - 0.5)"},
        "rounds": 100,
    },
}


def build_cell(problem, seed=0):
    config = PROBLEMS[problem] | {"sample_sizes": 100, "measures": "bias_variance", "seed": seed}
    return read_study(config).entries[0].cell


def build_table(cell, rows, directory):
    store = ChunkStore(directory, "cell")
    store.add(range(len(rows)), pack_rows(rows), cell, {})
    measure = cell.measures[-1]
    tables = measure.build_tables(cell.experiment, store.load_rows(len(rows)))
    return pd.DataFrame(tables["bias_variance"]).set_index("round")


def compute_true_values(problem):
    """Return the bias and the variance by round, from a vote of refitted replicates on a grid."""
    experiment = build_cell(problem, seed=10**6).experiment
    side = 8000 if experiment.dimension == 1 else 200
    axes = np.meshgrid(*[(np.arange(side) + 0.5) / side] * experiment.dimension)
    X = np.column_stack([axis.ravel() for axis in axes])
    mean = experiment.distribution.mean(X)
    rounds = [t for t in (1, 10, 100, 1000) if t <= experiment.method.rounds]
    votes = np.zeros((len(rounds), len(X)))
    for index in range(POOL_SIZE):
        path = experiment.draw_replicate(index).fit_path()
        stages = path.iter_staged_scores(X.T.copy(), np.zeros(len(X)), np.array(rounds) - 1)
        votes += [row for F in stages for row in F >= 0]
    mean_labels = 2 * votes / POOL_SIZE - 1
    excess = np.mean(np.abs(mean) - mean * mean_labels, axis=1) / 2
    bias = np.mean(np.abs(mean) - mean * np.sign(mean_labels), axis=1) / 2
    return pd.DataFrame({"bias": bias, "variance": excess - bias}, index=rounds)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_intervals_cover_the_bias_and_the_variance(problem, tmp_path):
    true_values = compute_true_values(problem)
    tables = {20: [], 100: []}
    for seed in range(STUDY_COUNT):  # each has its own Sobol points
        cell = build_cell(problem, seed)
        rows = [cell.compute_replicate(index) for index in range(100)]
        tables[100].append(build_table(cell, rows, tmp_path / str(seed)))
        for start in (0, 20):
            directory = tmp_path / f"{seed}-{start}"
            tables[20].append(build_table(cell, rows[start : start + 20], directory))
    for count, count_tables in tables.items():
        for name, values in true_values.items():
            coverage = np.mean(
                [
                    values.between(table[f"{name}_low"], table[f"{name}_high"])
                    for table in count_tables
                ],
                axis=0,
            )
            print(f"\n{problem}, {count} replicates, {name}: {coverage.round(3)}")
            assert coverage.min() >= MIN_COVERAGE


def test_the_sine_has_its_reference_values(tmp_path):
    """The references are from a plain NumPy simulation, so they have a Monte Carlo error too."""
    cell = build_cell("sine")
    rows = [cell.compute_replicate(index) for index in range(1000)]
    table = build_table(cell, rows, tmp_path / "all")
    small_biases = [
        build_table(cell, rows[start : start + 20], tmp_path / str(start))["bias"]
        for start in range(0, 1000, 20)
    ]
    print(f"\n{table.to_string()}\nMean vote of 20: {np.mean(small_biases, axis=0)}")
    print(f"Its sd: {np.std(small_biases, axis=0)}")
    deviations = (table["excess"] - [0.141, 0.025, 0.047, 0.100]).abs()
    assert (deviations <= 3 * np.sqrt(2) * table["excess_error"] + 0.0005).all()
    # Round 1 has two equally likely stumps, so even a vote of 1,000 is nearly tied on half of X.
    resamples = np.random.default_rng(0).integers(1000, size=(20, 1000))
    bootstrap_biases = [
        build_table(cell, [rows[i] for i in indices], tmp_path / f"resample-{number}")["bias"][1]
        for number, indices in enumerate(resamples)
    ]
    print(f"Bootstrap sd of the vote at round 1: {np.std(bootstrap_biases):.4f}")
    assert abs(table["bias"][1] - 0.136) <= 3 * np.sqrt(2) * np.std(bootstrap_biases)
    assert table["bias"][1:].tolist() == pytest.approx([0.0001, 0, 0.0001], abs=0.0002)
    deviations = np.abs(np.mean(small_biases, axis=0) - [0.134, 0.002, 0.007, 0.014])
    assert (deviations <= 3 * np.std(small_biases, axis=0) + 0.0005).all()
