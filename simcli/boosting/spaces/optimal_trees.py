from typing import Any, Literal, Self, override

from simcli.arrays import Floats, Ints
from simcli.boosting.boosters.settings import Booster
from simcli.boosting.cost_model import check_round_time
from simcli.boosting.learners.base import Learner
from simcli.boosting.learners.exact.four_leaves import create_four_leaf_learner
from simcli.boosting.learners.exact.intervals import create_interval_learner
from simcli.boosting.learners.exact.three_leaves import create_three_leaf_learner
from simcli.boosting.spaces.base import Space, check_range
from simcli.boosting.spaces.greedy_trees import MAX_LEAVES, check_tree_density
from simcli.errors import InputError
from simcli.schema import Count

MAX_OPTIMAL_LEAVES = 4  # for d > 1


class OptimalTrees(Space):
    """Jiang's H_tree(T), searched exactly."""

    kind: Literal["optimal_trees"]
    leaves: Count = 3

    @override
    def resolve_parameters(self, /, n: float, d: int, **parameters: Any) -> Self:
        space = super().resolve_parameters(n, d, **parameters)
        check_range("leaves", space.leaves, 2, MAX_LEAVES)
        if d > 1 and int(space.leaves) > MAX_OPTIMAL_LEAVES:
            raise InputError(
                f"optimal_trees has at most {MAX_OPTIMAL_LEAVES} leaves in {d} dimensions, got "
                f"{space.leaves}; {{kind: trees, leaves: {space.leaves}}} grows them greedily"
            )
        return space

    @override
    def check_problem_size(self, n: int, d: int) -> None:
        if d > 1 and self.leaves == 4:
            remedy = "{kind: trees, leaves: 4} grows them greedily"
            check_round_time(self, n, d, "optimal_trees with 4 leaves", remedy)

    @override
    def get_split_count(self, d: int) -> int:
        return int(self.leaves) - 1

    @override
    def create_learner(self, columns: Floats, booster: Booster, random_state: Ints) -> Learner:
        if self.leaves == 2:
            return super().create_learner(columns, booster, random_state)
        if len(columns) == 1:
            return create_interval_learner(columns, int(self.leaves), random_state)
        create_learner = create_three_leaf_learner if self.leaves == 3 else create_four_leaf_learner
        return create_learner(columns, random_state)

    @override
    def check_density(self, d: int) -> tuple[bool, str]:
        return check_tree_density(self.get_split_count(d), d)

    @override
    def find_exact_alternative(self, d: int) -> dict[str, Any] | None:
        if self.get_split_count(d) < d < MAX_OPTIMAL_LEAVES:
            return {"kind": "optimal_trees", "leaves": d + 1}
        return super().find_exact_alternative(d)
