"""Complete replicates (sample, fit, and score every round), and long paths, per round."""

from functools import partial

import simcli
from benchmarks.baselines import SKLEARN_ADABOOST
from benchmarks.timing import Row, measure_cpu_time
from benchmarks.workloads import (
    MAIN_WORKLOADS,
    ROUNDS,
    Workload,
    time_baseline,
    time_fastest_baseline,
    time_fit,
    time_replicate,
)

TARGETS_BY_DIMENSION = {1: 1000, 2: 150, 10: 75}
# The sizes that published studies use have higher targets.
TARGETS_BY_WORKLOAD = {Workload(2, 10, 1000): 450, Workload(8, 10, 1000): 200}


def iter_rows():
    for workload in MAIN_WORKLOADS:
        title = f"Replicate, {workload}"
        cost = time_replicate(workload)
        baseline_cost = time_baseline(SKLEARN_ADABOOST, workload, with_scoring=True)
        target = TARGETS_BY_WORKLOAD.get(workload, TARGETS_BY_DIMENSION[workload.d])
        yield Row(title, SKLEARN_ADABOOST, cost, baseline_cost, target)
        baseline_cost, baseline = time_fastest_baseline(workload, with_scoring=True)
        yield Row(title, baseline, cost, baseline_cost, 4)
    rounds = 10_000
    for leaves in (4, 8):
        workload = Workload(leaves, 2, 10**4)
        fit = simcli.boost(*workload.draw_sample(), workload.hypotheses, rounds=rounds)
        seconds = measure_cpu_time(partial(_score_fit, fit, workload, "exact"))
        title = f"Score {rounds:,} rounds exactly, {workload}"
        yield Row(title, "our own fit", seconds / rounds, time_fit(workload, rounds), 1)
    workload = Workload(8, 10, 1000)
    fit = simcli.boost(*workload.draw_sample(), workload.hypotheses, rounds=ROUNDS)
    cost = measure_cpu_time(partial(_score_fit, fit, workload), 5) / ROUNDS
    yield Row(f"Score on Sobol points, {workload}", "our own fit", cost, time_fit(workload), 1.5)


def _score_fit(fit, workload, *scoring):
    """Build the distribution and score `fit`, so that the timing includes both."""
    return simcli.prediction_error(fit, workload.distribution, *scoring)
