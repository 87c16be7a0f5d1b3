from typing import ClassVar, Literal, override

from simcli.boosting.spaces.base import Space


class Stumps(Space):
    """Trees with one split. In d = 1, Jiang's H_step."""

    kind: Literal["stumps"]
    has_real_leaves: ClassVar[bool] = True

    @override
    def check_density(self, d: int) -> tuple[bool, str]:
        if d == 1:
            return True, "sums of steps are dense in one dimension"
        return False, f"sums of stumps span only the additive functions of the {d} features"
