"""Fitting a boosting path: run a booster's loop with a space's learner, in segments of rounds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simcli.arrays import Floats
from simcli.boosting.boosters.settings import Booster
from simcli.boosting.boosters.state import SegmentBuffers, create_booster_state
from simcli.boosting.duplicates import count_distinct_points
from simcli.boosting.pooling import pool_points
from simcli.boosting.preprocessing import order_by_tiles, should_order_by_tiles
from simcli.boosting.randomness import create_random_state, draw_permutation
from simcli.boosting.spaces import Hypotheses, Space
from simcli.boosting.spaces.base import check_range
from simcli.boosting.trees.ensemble import Ensemble
from simcli.boosting.trees.projection import project_columns
from simcli.boosting.trees.tree import create_constant_trees
from simcli.boosting.validation import get_feature_names, validate_sample
from simcli.schema import Count, SettingsModel, evaluate_count, validate_settings

SEGMENT_SECONDS = 0.25  # the estimated time between opportunities to handle Ctrl-C
SEGMENT_SPLITS = 2**15  # bounds the memory of a segment and of its scoring
MAX_PATH_SPLITS = 2 * 10**8  # bounds the memory of a path that `boost` returns


class FitSettings(SettingsModel):
    """The arguments that `boost` and `BoostingClassifier` share with a config."""

    hypotheses: Hypotheses
    booster: Booster
    rounds: Count


def boost(
    X: ArrayLike,
    z: ArrayLike,
    hypotheses: str | Mapping[str, Any] = "stumps",
    booster: str | Mapping[str, Any] = "adaboost",
    rounds: int | str = "max(1000, n)",
    weights: ArrayLike | None = None,
    seed: int = 0,
) -> Ensemble:
    """Fit F_t = F_{t−1} + α_t f_t for t = 1…rounds, from F_0 = 0.

    Parameters
    ----------
    X : array or DataFrame
        Finite numbers, with a row per point. A single feature may be one-dimensional.
    z : array
        Any two labels. The greater one in sort order is +1.
    hypotheses, booster : str or dict
        As in a config, such as `{"kind": "trees", "leaves": 8}` and `"logistic"`.
    rounds : int or str
        A count, or a formula in n and d.
    weights : array, optional
        A non-negative weight for each point.
    seed : int
        Breaks ties between features, and draws the subsamples of `gradient_boosting`.

    Returns
    -------
    Ensemble
        The whole path.

    Raises
    ------
    InputError
        If an argument is invalid. The message names the cause.

    Examples
    --------
    >>> fit = simcli.boost(range(6), [1, 1, -1, -1, 1, 1], rounds=10)
    >>> fit.predict([0.5, 2.5, 4.5]).tolist()
    [1, -1, 1]
    """
    arguments = {"hypotheses": hypotheses, "booster": booster, "rounds": rounds}
    settings = validate_settings(FitSettings, arguments)
    columns, signed_weights, classes = validate_sample(X, z, weights)
    d, n = columns.shape
    space = settings.hypotheses.resolve_parameters(n, d)
    rounds = evaluate_count(settings.rounds, {"n": n, "d": d})
    check_range("rounds", rounds, 1, MAX_PATH_SPLITS // space.get_split_count(d))
    resolved_booster = settings.booster
    if resolved_booster.needs_point_count():
        # This count changes neither with repeated points nor with the scale of the weights.
        point_count = count_distinct_points(columns, signed_weights > 0)
        resolved_booster = resolved_booster.resolve_parameters(point_count)
    segments = _fit_segments(columns, signed_weights, space, resolved_booster, rounds, seed)
    ensemble = Ensemble.concatenate_segments(list(segments))
    return replace(ensemble, classes=classes, feature_names=get_feature_names(X))


def iter_segments(
    X: ArrayLike,
    z: ArrayLike,
    space: Space,
    booster: Booster,
    rounds: int,
    weights: Any = None,
    rng: np.random.Generator | int = 0,
) -> Iterator[Ensemble]:
    """Yield the path of `boost` in segments of a fraction of a second, for a resolved `space`."""
    return _fit_segments(*validate_sample(X, z, weights)[:2], space, booster, rounds, rng)


def _fit_segments(
    columns: Floats, weights: Floats, space: Space, booster: Booster, rounds: int, seed: Any
) -> Iterator[Ensemble]:
    """Yield the segments of the path on `columns` (d, n) with signed, non-zero `weights` (n,)."""
    d, n = columns.shape
    directions = space.get_directions(d)
    split_count = space.get_split_count(d)
    space.check_booster(booster)
    weights = booster.apply_class_weight(weights)
    random_state = create_random_state(seed)
    if directions is not None:  # no small set of directions is symmetric in the features
        directions = directions.take(draw_permutation(d, random_state), axis=1)
    is_pooled = d == 1 and booster.can_pool()
    booster = booster.resolve_parameters(n)
    if is_pooled:
        columns, weights, cuts = pool_points(columns[0], weights)
    elif should_order_by_tiles(n, d, split_count):
        columns, weights = order_by_tiles(columns, weights)
    columns = project_columns(columns, directions)
    learner = space.create_learner(columns, booster, random_state)
    run_rounds = booster.create_loop(create_booster_state(columns, split_count), weights, seed)
    round_seconds = space.estimate_round_seconds(n, d, booster)
    max_length = max(1, int(min(SEGMENT_SECONDS / round_seconds, SEGMENT_SPLITS / split_count)))

    segment: Ensemble | None = None
    for start in range(0, rounds, max_length):
        length = min(max_length, rounds - start)
        if segment and segment.ended_round:
            segment = segment.create_padding(length)
            yield segment
            continue
        errors, log_costs = np.zeros((2, length))
        trees = create_constant_trees(length, split_count)
        end = run_rounds(learner, SegmentBuffers(errors, log_costs, trees))
        if is_pooled:  # a cut at k + ½ follows position k
            trees.cuts[:] = cuts[np.clip(trees.cuts + 1, 0, len(cuts) - 1).astype(int)]
        segment = Ensemble(errors, log_costs, trees, d, directions, round_offset=start)
        if end < length:
            cause: Any = "no error" if trees.values[end].any() else "no edge"
            segment = replace(segment[: end + 1], ended_round=start + end + 1, ended_by=cause)
            padding = segment.create_padding(length - end - 1)
            segment = Ensemble.concatenate_segments([segment, padding])
        yield segment
