"""The boosters that a config can name, and the loop that each one runs."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self, override

import numpy as np
from pydantic import Field, field_serializer, field_validator

from simcli.arrays import Floats
from simcli.boosting.boosters import adaboost, formula_loss, line_search, newton, real_adaboost
from simcli.boosting.boosters.losses import LOSSES
from simcli.boosting.boosters.losses.base import Loss
from simcli.boosting.boosters.state import BoosterState, SegmentBuffers
from simcli.boosting.learners.greedy.criteria import (
    ClassificationCriterion,
    RegressionCriterion,
    SplitCriterion,
)
from simcli.boosting.validation import create_generator
from simcli.schema import KIND_DISCRIMINATOR, KIND_SHORTHAND, SettingsModel

Loop = Callable[[Any, SegmentBuffers], int]  # a `run_rounds` that still needs learner and output
Shrinkage = Annotated[float, Field(gt=0, le=1)]
ALPHA_DENOMINATOR = 2**26  # sums of multiples of its inverse are exact, so a tied vote is exactly 0
MIN_SMOOTHING = 1e-30  # with less, one round could make a clamped weight non-negligible
MAX_CLASS_WEIGHT = 1e9  # with a greater ratio, one class would be lost in the rounding of sums
ClassWeight = Annotated[float, Field(ge=1 / MAX_CLASS_WEIGHT, le=MAX_CLASS_WEIGHT)]


class BaseBooster(SettingsModel):
    """The interface of a booster. A new one subclasses this, and joins the union `Booster`."""

    is_multiplicative: ClassVar[bool] = True  # a round scales each class by a constant in each leaf
    leaf_criterion: ClassVar[SplitCriterion | None] = None  # None for ±1 hypotheses

    #: By label. It is omitted from a dump if unset, so that it is in no other study's cache key.
    class_weight: Mapping[int, ClassWeight] | None = Field(
        default=None, exclude_if=lambda value: value is None
    )

    @field_validator("class_weight")
    @classmethod
    def _validate_labels(cls, weights: Mapping[int, float] | None) -> Mapping[int, float] | None:
        if not weights:
            return None
        if not weights.keys() <= {-1, 1}:
            raise ValueError(f"the keys must be the labels -1 and 1, got {list(weights)}")
        return frozendict(sorted(weights.items()))  # a booster must be hashable

    @field_serializer("class_weight")
    def _serialize_class_weight(self, weights: Mapping[int, float] | None) -> Any:
        return weights and dict(weights)

    @property
    def class_weight_ratio(self) -> float:
        """The weight of the class +1 over that of the class −1."""
        weights = self.class_weight or {}
        return weights.get(1, 1.0) / weights.get(-1, 1.0)

    def apply_class_weight(self, weights: Floats) -> Floats:
        """Return the signed `weights` (n,) with the lighter class scaled down."""
        ratio = self.class_weight_ratio
        if ratio == 1:
            return weights
        return np.where(weights > 0, weights * min(ratio, 1), weights / max(ratio, 1))

    def resolve_parameters(self, n: float) -> Self:
        """Return this booster with the defaults for n points, or at n = inf for the population."""
        return self

    def needs_point_count(self) -> bool:
        """Return whether `resolve_parameters` would derive a default from a finite n."""
        return False

    def can_pool(self) -> bool:
        """Return whether points that always have the same F may be merged."""
        return True

    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        """Return a function that runs the next rounds, for points with signed `weights` (n,)."""
        raise NotImplementedError

    def get_loss(self) -> Loss | formula_loss.FormulaLoss | None:
        """Return the loss that the booster minimizes, if any."""
        return LOSSES["exponential"]

    def get_assumed_edge(self) -> float:
        """Return the γ of Claim 1, which assumes that every ε ≤ ½ − γ; 0 if it does not apply."""
        return 0.0

    def compute_bayes_function(self, log_odds: Floats) -> Floats | None:
        """Return F_B, the F that minimizes the population's loss under `class_weight`."""
        loss = self.get_loss()
        weighted_log_odds = log_odds + math.log(self.class_weight_ratio)
        return None if loss is None else loss.compute_bayes_function(weighted_log_odds)

    def to_log_odds(self, F: Floats) -> Floats | None:
        """Return the log-odds of Z = +1 that F estimates."""
        loss = self.get_loss()
        return None if loss is None else loss.to_log_odds(F)


class AdaBoost(BaseBooster):
    """Jiang's section 2."""

    kind: Literal["adaboost"]
    shrinkage: Shrinkage = 1.0

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        weight_state = adaboost.create_weight_state(state, weights)
        return partial(adaboost.run_rounds, weight_state, self.shrinkage, 0.0)


class SequentialFit(BaseBooster):
    """Jiang's section 3, for each loss but the exponential one, under that loss's name."""

    kind: Literal[*(name for name in LOSSES if name != "exponential")]  # type: ignore[valid-type]
    shrinkage: Shrinkage = 1.0
    is_multiplicative: ClassVar[bool] = False

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        margin_state = line_search.create_margin_state(state, self.get_loss(), weights)
        return partial(line_search.run_rounds, margin_state, self.shrinkage)

    @override
    def get_loss(self) -> Loss:
        return LOSSES[self.kind]


