"""The state and the output of a boosting loop, and the thresholds that end a path early."""

import math
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Floats, Ints
from simcli.boosting.learners.base import Learner, load_cached_predictions
from simcli.boosting.trees.tree import Trees, evaluate_tree
from simcli.jit import allocate_records, inline_kernel

MIN_EDGE = 1e-12  # below it ½ − ε is rounding error, and no hypothesis can lower the cost
MIN_ACCURATE_ERROR = 1e-3  # a learner's ε is a difference of sums, with too few digits below this


class SegmentBuffers(NamedTuple):
    """The output of a loop, with one entry for each round of a segment."""

    weighted_errors: Floats
    log_costs: Floats
    trees: Trees


class BoosterState(NamedTuple):
    """What every loop keeps from one segment to the next."""

    columns: Floats  # (d, n)
    f: Floats  # (n,) the current round's hypothesis
    last_split: Ints  # (leaves,) scratch for `evaluate_tree`
    scalars: Any  # a record; see `create_booster_state`


def create_booster_state(columns: Floats, split_count: int) -> BoosterState:
    scalars = allocate_records(
        1,
        unit=float,  # a loop stores exp(−zF) / unit, and updates it by multiplication
        log_unit=float,
        log_drift=float,  # bounds the change in the stored values' logarithms since their reset
        rounds_since_reset=float,  # what the Newton loop tracks instead of `log_drift`
        alpha_sum=float,
    )[0]
    scalars.log_drift = math.inf  # infinity makes a loop initialize its stored values
    scalars.rounds_since_reset = math.inf
    f = np.zeros(columns.shape[1])
    return BoosterState(columns, f, np.empty(split_count + 1, int), scalars)


@inline_kernel
def predict_tree(state: BoosterState, tree: Trees) -> None:
    """Set `state.f` to the values of `tree`."""
    evaluate_tree(tree, state.columns, 0, state.f, state.last_split)


@inline_kernel
def predict_fitted_tree(state: BoosterState, learner: Learner, tree: Trees) -> None:
    """A faster `predict_tree` for the tree that `learner` has just fitted."""
    if not load_cached_predictions(learner, tree, state.f):
        predict_tree(state, tree)


@inline_kernel
def compute_dominant_step(state: BoosterState) -> float:
    """Return a finite α that outweighs all earlier rounds, for a hypothesis with no error."""
    return float(1.0 + 2.0 * state.scalars.alpha_sum)
