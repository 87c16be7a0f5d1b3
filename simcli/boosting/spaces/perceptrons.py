import math
from typing import Any, Literal, Self, override

from simcli.arrays import Floats
from simcli.boosting.spaces.base import check_range
from simcli.boosting.spaces.stumps import Stumps
from simcli.boosting.trees.projection import generate_directions
from simcli.schema import Count

MAX_DIRECTIONS = 4096
POPULATION_DIRECTIONS = 64
DIRECTIONS_PER_FEATURE = 8  # the default's minimum, so that seven in eight directions are oblique


class Perceptrons(Stumps):
    """sgn(w·x − b): stumps on the projections of X on a fixed set of directions w."""

    kind: Literal["perceptrons"]  # type: ignore[assignment]
    directions: Count | None = None

    @override
    def resolve_parameters(self, /, n: float, d: int, **parameters: Any) -> Self:
        if self.directions is None:
            default = POPULATION_DIRECTIONS if n == math.inf else math.ceil(math.cbrt(n) - 1e-9)
            default = min(max(default, DIRECTIONS_PER_FEATURE * d), MAX_DIRECTIONS)
            return self.model_copy(update={"directions": max(d, default)})
        space = super().resolve_parameters(n, d, **parameters)
        check_range(f"directions, including the {d} axes,", space.directions, d, MAX_DIRECTIONS)
        return space

    @override
    def get_feature_count(self, d: int) -> int:
        return 1 if d == 1 else int(self.directions or d)

    @override
    def get_directions(self, d: int) -> Floats | None:
        feature_count = self.get_feature_count(d)
        return generate_directions(feature_count, d) if feature_count > d else None

    @override
    def is_exact(self, d: int) -> bool:
        return d == 1

    @override
    def check_density(self, d: int) -> tuple[bool, str]:
        if d == 1:
            return super().check_density(d)
        return False, f"perceptrons span only ridge functions along {self.directions} directions"
