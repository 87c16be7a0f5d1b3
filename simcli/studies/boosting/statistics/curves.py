"""The errors of a cell's mean curve: Monte Carlo, integration, nodes, and the choice of round."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import stdtr

from simcli.arrays import Floats, Ints
from simcli.runner import Rows
from simcli.studies.contrasts import (
    SIGNIFICANCE_LEVEL,
    Contrast,
    SelectedValues,
    UpperBound,
    compute_contrast,
)
from simcli.studies.estimates import (
    compute_robust_t_quantile,
    compute_standard_error,
    compute_t_quantile,
    estimate_mean,
)

MIN_TRUSTED_ROUNDS = 1000  # on a shorter path, an early local minimum can look global
SOBOL_ROUNDING_ERROR = 1e-12  # of a sum over Sobol points
MAX_TIE_TOLERANCE = 1e-8  # a wider tolerance is for the worst fit, and would tie rounds that differ
# At the 99.9% level, a region that no point hits has at most the mass of this many points.
UNSEEN_MASS_FACTOR = np.log(1000)
# If most replicates are equal, fewer others than this say little about the rare samples.
MIN_EXCEPTION_COUNT = 10
# The best round is selected from many, so its test against each of them has a stricter level.
ROUND_CONFIDENCE_LEVEL = 0.99
# Each half selects the other's round, so the paired standard error of cross-fitted values is too
# small on a flat path. Uncorrected, up to 9% of flat paths would show a rise at 10 replicates.
CROSSFIT_TEST_COUNT = 4
# A rise of this many paired standard errors occurs on at most 1.4% of flat paths at 10 replicates.
LARGE_RISE = 5
MIN_LARGE_RISE_REPLICATES = 10


class Integration(NamedTuple):
    """How a cell's curve was integrated. Each replicate stores these fields for its PE."""

    bayes_error: float
    bayes_error_tolerance: float
    pe_tolerance: float  # on the error that all replicates share
    point_mass: float  # the maximum mass of one Sobol point, or 0 if there are none
    tie: float  # values that differ by less are treated as equal

    @property
    def excess_tolerance(self) -> float:
        """Sobol points measure the excess itself, so the Bayes error's tolerance cancels."""
        if self.point_mass:
            return SOBOL_ROUNDING_ERROR
        return self.pe_tolerance + self.bayes_error_tolerance


class CurveScale(NamedTuple):
    """The range of a curve's losses, which are its values times `sign`. By default, unknown."""

    sign: int = 1
    bayes_loss: float = -math.inf  # the lowest loss of any fit
    bayes_tolerance: float = 0.0  # the error of `bayes_loss`, if every stored value includes it
    max_loss: float = math.inf
    #: The maximum change in the loss per unit of misplaced mass, or that by recorded round.
    mass_effect: Floats | float = 0.0
    tie: float = 0.0  # rounds whose means differ by less are equally good


class Interval(NamedTuple):
    value: float
    low: float
    high: float


def replace_nan(losses: Floats | float) -> Floats:
    """Return `losses` with NaN as +∞, so that an undefined value is never the best."""
    return np.where(np.isnan(losses), np.inf, losses)


