"""The exact learners, per round of fitting."""

import numpy as np

import simcli
from benchmarks.baselines import SKLEARN_ADABOOST
from benchmarks.timing import Row, measure_cpu_time
from benchmarks.workloads import Workload, time_baseline, time_fit

RECTANGLES = {"kind": "rectangles", "exact": True}
THREE_LEAVES = {"kind": "optimal_trees", "leaves": 3}
FOUR_LEAVES = {"kind": "optimal_trees", "leaves": 4}
FOUR_LEAF_ROUNDS = 100
# (hypotheses, d, n, target ratio)
LIGHTGBM_COMPARISONS = [
    *((space, 2, n, 1) for space in (THREE_LEAVES, RECTANGLES) for n in (10**4, 10**5)),
    (THREE_LEAVES, 5, 10**4, 0.3),
    (THREE_LEAVES, 10, 2000, 0.2),
]


def _time_exhaustive_root_search(workload):
    """Estimate the seconds to run the 3-leaf learner on both sides of every root split.

    It extrapolates from ten thresholds per feature, and excludes sorting and binning each side, as
    well as the trees with two leaves on each side.
    """
    X, z = workload.draw_sample()

    def time_round(mask):
        def time_rounds(rounds):
            return measure_cpu_time(
                lambda: simcli.boost(X[mask], z[mask], THREE_LEAVES, rounds=rounds)
            )

        return (time_rounds(1 + FOUR_LEAF_ROUNDS) - time_rounds(1)) / FOUR_LEAF_ROUNDS

    levels = np.linspace(0.05, 0.95, 10)
    left_masks = [x <= threshold for x in X.T for threshold in np.quantile(x, levels)]
    return float(np.mean([time_round(mask) + time_round(~mask) for mask in left_masks])) * X.size


def iter_rows():
    for d, target in [(3, 1), (4, 1 / 5), (5, 1 / 20)]:
        workload = Workload(d + 1, d, 1000)
        cost = time_fit(workload, hypotheses=RECTANGLES)
        baseline_cost = time_baseline(SKLEARN_ADABOOST, workload)
        baseline = f"{SKLEARN_ADABOOST}, {d + 1} leaves"
        yield Row(f"Fit exact rectangles, d={d}, n=1,000", baseline, cost, baseline_cost, target)
    workload = Workload(4, 3, 1000)
    cost = time_fit(workload, FOUR_LEAF_ROUNDS, FOUR_LEAVES)
    baseline_cost = _time_exhaustive_root_search(workload)
    title = f"Fit optimal_trees, {workload}, {FOUR_LEAF_ROUNDS} rounds"
    yield Row(title, "Our 3-leaf learner at every root cut", cost, baseline_cost, 5)
    for hypotheses, d, n, target in LIGHTGBM_COMPARISONS:
        workload = Workload(3, d, n)
        cost = time_fit(workload, hypotheses=hypotheses)
        title = f"Fit {hypotheses['kind']}, d={d}, n={n:,}"
        yield Row(title, "LightGBM, 3 leaves", cost, time_baseline("LightGBM", workload), target)
