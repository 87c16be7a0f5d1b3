"""The result type of a benchmark, and CPU timing."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    """The costs of simcli and of a baseline on one workload, in `unit`, from the same run."""

    workload: str
    baseline: str
    cost: float
    baseline_cost: float
    target_ratio: float
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.baseline_cost / self.cost

    @property
    def misses_target(self) -> bool:
        return self.ratio < self.target_ratio


def measure_cpu_time(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum CPU time, in seconds, of `repeats` calls of `function`."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)
