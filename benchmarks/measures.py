"""A study's replicate with `auc` at every recorded round, against the same without it."""

from benchmarks.timing import Row, measure_cpu_time
from benchmarks.workloads import SEED, Workload
from simcli.api import read_study

REPLICATE_COUNT = 5
WORKLOAD_ROUNDS = [
    (Workload(2, 1, 100), 1000),
    (Workload(2, 1, 10**4), 10**4),
    (Workload(4, 2, 1000), 1000),
    (Workload(2, 10, 500), 100),
    (Workload(2, 10, 500), 500),
    (Workload(8, 10, 1000), 1000),
]


def measure_replicate(workload, rounds, measures):
    """Return the CPU seconds of one replicate, once its kernels and Bayes values are cached."""
    config = {
        "distribution": workload.distribution.settings.model_dump(exclude_defaults=True),
        "hypotheses": workload.hypotheses,
        "sample_sizes": workload.n,
        "rounds": rounds,
        "measures": measures,
        "seed": SEED,
    }
    cell = read_study(config).entries[0].cell
    cell.compute_replicate(0)
    seconds = measure_cpu_time(lambda: list(map(cell.compute_replicate, range(REPLICATE_COUNT))), 5)
    return seconds / REPLICATE_COUNT


def iter_rows():
    for workload, rounds in WORKLOAD_ROUNDS:
        costs = [measure_replicate(workload, rounds, measures) for measures in (["auc"], [])]
        yield Row(f"Replicate with auc, {workload}, {rounds:,} rounds", "no measure", *costs, 1 / 2)
