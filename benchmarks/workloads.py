"""Boosting workloads, and their cost per round in simcli and in each baseline."""

import functools
import os
from typing import NamedTuple, override

import numpy as np

import simcli
from benchmarks.baselines import BASELINES, SKLEARN_ADABOOST, SKLEARN_GRADIENT
from benchmarks.timing import Row, measure_cpu_time

ROUNDS = 1000
TEST_POINT_COUNT = 100_000
BASELINE_BUDGET_SECONDS = 1.0  # a slower baseline runs fewer rounds, and its cost is extrapolated
REPEAT_BUDGET_SECONDS = 0.75  # a measurement is not repeated after this much time in total
SEED = int(os.environ.get("SEED", "0"))
LOG_ODDS_BY_DIMENSION = {1: "2*sin(4*pi*x1)", 2: "16*(0.16 - sum((x-0.5)**2))"}


class Workload(NamedTuple):
    leaves: int
    d: int
    n: int

    @override
    def __str__(self):
        space = "stumps" if self.leaves == 2 else f"{self.leaves} leaves"
        return f"{space}, d={self.d}, n={self.n:,}"

    @property
    def hypotheses(self):
        return "stumps" if self.leaves == 2 else {"kind": "trees", "leaves": self.leaves}

    @property
    def distribution(self):
        features = [f"x{j + 1}" for j in range(min(self.d, 5))]
        linear_log_odds = f"2*({'+'.join(features)}-{len(features) / 2})"
        log_odds = LOG_ODDS_BY_DIMENSION.get(self.d, linear_log_odds)
        return simcli.Distribution(dimension=self.d, log_odds=log_odds)

    def draw_sample(self, size=None):
        return self.distribution.sample(size or self.n, np.random.default_rng([SEED, size or 0]))


SAMPLE_SIZES = [10**3, 10**4, 10**5]
MAIN_WORKLOADS = [Workload(2, 1, n) for n in [*SAMPLE_SIZES, 10**6]] + [
    Workload(leaves, d, n) for leaves, d in [(2, 10), (4, 2), (8, 10)] for n in SAMPLE_SIZES
]

# The extremes of the ranges that the targets cover, and the worst cases between them, each with a
# round count that every baseline runs in full. With n < 3,000, 256 leaves could reach zero error.
BOUNDARY_ROUNDS = {
    Workload(2, 2, 10**3): 1000,
    Workload(2, 50, 10**3): 1000,
    Workload(32, 2, 10**3): 300,
    Workload(32, 50, 10**3): 100,
    Workload(256, 2, 3000): 100,
    Workload(2, 50, 10**4): 1000,
    Workload(32, 2, 10**4): 1000,
    Workload(256, 50, 10**4): 50,
    Workload(32, 10, 10**5): 200,
    Workload(256, 2, 10**5): 200,
    Workload(256, 10, 10**5): 100,
    **{Workload(leaves, 2, 10**6): 100 for leaves in (2, 32, 256)},
    **{Workload(leaves, 50, 10**6): 30 for leaves in (2, 32, 256)},
}
_get_cached_sample = functools.lru_cache(1)(Workload.draw_sample)


def _time_within_budget(function):
    """Return the minimum CPU time of three calls of `function`, or of fewer if it is slow."""
    times = []
    while len(times) < 3 and sum(times) < REPEAT_BUDGET_SECONDS:
        times.append(measure_cpu_time(function, 1))
    return min(times)


def time_fit(workload, rounds=ROUNDS, hypotheses=None, booster="adaboost"):
    """Return simcli's seconds per round, including validation, sorting and setup."""
    X, z = _get_cached_sample(workload)
    hypotheses = hypotheses or workload.hypotheses
    simcli.boost(X[:100], z[:100], hypotheses, booster, rounds=2)
    fits = []
    seconds = _time_within_budget(
        lambda: fits.append(simcli.boost(X, z, hypotheses, booster, rounds))
    )
    assert fits[0].alphas[-1] > 0, f"simcli stopped before round {rounds} on {workload}"
    return seconds / rounds


def time_replicate(workload):
    """Return simcli's seconds per round to sample, fit and score."""

    def run_replicate():
        fit = simcli.boost(*workload.draw_sample(), workload.hypotheses, rounds=ROUNDS)
        simcli.prediction_error(fit, workload.distribution)

    run_replicate()
    return measure_cpu_time(run_replicate) / ROUNDS


def _run_baseline(name, workload, rounds, with_scoring=False):
    X, z = workload.draw_sample() if with_scoring else _get_cached_sample(workload)
    test_set = workload.draw_sample(TEST_POINT_COUNT) if with_scoring else None
    completed = BASELINES[name](X, z, workload.leaves, rounds, test_set)
    assert completed == rounds, f"{name} stopped after {completed} of {rounds} rounds on {workload}"


@functools.cache
def _time_baseline_rounds(name, workload, with_scoring):
    """Return the seconds for the first round, including setup, and for each later round."""
    _get_cached_sample(workload)

    def bind_rounds(rounds):
        return functools.partial(_run_baseline, name, workload, rounds, with_scoring)

    first_round_seconds = _time_within_budget(bind_rounds(1))
    rounds = 4
    while (
        rounds < ROUNDS
        and measure_cpu_time(bind_rounds(rounds), 1) - first_round_seconds
        < BASELINE_BUDGET_SECONDS / 3
    ):
        rounds = min(3 * rounds, ROUNDS)
    total_seconds = _time_within_budget(bind_rounds(rounds))
    return first_round_seconds, (total_seconds - first_round_seconds) / (rounds - 1)


def time_baseline(name, workload, rounds=ROUNDS, with_scoring=False):
    """Return the seconds per round of the baseline `name`, extrapolated to `rounds`."""
    first_round_seconds, later_round_seconds = _time_baseline_rounds(name, workload, with_scoring)
    return (first_round_seconds + later_round_seconds * (rounds - 1)) / rounds


def time_fastest_baseline(workload, rounds=ROUNDS, with_scoring=False):
    """Return (seconds per round, name). scikit-learn's AdaBoost runs on `MAIN_WORKLOADS` only."""
    names = [
        name
        for name in BASELINES
        if name != SKLEARN_GRADIENT  # as slow as scikit-learn's AdaBoost
        and (name != "NumPy" or workload.leaves == 2)
        and (name != SKLEARN_ADABOOST or workload in MAIN_WORKLOADS)
    ]
    return min((time_baseline(name, workload, rounds, with_scoring), name) for name in names)


@functools.cache
def _time_fastest_full_run(workload):
    """Like `time_fastest_baseline` for a workload in `BOUNDARY_ROUNDS`, without extrapolation."""
    _get_cached_sample(workload)
    rounds = BOUNDARY_ROUNDS[workload]
    names = ["LightGBM", "HistGB"]
    if workload.leaves == 2 and workload.d == 2:  # NumPy is competitive only in low dimensions
        names.append("NumPy")
    runs = {name: functools.partial(_run_baseline, name, workload, rounds) for name in names}
    return min((_time_within_budget(run) / rounds, name) for name, run in runs.items())


def iter_boundary_rows(boosters, max_leaves, target):
    """Yield rows for `BOUNDARY_ROUNDS`. Both costs include every round and the setup."""
    for workload, rounds in BOUNDARY_ROUNDS.items():
        if workload.leaves <= max_leaves:
            baseline_cost, baseline = _time_fastest_full_run(workload)
            for booster in boosters:
                title = f"Fit {booster}, {workload}, {rounds:,} rounds in full"
                cost = time_fit(workload, rounds, booster=booster)
                yield Row(title, baseline, cost, baseline_cost, target)
