"""Rules that choose the round at which to stop, from the sample alone."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self, override

import numpy as np
from pydantic import Field, PrivateAttr, model_serializer

from simcli.arrays import Bools, Floats
from simcli.config.sweep import format_value
from simcli.errors import InputError
from simcli.schema import KIND_DISCRIMINATOR, KIND_SHORTHAND, Count, Integer, SettingsModel
from simcli.studies.boosting.experiment import Replicate
from simcli.studies.boosting.held_out import compute_mean_loss, find_first_minimum
from simcli.studies.boosting.measures.integrals import IntegralMeasure
from simcli.studies.boosting.methods.base import evaluate_round_count

MAX_FOLDS = 1000


class ScheduleRule(SettingsModel):
    """Stop at a round that depends on n and not on the data."""

    kind: Literal["schedule"] = "schedule"
    rounds: Count

    @property
    def label(self) -> str:
        return f"schedule({self.rounds})"

    def resolve_parameters(self, variables: Mapping[str, Any], horizon: int) -> Self:
        rounds = evaluate_round_count(self.rounds, variables)
        if rounds > horizon:
            raise InputError(
                f"the schedule {self.rounds} stops at round {rounds:,} for n = {variables['n']:,},"
                f" past the horizon of {horizon:,}; increase `rounds`"
            )
        return self.model_copy(update={"rounds": rounds})

    def choose_round(self, replicate: Replicate) -> int:
        """An external classifier's path may be shorter than the schedule, and stops at its end."""
        method = replicate.experiment.method
        return min(int(self.rounds), method.rounds) if method.can_stop else method.rounds


class HeldOutRule(SettingsModel):
    """Stop at the first recorded round with the best value of `measure` on held-out points."""

    kind: str
    #: As written. The default is omitted from a dump, and so from a cache key.
    measure: str | dict[str, Any] = Field(default="pe", exclude_if=lambda value: value == "pe")
    _criterion: IntegralMeasure | None = PrivateAttr(default=None)

    @property
    def criterion(self) -> IntegralMeasure | None:
        """The measure that `measure` names, as set by `with_criterion`. None for the error rate."""
        return self._criterion

    def with_criterion(self, criterion: IntegralMeasure | None) -> Self:
        rule = self.model_copy()
        rule._criterion = criterion
        return rule

    @model_serializer(mode="wrap")
    def _add_criterion_fields(self, serialize: Callable[[Any], Any]) -> Any:
        return {
            **serialize(self),
            **(self.criterion.get_cache_key_fields() if self.criterion else {}),
        }

    def _format_label(self, size: float) -> str:
        suffix = "" if self.measure == "pe" else f", {format_value(self.measure)}"
        return f"{self.kind}({size}{suffix})"

    @property
    @abstractmethod
    def label(self) -> str: ...

    @property
    @abstractmethod
    def fit_count(self) -> int: ...

    @abstractmethod
    def get_min_training_size(self, n: int) -> int: ...

    @abstractmethod
    def draw_test_masks(self, replicate: Replicate) -> list[Bools]:
        """Return the held-out points of each fit. They are the same for every method."""

    def find_best_index(self, compute_losses: Callable[[IntegralMeasure | None], Floats]) -> int:
        """Return the first minimum of `compute_losses` for the criterion.

        Where that is undefined on every fold, as AUC is with one class, the error rate decides.
        """
        losses = compute_losses(self.criterion)
        return find_first_minimum(compute_losses(None) if np.isnan(losses).all() else losses)

    def choose_round(self, replicate: Replicate) -> int:
        method = replicate.experiment.method
        if replicate.choice and replicate.choice.rule_label == self.label:
            return replicate.choice.round
        if method.rounds == 1 or not method.can_stop:
            return method.rounds
        rounds = replicate.experiment.recorded_rounds
        masks = self.draw_test_masks(replicate)
        sizes = [int(mask.sum()) for mask in masks]
        index = self.find_best_index(
            lambda criterion: compute_mean_loss(replicate, masks, rounds, criterion, sizes)
        )
        return int(rounds[index])


class CrossValidationRule(HeldOutRule):
    """Each point is held out once."""

    kind: Literal["cv"] = "cv"
    folds: Annotated[Integer, Field(ge=2, le=MAX_FOLDS)] = 5

    @property
    @override
    def label(self) -> str:
        return self._format_label(self.folds)

    @property
    @override
    def fit_count(self) -> int:
        return self.folds

    def resolve_parameters(self, variables: Mapping[str, Any], horizon: int) -> Self:
        if self.folds > variables["n"]:
            raise InputError(f"folds must be at most n = {variables['n']}, got {self.folds}")
        return self

    @override
    def get_min_training_size(self, n: int) -> int:
        return n * (self.folds - 1) // self.folds

    @override
    def draw_test_masks(self, replicate: Replicate) -> list[Bools]:
        n = len(replicate.sample.z)
        fold_indices = replicate.create_stream("folds").permutation(n) % self.folds
        return [fold_indices == fold for fold in range(self.folds)]


class HoldoutRule(HeldOutRule):
    """One random fraction `share` of the points is held out."""

    kind: Literal["holdout"] = "holdout"
    share: Annotated[float, Field(gt=0, lt=1)] = 0.2

    @property
    @override
    def label(self) -> str:
        return self._format_label(self.share)

    @property
    @override
    def fit_count(self) -> int:
        return 1

    def resolve_parameters(self, variables: Mapping[str, Any], horizon: int) -> Self:
        n = variables["n"]
        if not 0 < self.get_min_training_size(n) < n:
            raise InputError(
                f"share must leave at least one of the n = {n:,} points on each side of the split, "
                f"got {self.share}"
            )
        return self

    @override
    def get_min_training_size(self, n: int) -> int:
        return n - round(self.share * n)

    @override
    def draw_test_masks(self, replicate: Replicate) -> list[Bools]:
        n = len(replicate.sample.z)
        return [replicate.create_stream("holdout").permutation(n) >= self.get_min_training_size(n)]


StoppingRule = Annotated[
    ScheduleRule | CrossValidationRule | HoldoutRule, KIND_DISCRIMINATOR, KIND_SHORTHAND
]
