"""Studies of external classifiers, scored at every round, against fitting alone."""

import tempfile
from collections.abc import Iterator

from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier

import simcli
from benchmarks.timing import Row, measure_cpu_time

DISTRIBUTION = {"dimension": 10, "log_odds": "4*sum(x-0.5)"}


def compare_with_fitting(
    workload: str, cls: type, n: int, replicates: int, parameters: dict, **baseline_parameters
) -> Row:
    """Time a complete run, from config to tables, against fitting `cls` to the same samples."""
    config = {
        "distribution": DISTRIBUTION,
        "sample_sizes": n,
        "replicates": replicates,
        "booster": "none",
        "classifiers": {"theirs": {"kind": cls.__name__, **parameters}},
    }

    def run_study() -> list:
        with tempfile.TemporaryDirectory() as output_directory:
            results = simcli.run(config, output_directory, jobs=1, figures=False)
            return [results.sample(0, index) for index in range(replicates)]

    samples = run_study()
    baseline_cost = measure_cpu_time(
        lambda: [cls(**parameters, **baseline_parameters).fit(*sample) for sample in samples], 2
    )
    return Row(
        workload, f"{cls.__name__}.fit", measure_cpu_time(run_study, 2), baseline_cost, 1 / 2
    )


def iter_rows() -> Iterator[Row]:
    workload = "LightGBM, 8 leaves, 1,000 rounds, d=10, n=1,000"
    parameters = {"n_estimators": 1000, "num_leaves": 8}
    yield compare_with_fitting(workload, LGBMClassifier, 1000, 20, parameters, n_jobs=1, verbose=-1)
    workload = "a forest of 20 trees, d=10, n=30,000"
    yield compare_with_fitting(workload, RandomForestClassifier, 30_000, 2, {"n_estimators": 20})
