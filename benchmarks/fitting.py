"""Fitting, per round."""

from benchmarks.baselines import SKLEARN_ADABOOST
from benchmarks.timing import Row
from benchmarks.workloads import (
    MAIN_WORKLOADS,
    ROUNDS,
    SAMPLE_SIZES,
    Workload,
    iter_boundary_rows,
    time_baseline,
    time_fastest_baseline,
    time_fit,
)

TARGETS_1D = {10**3: 30, 10**4: 60, 10**5: 200, 10**6: 500}  # by n


def _compare_with_fastest(workload, target, rounds=ROUNDS):
    baseline_cost, baseline = time_fastest_baseline(workload, rounds)
    title = f"Fit {workload}, {rounds:,} rounds"
    return Row(title, baseline, time_fit(workload, rounds), baseline_cost, target)


def iter_rows():
    for workload in MAIN_WORKLOADS:
        title = f"Fit {workload}, {ROUNDS:,} rounds"
        cost = time_fit(workload)
        yield Row(title, SKLEARN_ADABOOST, cost, time_baseline(SKLEARN_ADABOOST, workload), 100)
    # In one dimension, sorting dominates a short path's cost, so the default n rounds also run.
    for n, target in TARGETS_1D.items():
        for rounds in sorted({ROUNDS, n}):
            yield _compare_with_fastest(Workload(2, 1, n), target, rounds)
    for d in (2, 10, 50):
        yield from (_compare_with_fastest(Workload(2, d, n), 5) for n in SAMPLE_SIZES)
    for leaves in (4, 8, 32):
        for d in (2, 10):
            yield from (_compare_with_fastest(Workload(leaves, d, n), 4) for n in SAMPLE_SIZES)
    for leaves in (2, 8):
        yield _compare_with_fastest(Workload(leaves, 10, 10**6), 4)
    yield from iter_boundary_rows(["adaboost", "real_adaboost", "gentle_adaboost"], 256, 4)
