"""Calibration: the true probability of Z = +1 in each bin of the estimated probability p̂."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, override

import numpy as np
from pydantic import Field

from simcli.arrays import Floats, Ints
from simcli.formula.functions import expit
from simcli.runner import Row, Rows, TableColumns
from simcli.schema import Integer
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.integrals import IntegralMeasure, StagedFit, bound_point_mass
from simcli.studies.boosting.measures.snapshots import SnapshotMeasure
from simcli.studies.boosting.statistics.curves import UNSEEN_MASS_FACTOR, concatenate_columns
from simcli.studies.estimates import estimate_mean

MAX_BINS = 100
# By round and bin: the mass, and the integrals of p̂ and of p over the bin.
ARRAY_NAMES = ("bin_mass", "bin_estimate", "bin_truth")
# p̂ is often a ratio of small counts, which rounding could put on either side of a bin's edge.
EDGE_TOLERANCE = 1e-9


class Calibration(SnapshotMeasure, IntegralMeasure):
    kind: Literal["calibration"]
    bins: Annotated[Integer, Field(ge=2, le=MAX_BINS)] = 10

    @override
    def get_evaluation_rounds(self, experiment: Experiment) -> Ints:
        return self.get_snapshot_rounds(experiment)

    @override
    @np.errstate(over="ignore")
    def compute_values(self, fit: StagedFit) -> Mapping[str, Floats]:
        positive_masses, negative_masses = fit.points.class_masses
        masses = positive_masses + negative_masses
        sums = []
        for estimates in expit(fit.log_odds):
            bins = np.minimum((estimates * self.bins + EDGE_TOLERANCE).astype(int), self.bins - 1)
            terms = (masses, masses * estimates, positive_masses)
            sums.append([np.bincount(bins, term, self.bins) for term in terms])
        return dict(zip(ARRAY_NAMES, np.hstack(sums), strict=True))

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        if "bin_mass" not in rows:
            return {}
        table = self._build_table(experiment, zip(*map(rows.iter_blocks, ARRAY_NAMES), strict=True))
        unseen_mass = UNSEEN_MASS_FACTOR * bound_point_mass(experiment) / len(rows["min_pe"])
        return {"calibration": table | {"mass_error": table["mass_se"] + unseen_mass}}

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        table = self._build_table(
            experiment, [[np.asarray(row[name])[None] for name in ARRAY_NAMES]]
        )
        return {"calibration": {name: table[name] for name in table if not name.endswith("_se")}}

    def _build_table(
        self, experiment: Experiment, blocks: Iterable[Sequence[Floats]]
    ) -> dict[str, Any]:
        """Each of `blocks` has an array (replicate, round × bin) for each of `ARRAY_NAMES`."""
        rounds = self.get_evaluation_rounds(experiment)
        bins = np.tile(np.arange(self.bins), len(rounds))
        means = concatenate_columns(
            estimate_mean("mass", masses)
            | _estimate_pooled_mean("estimate", estimates, masses)
            | _estimate_pooled_mean("truth", p, masses)
            for masses, estimates, p in blocks
        )
        return {
            "round": np.repeat(rounds, self.bins),
            "bin": bins + 1,
            "bin_low": bins / self.bins,
            "bin_high": (bins + 1) / self.bins,
            **means,
        }


@np.errstate(invalid="ignore", divide="ignore")
def _estimate_pooled_mean(name: str, integrals: Floats, masses: Floats) -> dict[str, Floats]:
    """Return the columns `<name>` and `<name>_se` of Σ integrals / Σ masses over the replicates.

    The standard error is the jackknife's: only replicates with mass in a bin count, and one that
    dominates the bin has a residual near 0 whatever its error.
    """
    total_mass = masses.sum(axis=0)
    count = (masses > 0).sum(axis=0)
    mean = integrals.sum(axis=0) / total_mass
    shifts = (integrals - mean * masses) / np.maximum(total_mass - masses, 1e-9 * total_mass)
    error = np.sqrt(np.square(shifts).sum(axis=0) * (count - 1) / count)
    return {name: np.clip(mean, 0, 1), f"{name}_se": np.where(count > 1, error, np.nan)}
