"""The loss of a path on held-out points, from which a rule chooses a round or a candidate."""

from collections.abc import Iterator, Sequence

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.classifiers import Segment
from simcli.scoring import create_sample_scorer
from simcli.scoring.values import PointEvaluator
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.measures.base import ScalarMeasure
from simcli.studies.boosting.measures.integrals import IntegralMeasure, QuadraturePoints, StagedFit
from simcli.studies.boosting.methods.base import Sample
from simcli.studies.boosting.pipeline import find_round_indices

RELATIVE_TIE_TOLERANCE = 1e-13  # equal losses differ by less, whatever the order of their sums


def compute_mean_loss(
    replicate: Replicate,
    test_masks: Sequence[Bools],
    rounds: Ints,
    measure: IntegralMeasure | None,
    fold_weights: Sequence[int] | None = None,
) -> Floats:
    """Return the mean held-out loss over the folds at the sorted `rounds`.

    Each of `test_masks` (n,) selects the points that one fit holds out. The loss is the sample
    version of `measure`, negated if greater is better, or the error rate if `measure` is None.
    A fold on which it is undefined is omitted. If all are, the result is NaN.
    """
    losses = np.array([_compute_fold_loss(replicate, mask, rounds, measure) for mask in test_masks])
    is_defined = ~np.isnan(losses).all(axis=1)
    if not is_defined.any():
        return np.full(len(rounds), np.nan)
    weights = None if fold_weights is None else np.array(fold_weights)[is_defined]
    return np.asarray(np.average(losses[is_defined], axis=0, weights=weights))


def find_first_minimum(losses: Floats) -> int:
    """Return the first index at which `losses` has its minimum up to rounding, ignoring NaN."""
    minimum = np.nanmin(losses)
    return int(np.isclose(losses, minimum, rtol=RELATIVE_TIE_TOLERANCE, atol=0).argmax())


@np.errstate(invalid="ignore")  # a measure may be 0/0 on one class
def _compute_fold_loss(
    replicate: Replicate, is_test: Bools, rounds: Ints, measure: IntegralMeasure | None
) -> Floats:
    test = _select_points(replicate.sample, is_test)
    segments = replicate._replace(sample=_select_points(replicate.sample, ~is_test)).iter_segments()
    if measure is None:
        parts = _iter_error_rates(replicate.experiment, segments, test, rounds)
    else:
        parts = _iter_measure_losses(replicate.experiment, segments, test, rounds, measure)
    return np.concatenate(list(parts))


def _select_points(sample: Sample, mask: Bools) -> Sample:
    """Return the points in `mask`, with contiguous columns like those of `sample`."""
    return Sample(sample.X.T.compress(mask, axis=1).T, sample.z[mask])


def _iter_error_rates(
    experiment: Experiment, segments: Iterator[Segment], test: Sample, rounds: Ints
) -> Iterator[Floats]:
    scorer = create_sample_scorer(test.X, test.z, has_trees=experiment.method.has_trees)
    point_count = len(test.z)
    round_offset = 0
    for segment in segments:
        round_indices = find_round_indices(rounds, round_offset, len(segment))
        # Integer counts, so that the scorer's rounding cannot break a tie.
        yield np.rint(scorer.score_segment(segment)[round_indices] * point_count) / point_count
        round_offset += len(segment)


def _iter_measure_losses(
    experiment: Experiment,
    segments: Iterator[Segment],
    test: Sample,
    rounds: Ints,
    measure: IntegralMeasure,
) -> Iterator[Floats]:
    """The sample is a distribution with equal weights, on which each label is certain."""
    assert isinstance(measure, ScalarMeasure)
    point_count = len(test.z)
    log_odds = np.where(test.z > 0, np.inf, -np.inf)
    weights = np.full(point_count, 1 / point_count)
    points = QuadraturePoints(log_odds, weights, np.arange(point_count), point_count)
    evaluator = PointEvaluator(test.X.T)
    round_offset = 0
    start = 0
    for segment in segments:
        round_indices = find_round_indices(rounds, round_offset, len(segment))
        for F in evaluator.evaluate_segment(segment, round_indices):
            fit = StagedFit(experiment, points, segment, rounds[start : start + len(F)], F)
            yield measure.sign * measure.compute_values(fit)[measure.kind]
            start += len(F)
        round_offset += len(segment)