class Hedge(BaseBooster):
    """Majority vote: the weight of a correctly classified point is multiplied by 1 − γ."""

    kind: Literal["hedge"]
    gamma: Annotated[float, Field(ge=1e-6, lt=1)] = 0.1

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        alpha = round(-0.5 * math.log1p(-self.gamma) * ALPHA_DENOMINATOR) / ALPHA_DENOMINATOR
        weight_state = adaboost.create_weight_state(state, weights)
        return partial(adaboost.run_rounds, weight_state, 1.0, alpha)

    @override
    def get_loss(self) -> None:
        return None

    @override
    def get_assumed_edge(self) -> float:
        return self.gamma


class GentleAdaBoost(BaseBooster):
    """A leaf adds the weighted mean of its labels."""

    kind: Literal["gentle_adaboost"]
    shrinkage: Shrinkage = 1.0
    leaf_criterion: ClassVar[SplitCriterion] = ClassificationCriterion(gini=True)

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        weight_state = adaboost.create_weight_state(state, weights)
        return partial(real_adaboost.run_rounds, weight_state, self.shrinkage, 0.0)


class RealAdaBoost(GentleAdaBoost):
    """A leaf adds ½ ln((W₊ + δ)/(W₋ + δ)), where δ is `smoothing`, by default 1/n."""

    kind: Literal["real_adaboost"]  # type: ignore[assignment]
    smoothing: Annotated[float, Field(ge=MIN_SMOOTHING, le=1)] | None = None

    @override
    def needs_point_count(self) -> bool:
        return self.smoothing is None

    @override
    def resolve_parameters(self, n: float) -> Self:
        """At n = inf the default stays unresolved, so that the fit derives it from the nodes."""
        is_unchanged = self.smoothing or n == math.inf
        return self if is_unchanged else self.model_copy(update={"smoothing": 1 / n})

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        assert self.smoothing, "call resolve_parameters first"
        weight_state = adaboost.create_weight_state(state, weights)
        return partial(real_adaboost.run_rounds, weight_state, self.shrinkage, self.smoothing)


class NewtonBooster(BaseBooster):
    kind: str
    shrinkage: Shrinkage = 1.0
    is_multiplicative: ClassVar[bool] = False
    leaf_criterion: ClassVar[SplitCriterion] = RegressionCriterion()

    @override
    def get_loss(self) -> Loss:
        return LOSSES["logistic"]

    def _create_newton_loop(self, state: BoosterState, weights: Floats, **options: Any) -> Loop:
        margin_state = line_search.create_margin_state(state, self.get_loss(), weights)
        newton_state = newton.create_newton_state(margin_state, shrinkage=self.shrinkage, **options)
        return partial(newton.run_rounds, newton_state)


class LogitBoost(NewtonBooster):
    """Newton's method for the logistic loss, by weighted least squares on a clipped response."""

    kind: Literal["logitboost"]

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        unused = np.zeros(1, np.uint64)
        return self._create_newton_loop(
            state, weights, is_logitboost=True, subsample_size=len(weights), lcg_state=unused
        )


class GradientBoosting(NewtonBooster):
    """A regression tree on the negative gradient, with a Newton step in each leaf."""

    kind: Literal["gradient_boosting"]
    loss: Literal[*LOSSES] = "logistic"  # type: ignore[valid-type]
    subsample: Annotated[float, Field(gt=0, le=1)] = 1.0

    @override
    def resolve_parameters(self, n: float) -> Self:
        """A subsample of the population is the population."""
        return self.model_copy(update={"subsample": 1.0}) if n == math.inf else self

    @override
    def can_pool(self) -> bool:
        return self.subsample == 1

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        size = max(1, int(round(self.subsample * len(weights), 6)))
        lcg_state = create_generator(seed).integers(2**64, size=1, dtype=np.uint64)
        return self._create_newton_loop(
            state, weights, is_logitboost=False, subsample_size=size, lcg_state=lcg_state
        )

    @override
    def get_loss(self) -> Loss:
        return LOSSES[self.loss]


class MarginLoss(BaseBooster):
    """Jiang's section 3 for a `loss` that is a formula in the margin m = zF."""

    kind: Literal["margin_loss"]
    loss: str
    shrinkage: Shrinkage = 1.0
    is_multiplicative: ClassVar[bool] = False

    @field_validator("loss")
    @classmethod
    def _validate_loss(cls, text: str) -> str:
        formula_loss.compile_loss(text)
        return text

    @override
    def create_loop(self, state: BoosterState, weights: Floats, seed: Any) -> Loop:
        masses = weights / np.abs(weights).sum()
        F = np.zeros(len(weights))
        return partial(formula_loss.run_rounds, self.get_loss(), self.shrinkage, state, masses, F)

    @override
    def get_loss(self) -> formula_loss.FormulaLoss:
        return formula_loss.compile_loss(self.loss)


_Discrete = AdaBoost | SequentialFit | Hedge | MarginLoss
_RealValued = RealAdaBoost | GentleAdaBoost | LogitBoost | GradientBoosting
Booster = Annotated[_Discrete | _RealValued, KIND_DISCRIMINATOR, KIND_SHORTHAND]
