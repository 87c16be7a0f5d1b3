"""An adapter that gives a user's function of X the interface of a staged classifier."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from simcli.arrays import Floats
from simcli.classifiers.predictions import is_unsigned
from simcli.errors import InputError

REMEDY = (
    "pass a function that yields signed scores, with F ≥ 0 for +1: model.staged_decision_function, "
    "or `lambda X: [p(X) - 0.5]` for probabilities or 0/1 predictions p"
)


class StagedFunction:
    """Wraps a `function` that takes X and yields F(X) at each stage."""

    def __init__(self, function: Any) -> None:
        if not callable(function):
            raise InputError(f"fit must be a fit or a function, got {type(function)}; {REMEDY}")
        self._function = function
        # Of each stage so far: the minimum, the maximum, and a non-integer score if there is one.
        self._score_summary: list[float] = []

    def staged_decision_function(self, X: Floats) -> Iterator[Floats]:
        stages = self._function(X)
        if not isinstance(stages, Iterable):
            raise InputError(f"the function must return an iterable, got {type(stages)}; {REMEDY}")
        for stage in map(np.asarray, stages):
            if stage.dtype.kind not in "iuf" or stage.size != len(X) or np.isnan(stage).any():
                raise InputError(
                    f"each stage must give a number other than NaN for each of the {len(X):,} "
                    f"points, got {stage.dtype} of shape {stage.shape}; {REMEDY}"
                )
            F = stage.ravel()
            self._score_summary += [F.min(), F.max(), F[(np.rint(F) != F).argmax()]]
            yield F

    def check_signed_scores(self) -> None:
        """Raise `InputError` if the scores at all points so far are unsigned."""
        scores = np.array(self._score_summary)
        if is_unsigned(scores):
            raise InputError(
                f"the stages range from {scores.min():.3g} to {scores.max():.3g}, like labels or "
                f"probabilities; {REMEDY}"
            )
