"""The other hypothesis spaces and boosters, per round of fitting."""

from benchmarks.baselines import SKLEARN_ADABOOST, SKLEARN_GRADIENT
from benchmarks.timing import Row
from benchmarks.workloads import (
    Workload,
    iter_boundary_rows,
    time_baseline,
    time_fastest_baseline,
    time_fit,
)

NEWTON_BOOSTERS = ["logitboost", "gradient_boosting"]
LIGHTGBM_TARGETS = {"real_adaboost": 4, "gentle_adaboost": 4, **dict.fromkeys(NEWTON_BOOSTERS, 3)}
WORKLOADS = [Workload(2, 1, 10**4), Workload(2, 10, 10**4), Workload(8, 10, 10**4)]


def iter_real_valued_rows():
    for booster, lightgbm_target in LIGHTGBM_TARGETS.items():
        for workload in WORKLOADS:
            title = f"Fit {booster}, {workload}"
            cost = time_fit(workload, booster=booster)
            for baseline, target in [(SKLEARN_GRADIENT, 100), ("LightGBM", lightgbm_target)]:
                yield Row(title, baseline, cost, time_baseline(baseline, workload), target)
    for booster in NEWTON_BOOSTERS:
        for workload in (Workload(8, 2, 10**3), Workload(32, 30, 30_000)):
            cost = time_fit(workload, booster=booster)
            baseline_cost = time_baseline(SKLEARN_GRADIENT, workload)
            yield Row(f"Fit {booster}, {workload}", SKLEARN_GRADIENT, cost, baseline_cost, 100)


def iter_rows():
    workload = Workload(3, 2, 10**4)
    for name, hypotheses, target in [
        ("optimal_trees", {"kind": "optimal_trees", "leaves": 3}, 5),
        ("rectangles", "rectangles", 10),
        ("32 perceptrons", {"kind": "perceptrons", "directions": 32}, 10),
    ]:
        title = f"Fit {name}, d=2, n=10,000"
        cost = time_fit(workload, hypotheses=hypotheses)
        baseline_cost = time_baseline(SKLEARN_ADABOOST, workload)
        yield Row(title, f"{SKLEARN_ADABOOST}, 3 leaves", cost, baseline_cost, target)
    for booster, target in [("logistic", 3), ("squared", 3), ("hedge", 2)]:
        for workload in WORKLOADS:
            baseline_cost, baseline = time_fastest_baseline(workload)
            cost = time_fit(workload, booster=booster)
            yield Row(f"Fit {booster}, {workload}", baseline, cost, baseline_cost, target)
    yield from iter_real_valued_rows()
    yield from iter_boundary_rows(["logistic", "squared", *NEWTON_BOOSTERS], 32, 3)
