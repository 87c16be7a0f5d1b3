"""The fit at n = inf, on nodes that are refined until they resolve its minimum excess error."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.studies.boosting.experiment import MIN_NODES, Experiment, NodeRange, Replicate
from simcli.studies.boosting.measures.base import Measure
from simcli.studies.boosting.measures.prediction_error import PredictionError
from simcli.studies.boosting.methods.boosting import BoostingMethod
from simcli.studies.boosting.pipeline import compute_row

INITIAL_NODES = 2**14, 2**16  # the initial node count in d = 1, and in d > 1
MAX_INITIAL_BYTES = 650e6  # keeps a process under 1 GB
# The budget for one fit. Time and memory come from formulas, so the nodes are deterministic.
MAX_NODES = 2**22
MAX_FIT_SECONDS = 30
MAX_FIT_BYTES = 10**9
TYPICAL_ROUNDS = 1000  # a slow learner starts on fewer nodes, but a longer path does not
GROWTH_FACTOR = 4
RELATIVE_TOLERANCE = 0.1  # of the minimum excess
ABSOLUTE_TOLERANCE = 1e-6  # an excess that tends to 0 never meets a relative tolerance
# Further changes are assumed to shrink geometrically, at the last ratio clipped to this range.
MIN_RATIO = 0.5
MAX_RATIO = 0.8

# All sample sizes and replicates of a study are compared with the same population fit.
_FIT_CACHE: dict[str, Ensemble] = {}


def choose_node_range(method: BoostingMethod, d: int, requested_count: int) -> NodeRange:
    """Return the range that the budget allows, or only `requested_count` if that is not 0."""
    space = method.space

    def is_within_budget(node_count: int, rounds: int, max_bytes: float) -> bool:
        seconds = rounds * space.estimate_population_round_seconds(node_count, d, method.booster)
        return seconds <= MAX_FIT_SECONDS and space.estimate_memory(2 * node_count, d) <= max_bytes

    initial = INITIAL_NODES[d > 1]
    typical_rounds = min(method.rounds, TYPICAL_ROUNDS)
    while initial > MIN_NODES and not is_within_budget(initial, typical_rounds, MAX_INITIAL_BYTES):
        initial //= 2
    space.check_problem_size(requested_count or initial, d)
    if requested_count:
        return NodeRange(requested_count, requested_count)
    maximum = initial
    while maximum * GROWTH_FACTOR <= MAX_NODES and is_within_budget(
        maximum * GROWTH_FACTOR, method.rounds, MAX_FIT_BYTES
    ):
        maximum *= GROWTH_FACTOR
    return NodeRange(initial, maximum)


def freeze_node_count(experiment: Experiment, n: float) -> Experiment:
    """Return `experiment` on enough nodes that their error is small beside a sample's of size n."""
    assert experiment.node_range
    node_count, max_count = experiment.node_range
    while node_count < min(GROWTH_FACTOR * n, max_count):
        node_count *= GROWTH_FACTOR
    return dataclasses.replace(experiment, node_range=NodeRange(node_count, node_count))


def build_refined_replicate(experiment: Experiment) -> Replicate:
    """Return the replicate with the nodes at which refinement stops."""
    assert experiment.node_range
    node_count, max_count = experiment.node_range
    if node_count != max_count:
        node_count = compute_refined_row(experiment, [PredictionError()])["nodes"]
    return experiment.draw_replicate(0, node_count)


def fit_population_path(experiment: Experiment, max_rounds: int) -> Ensemble:
    rounds = min(max_rounds, experiment.method.rounds)
    key = json.dumps([experiment.get_cache_key_fields(), rounds])
    if key not in _FIT_CACHE:
        _FIT_CACHE[key] = cast(Ensemble, build_refined_replicate(experiment).fit_path(rounds))
    return _FIT_CACHE[key]


def compute_refined_row(experiment: Experiment, measures: Sequence[Measure]) -> dict[str, Any]:
    """Return the row of the path on enough nodes, with the remaining discretization errors."""

    def compute_row_at(node_count: int) -> dict[str, Any]:
        return compute_row(experiment.draw_replicate(0, max(node_count, 1)), measures)

    assert experiment.node_range
    node_count, max_count = experiment.node_range
    rows = [compute_row_at(node_count // GROWTH_FACTOR**power) for power in (2, 1, 0)]
    while True:
        finest = rows[-1]
        min_pe_error = _extrapolate_changes(np.abs(np.diff([row["min_pe"] for row in rows])))
        excess = finest["min_pe"] - finest["bayes_error"]
        tolerance = max(RELATIVE_TOLERANCE * excess, ABSOLUTE_TOLERANCE)
        if min_pe_error <= tolerance or node_count * GROWTH_FACTOR > max_count:
            break
        node_count *= GROWTH_FACTOR
        rows = [*rows[1:], compute_row_at(node_count)]
    rounds = experiment.recorded_rounds
    names = [
        name for measure in measures for name in measure.list_refined_curves() if name in finest
    ]
    return finest | {
        "nodes": node_count,
        "population_error": _estimate_node_error(rows, "pe", rounds) + finest["scoring_error"],
        "min_population_error": min_pe_error + finest["scoring_error"][finest["pe"].argmin()],
        **{f"{name}_node_error": _estimate_node_error(rows, name, rounds) for name in names},
    }


@np.errstate(invalid="ignore")  # an infinite value has no error
def _estimate_node_error(rows: list[dict[str, Any]], name: str, rounds: Ints) -> Any:
    """Return the error of the curve `name` at `rounds`, from `rows` at three resolutions."""
    squared_changes = np.diff([row[name] for row in rows], axis=0) ** 2
    # Two paths cross occasionally, so round t uses the RMS change over the rounds t/2 to t.
    starts = np.searchsorted(rounds, rounds / 2)
    means = [squared_changes[:, start:stop].mean(axis=1) for stop, start in enumerate(starts, 1)]
    return _extrapolate_changes(np.sqrt(means).T)


def _extrapolate_changes(changes: Floats) -> Any:
    """Return the sum of all changes after these two. The last may be small by chance."""
    previous, last = changes
    ratio = np.clip(last / np.maximum(previous, 1e-300), MIN_RATIO, MAX_RATIO)
    return np.maximum(last, previous * MIN_RATIO) * ratio / (1 - ratio)
