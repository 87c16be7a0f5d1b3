"""The margins zF/Σ max|leaf| on the sample, after Schapire, Freund, Bartlett and Lee (1998)."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, override

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.round_grid import is_in_grid, merge_grids
from simcli.runner import Row, Rows, TableColumns
from simcli.scoring.values import IntervalEvaluator, PointEvaluator
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import (
    MeasureValues,
    ScoredSegment,
    build_mean_columns,
    expand_to_all_rounds,
)
from simcli.studies.boosting.measures.snapshots import SnapshotMeasure
from simcli.studies.boosting.methods.base import Method, Sample

QUANTILES = np.arange(101) / 100


class _PointGroups:
    """Groups of points with equal margins: here, one for each point of positive weight."""

    def __init__(self, sample: Sample) -> None:
        X, z, weights = sample
        selection: Any = slice(None) if weights is None else weights > 0
        self._evaluator = PointEvaluator(X.T[:, selection])
        self._z = z[selection].astype(float)
        self.masses = None if weights is None else weights[selection]

    def iter_margins(self, scored: ScoredSegment) -> Iterator[Floats]:
        """Return blocks of zF (round, group) at the evaluation rounds of `scored`."""
        blocks = self._evaluator.evaluate_segment(scored.segment, scored.round_indices)
        return (np.multiply(F, self._z, out=F) for F in blocks)


class _IntervalGroups:
    """In one dimension, the points of one class between two cuts form one group."""

    def __init__(self, sample: Sample) -> None:
        X, z, weights = sample
        self._evaluator = IntervalEvaluator()
        self._classes = [_sort_class(X[:, 0], weights, z == label) for label in (1, -1)]

    def iter_margins(self, scored: ScoredSegment) -> Iterator[Floats]:
        """Update `masses` for the new cuts, and return blocks of zF (round, group)."""
        blocks = self._evaluator.evaluate_segment(scored.segment, scored.round_indices)
        masses = []
        for x, cumulative_weights in self._classes:
            counts = x.searchsorted(self._evaluator.columns[0], side="right")
            cumulative = counts if cumulative_weights is None else cumulative_weights[counts]
            masses.append(np.diff(cumulative, prepend=0))
        class_indices, interval_indices = np.nonzero(masses)
        self.masses = np.array(masses)[class_indices, interval_indices]
        z = 1.0 - 2 * class_indices
        return (F.take(interval_indices, axis=1) * z for F in blocks)


def _sort_class(x: Floats, weights: Floats | None, mask: Bools) -> tuple[Floats, Floats | None]:
    """Return `x[mask]` sorted, and the cumulative sums of any `weights`, starting with 0."""
    if weights is None:
        return np.sort(x.compress(mask)), None
    order = np.argsort(x[mask])
    return x[mask][order], np.append(0, np.cumsum(weights[mask][order]))


def _compute_quantiles(margins: Floats, masses: Any) -> Floats:
    """Return `QUANTILES`, interpolated as in NumPy unless `masses` are a population's floats."""
    if masses is None:
        ordered = np.sort(margins)
        cumulative = np.arange(1, len(margins) + 1)
    else:
        order = np.argsort(margins)
        ordered = margins[order]
        cumulative = np.cumsum(masses[order])
    if cumulative.dtype.kind == "f":
        return np.asarray(ordered[cumulative.searchsorted(QUANTILES * cumulative[-1])])
    rank, fraction = np.divmod(QUANTILES * (cumulative[-1] - 1), 1)
    low = ordered[cumulative.searchsorted(rank, side="right")]
    high = ordered[cumulative.searchsorted(rank + (fraction > 0), side="right")]
    return np.asarray(low + fraction * (high - low))


class TrainingMargins(SnapshotMeasure):
    kind: Literal["margins"]

    @override
    def supports_method(self, method: Method) -> bool:
        return method.has_trees

    @override
    def get_evaluation_rounds(self, experiment: Experiment) -> Ints:
        return merge_grids(experiment.recorded_rounds, self.get_snapshot_rounds(experiment))

    @override
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        experiment = replicate.experiment
        groups = (_IntervalGroups if experiment.dimension == 1 else _PointGroups)(replicate.sample)
        snapshot_rounds = self.get_snapshot_rounds(experiment)
        alpha_sums = np.zeros(1)
        for scored in segments:
            alpha_sums = np.cumsum(np.append(alpha_sums[-1], scored.ensemble.alphas))
            # A path that never took a step has F = 0, and margins of 0.
            scales = np.where(alpha_sums > 0, alpha_sums, 1)[scored.round_indices + 1]
            is_snapshot = is_in_grid(scored.rounds, snapshot_rounds)
            minima = np.empty(len(scales))
            quantiles = []
            block = slice(0, 0)
            for zF in groups.iter_margins(scored):
                block = slice(block.stop, block.stop + len(zF))
                minima[block] = zF.min(axis=1) / scales[block]
                for row in np.flatnonzero(is_snapshot[block]):
                    quantiles.append(
                        _compute_quantiles(zF[row], groups.masses) / scales[block][row]
                    )
            is_recorded = is_in_grid(scored.rounds, experiment.recorded_rounds)
            # Adding 0.0 turns −0.0 into 0.0.
            yield {"min_margin": minima[is_recorded] + 0.0, "margins": np.ravel(quantiles) + 0.0}

    @override
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        if "min_margin" not in rows:
            return {}
        means = build_mean_columns("margin", rows.iter_blocks("margins"))
        return {
            "path": build_mean_columns("min_margin", rows.iter_blocks("min_margin")),
            "margins": self._build_key_columns(experiment) | means,
        }

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        return {
            "path": {"min_margin": expand_to_all_rounds(experiment, row["min_margin"])},
            "margins": self._build_key_columns(experiment) | {"margin": row["margins"]},
        }

    def _build_key_columns(self, experiment: Experiment) -> dict[str, Any]:
        rounds, levels = np.meshgrid(self.get_snapshot_rounds(experiment), QUANTILES, indexing="ij")
        return {"round": rounds.ravel(), "quantile": levels.ravel()}
