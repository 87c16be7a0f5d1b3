from typing import ClassVar, Literal, Self, override

from pydantic import model_validator

from simcli.arrays import Floats, Ints
from simcli.boosting.boosters.settings import Booster
from simcli.boosting.learners.base import Learner
from simcli.boosting.learners.greedy.criteria import ClassificationCriterion
from simcli.boosting.learners.greedy.learner import create_tree_grower
from simcli.boosting.spaces.base import Space, check_range
from simcli.errors import InputError
from simcli.schema import Count

MAX_DEPTH = 12
MAX_LEAVES = 2**MAX_DEPTH


class GreedyTrees(Space):
    """CART's trees, grown greedily by Gini impurity."""

    kind: Literal["trees"]
    leaves: Count | None = None
    depth: Count | None = None
    has_real_leaves: ClassVar[bool] = True

    @model_validator(mode="after")
    def _validate_size(self) -> Self:
        if (self.leaves is None) == (self.depth is None):
            raise InputError("trees need either leaves or depth, as in {kind: trees, leaves: 8}")
        check_range("leaves", self.leaves, 2, MAX_LEAVES)
        check_range("depth", self.depth, 1, MAX_DEPTH)
        return self

    def _get_max_depth(self) -> int:
        return int(self.depth or int(self.leaves or 0) - 1)

    @override
    def get_split_count(self, d: int) -> int:
        return int(self.leaves or 1 << self._get_max_depth()) - 1

    @override
    def create_learner(self, columns: Floats, booster: Booster, random_state: Ints) -> Learner:
        max_leaves = min(self.get_split_count(len(columns)) + 1, max(2, columns.shape[1]))
        max_depth = self._get_max_depth()
        criterion = booster.leaf_criterion or ClassificationCriterion(gini=True)
        return create_tree_grower(
            columns, max_leaves, max_depth, criterion, booster.is_multiplicative, random_state
        )

    @override
    def is_exact(self, d: int) -> bool:
        return False

    @override
    def check_density(self, d: int) -> tuple[bool, str]:
        return check_tree_density(self._get_max_depth(), d)


def check_tree_density(max_depth: int, d: int) -> tuple[bool, str]:
    if max_depth >= d:
        return True, f"a leaf can depend on every feature, as d = {d}"
    return False, f"a leaf depends on at most {max_depth} of the {d} features"
