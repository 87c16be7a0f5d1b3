"""The interface of a hypothesis space."""

import math
from typing import Any, ClassVar, Self

from simcli.arrays import Floats, Ints
from simcli.boosting import cost_model
from simcli.boosting.boosters.settings import Booster
from simcli.boosting.learners.base import Learner
from simcli.boosting.learners.greedy.criteria import ClassificationCriterion
from simcli.boosting.learners.greedy.learner import create_tree_grower
from simcli.boosting.learners.stump_1d import create_stump_1d_learner
from simcli.errors import InputError
from simcli.schema import SettingsModel


class Space(SettingsModel):
    """A set of ±1 hypotheses, with the learner that selects one. The defaults are those of stumps.

    A subclass has a literal `kind`, its config keys as fields, and `check_density`, and overrides
    what differs. The methods after `resolve_parameters` require its result.
    """

    kind: str
    has_real_leaves: ClassVar[bool] = False  # whether the learner uses `booster.leaf_criterion`

    def check_booster(self, booster: Booster) -> None:
        """Raise an `InputError` if `booster` cannot use this space."""
        if booster.leaf_criterion is not None and not self.has_real_leaves:
            raise InputError(
                f"{booster.kind} grows stumps, trees or perceptrons by least squares, and cannot "
                f"use {self.kind}; adaboost, logistic, squared, hedge and margin_loss can"
            )

    def resolve_parameters(self, /, n: float, d: int, **parameters: Any) -> Self:
        """Return this space with its formulas evaluated for n points in d dimensions."""
        space = self.resolve_counts({**parameters, "n": n, "d": d})
        if n < math.inf:
            space.check_problem_size(int(n), d)
        return space

    def check_problem_size(self, n: int, d: int) -> None:
        """Raise an `InputError` if a round on n points, or n population nodes, is too slow."""

    def get_split_count(self, d: int) -> int:
        """Return the maximum number of splits in a hypothesis."""
        return 1

    def get_feature_count(self, d: int) -> int:
        """Return the number of features that the learner receives, after any projection."""
        return d

    def get_directions(self, d: int) -> Floats | None:
        """Return the directions (features, d) on which X is projected, or None for its axes."""
        return None

    def create_learner(self, columns: Floats, booster: Booster, random_state: Ints) -> Learner:
        """Create the learner for `columns` (features, n). A single feature is sorted, unless the
        booster draws subsamples. `random_state`, from `randomness`, breaks ties between features.
        """
        if len(columns) == 1 and booster.leaf_criterion is None:
            return create_stump_1d_learner(columns[0])
        criterion = booster.leaf_criterion or ClassificationCriterion(gini=False)
        return create_tree_grower(columns, 2, 1, criterion, booster.is_multiplicative, random_state)

    def is_exact(self, d: int) -> bool:
        """Return whether the learner finds the maximizer of step 2(a)."""
        return True

    def check_density(self, d: int) -> tuple[bool, str]:
        """Return whether sums of hypotheses are dense in L² (condition IIa), and the reason.

        The reason describes the space alone, so that it is true under every distribution.
        """
        raise NotImplementedError

    def find_exact_alternative(self, d: int) -> dict[str, Any] | None:
        """If IIa fails or the learner is inexact, return the config keys of a space with both."""
        if self.check_density(d)[0] and self.is_exact(d):
            return None
        if d == 1:
            return {"kind": "optimal_trees", "leaves": self.get_split_count(d) + 1}
        return {"kind": "rectangles"} if d == 2 else {"kind": "rectangles", "exact": True}

    estimate_round_seconds = cost_model.estimate_round_seconds
    estimate_population_round_seconds = cost_model.estimate_population_round_seconds
    estimate_memory = cost_model.estimate_memory


def check_range(name: str, value: int | str | None, low: int, high: int) -> None:
    """Check the config key `name`, unless its `value` is absent or an unevaluated formula."""
    if isinstance(value, int) and not low <= value <= high:
        raise InputError(f"{name} must be from {low} to the limit of {high:,}, got {value:,}")