def concatenate_columns(blocks: Iterable[dict[str, Floats]]) -> dict[str, Floats]:
    """Concatenate the columns of the same name in consecutive `blocks` of a table."""
    parts = list(blocks)
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class CurveStatistics:
    """Statistics over the replicates `rows` of the stored curve `name`, recorded at `rounds`.

    All of them are in terms of losses, of which the lowest is the best. `integration` gives the
    probability mass that may be misplaced, and `scale` its effect. The default is that of the PE.
    """

    def __init__(
        self,
        rows: Rows,
        rounds: Ints,
        integration: Integration,
        name: str = "pe",
        scale: CurveScale | None = None,
    ) -> None:
        self.scale = scale or CurveScale(
            bayes_loss=integration.bayes_error,
            bayes_tolerance=integration.bayes_error_tolerance if integration.point_mass else 0.0,
            max_loss=1 - integration.bayes_error,
            mass_effect=1.0,
            tie=integration.tie,
        )
        self.rows = rows
        self.rounds = rounds
        self.integration = integration
        self.name = name
        self.replicate_count = len(rows["min_pe"])
        self.is_population = "population_error" in rows
        self._first_cuts = (
            rows["first_cut"] if "first_cut" in rows else np.zeros(self.replicate_count)
        )

    def iter_blocks(self) -> Iterator[Floats]:
        """Yield the losses, (replicate, round), in blocks of consecutive recorded rounds."""
        for block in self.rows.iter_blocks(self.name):
            yield block if self.scale.sign > 0 else -block

    def take_losses(self, indices: Any) -> Floats:
        """Return each replicate's losses at the recorded rounds with these `indices`."""
        return np.asarray(self.scale.sign * self.rows.take_entries(self.name, indices))

    @functools.cached_property
    @np.errstate(invalid="ignore")  # an infinite mean has no standard error
    def by_round(self) -> dict[str, Floats]:
        """The mean `<name>`, `<name>_se`, and the sums over the `even` and the `odd` replicates."""
        return concatenate_columns(
            estimate_mean(self.name, block)
            | {"even": block[::2].sum(axis=0), "odd": block[1::2].sum(axis=0)}
            for block in self.iter_blocks()
        )

    @functools.cached_property
    def spread_by_round(self) -> dict[str, Floats]:
        """`<name>_q10`, `<name>_q90` and `tolerance`. They need a sort, which `by_round` avoids."""
        parts = []
        offset = 0
        for block in self.iter_blocks():
            low, high = np.quantile(block, [0.1, 0.9], axis=0)
            tolerance = self.compute_tolerance(block, self.rounds[offset : offset + block.shape[1]])
            offset += block.shape[1]
            parts.append(
                {f"{self.name}_q10": low, f"{self.name}_q90": high, "tolerance": tolerance}
            )
        return concatenate_columns(parts)

    @property
    def node_error(self) -> Floats:
        """At n = inf, the error of the single path by round, from its nodes and Sobol points."""
        name = "population_error" if self.name == "pe" else f"{self.name}_node_error"
        if name not in self.rows:  # formats 1 and 2 have none for a plug-in's measure
            return np.full(len(self.rounds), np.nan)
        return np.asarray(self.rows[name][0])

    @functools.cached_property
    def best_index(self) -> int:
        """The index of the first recorded round whose mean ties with the minimum."""
        mean = replace_nan(self.by_round[self.name])
        return int((mean <= mean.min() + self.scale.tie).argmax())

    @functools.cached_property
    def at_best(self) -> Floats:
        return self.take_losses(self.best_index)

    @functools.cached_property
    def at_last(self) -> Floats:
        return self.take_losses(-1)

    @functools.cached_property
    def crossfit(self) -> Floats:
        """Each even replicate's value at the best round of the odd replicates, and vice versa."""
        best_indices = [replace_nan(self.by_round[half]).argmin() for half in ("odd", "even")]
        candidates = self.take_losses(best_indices)
        return candidates[np.arange(self.replicate_count), np.arange(self.replicate_count) % 2]

    def compute_tolerance(self, values: Floats, rounds: Any) -> Any:
        """Bound the error in the mean excess that the replicates' spread does not show.

        `values` has shape (replicate, ...), and `rounds` broadcasts to the round of each entry.
        """
        integration = self.integration
        indices = np.searchsorted(self.rounds, rounds)
        effects = np.broadcast_to(self.scale.mass_effect, self.rounds.shape)[indices]
        effect = np.broadcast_to(effects, values.shape).max(axis=0)
        unseen_mass = UNSEEN_MASS_FACTOR * integration.point_mass / self.replicate_count
        if self.is_population:
            mass = integration.pe_tolerance + unseen_mass
            if self.name == "pe":  # its node error includes the error of the Sobol points
                mass = integration.excess_tolerance
            return mass * effect + self.node_error[indices].reshape(values.shape[1:])
        mass = integration.excess_tolerance + unseen_mass + self._bound_rare_samples(values, rounds)
        return mass * effect

    def _bound_rare_samples(self, values: Floats, rounds: Any) -> Any:
        """Bound the effect of samples of a type not yet drawn, where most fits so far are equal.

        Cuts move with the sample, so fits agree only when they are constant, or when they differ
        where it costs nothing. Such replicates say nothing about the size of an exception.
        """
        is_typical = self._first_cuts.reshape(-1, *[1] * (values.ndim - 1)) > rounds
        if not self.integration.point_mass:
            deviations = np.abs(values - np.median(values, axis=0))
            is_typical = is_typical | (deviations <= self.integration.tie)
        exceptions = (~is_typical).sum(axis=0)
        is_degenerate = (2 * exceptions < self.replicate_count - 1) & (
            exceptions < MIN_EXCEPTION_COUNT
        )
        unseen_probability = 1 - 0.025 ** (1 / self.replicate_count)
        return is_degenerate * unseen_probability * (1 - 2 * self.integration.bayes_error)

    def compute_excess_error(self, values: Floats, rounds: Any) -> Any:
        """Return the standard error of the mean of `values`, plus `compute_tolerance`."""
        standard_error = 0 if self.is_population else compute_standard_error(values)
        return standard_error + self.compute_tolerance(values, rounds)

    @functools.cached_property
    def min_excess_tolerance(self) -> float:
        if self.is_population and self.name == "pe":  # refinement tracks the minimum PE itself
            return self.integration.excess_tolerance + float(self.rows["min_population_error"][0])
        return float(self.compute_tolerance(self.at_best, self.rounds[self.best_index]))

    @functools.cached_property
    @np.errstate(invalid="ignore")  # an infinite mean has no standard error
    def min_loss(self) -> Interval:
        """The minimum mean loss, with a 95% confidence interval that may pass the Bayes loss.

        A minimum of noisy means is biased low, and a cross-fitted one is biased high. The upper end
        is at most that of the last round, and at most `scale.max_loss`.
        """
        value = self.by_round[self.name][self.best_index]
        low = high = value
        final_high = self.by_round[self.name][-1] + self.final_values.tolerance
        if self.replicate_count > 1:
            half_width, crossfit_half_width = (
                compute_robust_t_quantile(values) * compute_standard_error(values)
                for values in (self.at_best, self.crossfit)
            )
            low = value - half_width
            high = max(value + half_width, replace_nan(self.crossfit.mean() + crossfit_half_width))
            final_high += compute_t_quantile(self.replicate_count) * compute_standard_error(
                self.at_last
            )
        elif not self.is_population:
            low = high = np.nan
        max_loss = max(self.scale.max_loss, value)
        high = np.min([high + self.min_excess_tolerance, replace_nan(final_high), max_loss])
        return Interval(value, low - self.min_excess_tolerance, high)

    @functools.cached_property
    def min_excess(self) -> Interval:
        """`min_loss` minus the Bayes loss."""
        value, low, high = (limit - self.scale.bayes_loss for limit in self.min_loss)
        return Interval(value, max(low, 0), high)

    @functools.cached_property
    def best_values(self) -> SelectedValues:
        bounds = (UpperBound(self.crossfit), UpperBound(self.at_last))
        return SelectedValues(self.at_best, self.min_excess_tolerance, bounds)

    @functools.cached_property
    def final_values(self) -> SelectedValues:
        tolerance = self.compute_tolerance(self.at_last, self.rounds[-1])
        return SelectedValues(self.at_last, float(tolerance))

    @functools.cached_property
    def rise(self) -> Contrast:
        """The last round's mean minus the minimum, tested from the cross-fitted round.

        One replicate that is slow to start can dominate the cross-fitted values, so the test also
        starts from the best round, corrected for the number of rounds. Neighbouring rounds are
        strongly correlated, so that correction is limited to a critical value of `LARGE_RISE`.
        """
        test_count = float(len(self.rounds))
        if self.replicate_count >= MIN_LARGE_RISE_REPLICATES:
            large_p_value = 2 * stdtr(self.replicate_count - 1, -LARGE_RISE)
            test_count = min(test_count, SIGNIFICANCE_LEVEL / large_p_value)
        bounds = (
            UpperBound(self.crossfit, CROSSFIT_TEST_COUNT),
            UpperBound(self.at_best, test_count),
        )
        rise = compute_contrast(self.final_values, self.best_values._replace(upper_bounds=bounds))
        return rise._replace(low=np.maximum(rise.low, 0.0))

    @property
    def has_large_rise(self) -> bool:
        """Whether the rise is `LARGE_RISE` paired standard errors, from either starting round."""
        tolerance = self.min_excess_tolerance + self.final_values.tolerance
        rises = (self.at_last - self.at_best, self.at_last - self.crossfit)
        return self.replicate_count >= MIN_LARGE_RISE_REPLICATES and any(
            rise.mean() - tolerance > LARGE_RISE * compute_standard_error(rise) for rise in rises
        )

    @property
    def min_excess_error(self) -> float:
        """`compute_excess_error` at the best round, plus half the bound on its selection bias."""
        if self.is_population or self.replicate_count == 1:
            return self.min_excess_tolerance if self.is_population else np.nan
        bias = max(min(self.crossfit.mean(), self.at_last.mean()) - self.at_best.mean(), 0)
        return float(compute_standard_error(self.at_best) + self.min_excess_tolerance + bias / 2)

    @property
    def final_excess_error(self) -> float:
        return float(self.compute_excess_error(self.at_last, self.rounds[-1]))

    def find_best_round_range(self) -> tuple[int | None, int | None]:
        """Return the first and last recorded rounds not significantly above the minimum mean."""
        mean = self.by_round[self.name]
        if self.is_population:
            threshold = np.full(len(mean), 2 * self.min_excess_tolerance)
        elif self.replicate_count > 1:
            paired_errors = [
                compute_standard_error(block - self.at_best[:, None])
                for block in self.iter_blocks()
            ]
            quantile = compute_robust_t_quantile(self.at_best, ROUND_CONFIDENCE_LEVEL)
            threshold = quantile * np.concatenate(paired_errors)
        else:
            return None, None
        rounds = self.rounds[mean - mean[self.best_index] <= threshold + self.integration.tie]
        return int(rounds[0]), int(rounds[-1])

    def is_precise(self, relative_se: float) -> bool:
        """Return whether the minimum excess is known to `relative_se`, or is known to be 0."""
        error = compute_standard_error(self.at_best) + self.min_excess_tolerance
        excess = self.at_best.mean() - self.integration.bayes_error
        max_excess = 1 - 2 * self.integration.bayes_error  # that of the worst classifier
        is_zero = min(excess + error, max_excess) <= 3 * self.integration.excess_tolerance
        return bool(error <= relative_se * excess or is_zero)
