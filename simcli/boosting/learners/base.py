"""Weak learners: step 2(a) of Jiang's algorithm.

A learner is a NamedTuple of arrays that implements `fit_weak_learner`. If it caches sums of the
weights between rounds, it also implements `update_weights`, `flush_weights` and `reset_learner`.
`weights` has shape (n,), and each weight has the sign of its label.
"""

from simcli.arrays import Floats
from simcli.boosting.trees.tree import Trees
from simcli.jit import jit_singledispatch

Learner = tuple[object, ...]


@jit_singledispatch
def fit_weak_learner(learner: Learner, weights: Floats, tree: Trees) -> tuple[float, float]:
    """Write the best ±1 hypothesis to `tree`. Return the misclassified and the total weight.

    On entry, `tree` is the constant +1, with no split in use.
    """
    raise NotImplementedError


@jit_singledispatch
def load_cached_predictions(learner: Learner, tree: Trees, f: Floats) -> bool:
    """Set `f` (n,) to the predictions of the last fitted `tree`, or return False if not cached."""
    return False


@jit_singledispatch
def update_weights(
    learner: Learner, weights: Floats, tree: Trees, correct_factor: float, error_factor: float
) -> bool:
    """Multiply each weight by a factor, by whether the last fitted `tree` classifies it correctly.

    A learner with no fast path returns False, and the booster updates `weights` instead.
    """
    return False


@jit_singledispatch
def flush_weights(learner: Learner, weights: Floats) -> None:
    """Apply the factors that `update_weights` has deferred, before the booster reads `weights`."""


@jit_singledispatch
def reset_learner(learner: Learner, weights: Floats) -> None:
    """Invalidate all cached sums, after the booster has overwritten `weights`."""
