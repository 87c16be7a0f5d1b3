"""Proper scoring rules for a fit's probabilities: the log loss and the Brier score."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self, override

import numpy as np
from pydantic import Field

from simcli.arrays import Floats
from simcli.runner import Row, Rows, TableColumns
from simcli.scoring.proper import MAX_LOG_ODDS, ProperScores, compute_proper_scores
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.base import compute_mean_curve
from simcli.studies.boosting.measures.integrals import StagedFit, get_integration_point_count
from simcli.studies.boosting.measures.scalar import ScalarIntegral

DEFAULT_CLIP = 1e-6  # for a method whose p̂ can be 0 or 1, where the log loss is infinite
CLIP_COLUMN = "log_loss_clip"


def compute_entropy(log_odds: Floats) -> Floats:
    magnitude = np.minimum(np.abs(log_odds), 1e3)  # so that ∞·0 is 0
    odds = np.exp(-magnitude)
    return np.asarray(np.log1p(odds) + magnitude * odds / (1 + odds))


def compute_label_variance(log_odds: Floats) -> Floats:
    odds = np.exp(-np.abs(log_odds))
    return np.asarray(odds / (1 + odds) ** 2)


class ProperScore(ScalarIntegral):
    """A score, computed as its Bayes value plus the excess over the true p on the same points.

    That excess is never negative.
    """

    tie_tolerance = 0.0  # a score varies continuously with F, so rounds do not tie

    @override
    def compute_bayes_value(self, experiment: Experiment) -> tuple[float, float]:
        integrand = compute_entropy if self.kind == "log_loss" else compute_label_variance
        return experiment.distribution.expectation(integrand)

    def _add_excess_to_bayes_score(self, scores: ProperScores, fit: StagedFit) -> Floats:
        excess = getattr(scores, self.kind) - getattr(fit.points.bayes_scores, self.kind)
        return np.asarray(self.compute_bayes_value(fit.experiment)[0] + np.maximum(excess, 0))

    @override
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        return {self.kind: self._add_excess_to_bayes_score(fit.scores, fit)}


class LogLoss(ProperScore):
    """E[−log p̂(Z given X)], with p̂ clipped to [clip, 1 − clip].

    The stored curve `surest` bounds |log-odds| in the regions that no integration point hit.
    """

    kind: Literal["log_loss"]
    description = (
        "The mean of −log p̂ of the true label, with p̂ clipped to [clip, 1 − clip] where a clip is"
        " shown. With no clip, it is infinite where a fit gives probability 0 to a label that"
        " occurs."
    )
    clip: Annotated[float, Field(ge=0, lt=0.5, allow_inf_nan=False)] | None = None

    @override
    def resolve_parameters(self, experiment: Experiment) -> Self:
        if self.clip is not None:
            return self
        clip = DEFAULT_CLIP if experiment.method.can_estimate_zero_or_one else 0.0
        return self.model_copy(update={"clip": clip})

    @override
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        experiment = fit.experiment
        if self.clip:
            max_log_odds = math.log1p(-self.clip) - math.log(self.clip)
            clipped = fit.log_odds.clip(-max_log_odds, max_log_odds)
            scores = compute_proper_scores(clipped, *fit.points.class_masses)
            bound = np.full(len(clipped), max_log_odds)
        elif get_integration_point_count(experiment) and experiment.method.can_estimate_zero_or_one:
            scores = fit.scores
            bound = np.full(len(fit.F), np.inf)
        else:
            scores = fit.scores
            bound = np.where(
                scores.max_abs_log_odds < np.inf, scores.max_abs_log_odds, MAX_LOG_ODDS
            )
        return {self.kind: self._add_excess_to_bayes_score(scores, fit), "surest": bound}

    @override
    def compute_constants(self, experiment: Experiment) -> Mapping[str, float]:
        return {**super().compute_constants(experiment), CLIP_COLUMN: self.clip or 0.0}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        clip = None
        if self.kind in rows:
            # Replicates that store no clip were computed without one, whatever the default is.
            clip = rows[CLIP_COLUMN][0] if CLIP_COLUMN in rows else 0.0
        tables = super().build_tables(experiment, rows)
        return {stem: {**table, CLIP_COLUMN: clip} for stem, table in tables.items()}

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        path = super().build_replay_tables(experiment, row)["path"]
        return {"path": {**path, CLIP_COLUMN: np.full(experiment.method.rounds, self.clip)}}

    @override
    def bound_mass_effect(self, experiment: Experiment, rows: Rows) -> Floats:
        return np.asarray(np.log(2) + compute_mean_curve(rows, "surest"))


class Brier(ProperScore):
    """E[(p̂ − y)²], where y = (Z + 1)/2."""

    kind: Literal["brier"]
    title = "Brier score"
    description = "The mean of (p̂ − y)², where y is 1 for Z = +1 and 0 otherwise."
    worst_value = 1.0

    @override
    def get_noun(self) -> str:
        return self.title
