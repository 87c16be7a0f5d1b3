from typing import Literal, override

from simcli.arrays import Floats, Ints
from simcli.boosting.boosters.settings import Booster
from simcli.boosting.cost_model import check_round_time
from simcli.boosting.learners.base import Learner
from simcli.boosting.learners.exact.rectangles import create_rectangle_learner
from simcli.boosting.spaces.base import Space


class Rectangles(Space):
    """±(2·∏ 1[x_j ≤ ξ_j] − 1), from which Jiang's H_rectangle is built."""

    kind: Literal["rectangles"]
    exact: bool = False

    @override
    def check_problem_size(self, n: int, d: int) -> None:
        if d > 2 and self.exact:
            remedy = "without exact: true, coordinate ascent finds a local optimum"
            check_round_time(self, n, d, "exact rectangles", remedy)

    @override
    def get_split_count(self, d: int) -> int:
        return d

    @override
    def create_learner(self, columns: Floats, booster: Booster, random_state: Ints) -> Learner:
        if len(columns) == 1:
            return super().create_learner(columns, booster, random_state)
        return create_rectangle_learner(columns, self.exact, random_state)

    @override
    def is_exact(self, d: int) -> bool:
        return self.exact or d <= 2

    @override
    def check_density(self, d: int) -> tuple[bool, str]:
        return True, "differences of corner rectangles give every box"
