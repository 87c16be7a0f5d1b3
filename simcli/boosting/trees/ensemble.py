"""A fitted path, whose F_t is the sum of its first t trees, or a segment of one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simcli.arrays import Floats, Ints, allocate_aligned_zeros
from simcli.boosting.trees import traversal
from simcli.boosting.trees.projection import project_columns
from simcli.boosting.trees.staged import iter_stages
from simcli.boosting.trees.tree import BLOCK_SIZE, Trees, add_trees, renumber_features
from simcli.boosting.validation import FeatureNames, convert_to_columns
from simcli.errors import InputError

PROJECTED_BLOCKS = 64  # at a time, over all directions, so that they stay in the L2 cache


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """The rounds of a path, as `boost` returns them. `len` counts them, and a slice selects some.

    After a path has ended, its last hypothesis repeats with α = 0.

    Attributes
    ----------
    alphas : array
        α for each round; for real-valued leaves, the largest absolute leaf value.
    weighted_errors : array
        ε for each round: the fraction of its weights that the hypothesis's sign misclassifies.
    log_costs : array
        For each round, the logarithm of the sample's exponential cost, mean(exp(−zF)).
    ended_round, ended_by : int and str, or None
        If the path has ended by the last of these rounds: in which of its rounds, counted from 1,
        and whether by a hypothesis with "no error" or because there was "no edge".
    classes : array
        The labels that F < 0 and F ≥ 0 predict.

    Examples
    --------
    >>> fit = simcli.boost([0, 1, 2], [1, -1, 1], rounds=3)
    >>> fit[:2].weighted_errors.round(3).tolist()
    [0.333, 0.25]
    """

    weighted_errors: Floats
    log_costs: Floats
    trees: Trees
    dimension: int
    directions: Floats | None = None  # the trees' features are X's projections on these, if any
    round_offset: int = 0  # the number of the path's rounds that precede these
    ended_round: int | None = None
    ended_by: Literal["no error", "no edge"] | None = None
    classes: NDArray[Any] = field(default_factory=lambda: np.array([-1, 1]))
    feature_names: FeatureNames | None = None

    @staticmethod
    def from_trees(trees: Trees, dimension: int) -> Ensemble:
        """Wrap trees of any size as a path with one round per tree. Its errors and costs are NaN.

        Parameters
        ----------
        trees : Trees
            Arrays with a row per tree and at least one split, as described in `trees.tree`.
        dimension : int
            The number of features.

        Examples
        --------
        >>> stump = Trees(parents=[[0]], features=[[0]], cuts=[[0.5]], values=[[-0.25, 2.0]])
        >>> Ensemble.from_trees(stump, dimension=1).decision_function([0.5, 0.6]).tolist()
        [-0.25, 2.0]
        """
        typed_arrays = zip(trees, (np.int32, np.int32, float, float), strict=True)
        trees = Trees._make(np.array(array, dtype, order="C") for array, dtype in typed_arrays)
        nans = np.full(len(trees.cuts), np.nan)
        return Ensemble(nans, nans, trees, dimension)

    def __len__(self) -> int:
        return len(self.log_costs)

    @override
    def __repr__(self) -> str:
        return f"Ensemble(rounds={len(self)}, dimension={self.dimension})"

    def __getitem__(self, rounds: slice) -> Ensemble:
        if not isinstance(rounds, slice) or rounds.step not in (None, 1):
            raise InputError(f"a fit's index must be a slice of consecutive rounds, got {rounds}")
        start, stop, _ = rounds.indices(len(self))
        arrays = (array[rounds] for array in self._get_arrays())
        segment = self._replace_arrays(arrays, self.round_offset + start)
        if self.ended_round and self.ended_round > self.round_offset + stop:
            return replace(segment, ended_round=None, ended_by=None)
        return segment

    @staticmethod
    def concatenate_segments(segments: Sequence[Ensemble]) -> Ensemble:
        """Join consecutive segments of one path, whose trees have the same number of splits.

        >>> fit = simcli.boost([0, 1, 2], [1, -1, 1], rounds=5)
        >>> Ensemble.concatenate_segments([fit[:2], fit[2:]])
        Ensemble(rounds=5, dimension=1)
        """
        arrays = zip(*(segment._get_arrays() for segment in segments), strict=True)
        return segments[-1]._replace_arrays(map(np.concatenate, arrays), segments[0].round_offset)

    def create_padding(self, round_count: int) -> Ensemble:
        """Return the next `round_count` rounds, which repeat the last hypothesis with α = 0."""
        arrays = [np.repeat(array[-1:], round_count, axis=0) for array in self._get_arrays()]
        arrays[-1] *= 0  # the leaf values: ±0 keeps the sign
        return self._replace_arrays(arrays, self.round_offset + len(self))

    def _get_arrays(self) -> list[NDArray[Any]]:
        return [self.weighted_errors, self.log_costs, *self.trees]

    def _replace_arrays(self, arrays: Iterable[NDArray[Any]], round_offset: int) -> Ensemble:
        errors, costs, *trees = arrays
        fields: Any = {"weighted_errors": errors, "log_costs": costs, "trees": Trees._make(trees)}
        return replace(self, **fields, round_offset=round_offset)

    @property
    def alphas(self) -> Floats:
        return np.asarray(np.abs(self.trees.values).max(axis=1))

    def get_cuts(self, axis: int) -> Floats:
        """Return the sorted distinct cuts on the feature with the zero-based index `axis`."""
        _, features, cuts, _ = self.trees
        return np.unique(cuts[(features == axis) & (cuts < np.inf)])

    def validate_columns(self, X: ArrayLike) -> Floats:
        """Check X against the fit's features, and return it with shape (d, n)."""
        columns = convert_to_columns(X, self.feature_names)
        if len(columns) != self.dimension:
            raise InputError(f"X must have the fit's {self.dimension} columns, got {len(columns)}")
        return columns

    def accumulate_scores(self, F: Floats, columns: Floats, masses: Ints) -> Ints:
        """Add these rounds in place to F (n,), at the points `columns` (d, n).

        Return, for each round, the sum of the int64 `masses` of the points with F ≥ 0 after it.
        """
        totals = np.zeros(len(self), masses.dtype)
        scratch = (
            allocate_aligned_zeros((BLOCK_SIZE,), float),
            np.empty(self.trees.values.shape[1], int),
        )
        if self._uses_traversal:
            traversal.add_large_trees(self.trees, columns, F, masses, totals)
        elif self.directions is None:
            add_trees(self.trees, columns, F, masses, totals, *scratch)
        else:
            features, trees = renumber_features(self.trees)
            directions = self.directions[features]
            chunk_size = BLOCK_SIZE * (PROJECTED_BLOCKS // len(features) + 1)
            for start in range(0, len(F), chunk_size):
                chunk = slice(start, start + chunk_size)
                projected = project_columns(columns[:, chunk], directions)
                add_trees(trees, projected, F[chunk], masses[chunk], totals, *scratch)
        return totals

    def iter_staged_scores(self, columns: Floats, F: Floats, rounds: Ints) -> Iterator[Floats]:
        """Add all rounds in place to F, and yield it after the zero-based, increasing `rounds`.

        Each array has shape (some of `rounds`, n), and may overwrite the previous one.
        """
        if self._uses_traversal:
            return traversal.iter_large_stages(self.trees, columns, F, rounds)
        return iter_stages(self.trees, self.directions, columns, F, rounds)

    @property
    def _uses_traversal(self) -> bool:
        is_large = self.trees.cuts.shape[1] >= traversal.MIN_TRAVERSAL_SPLITS
        return is_large and self.directions is None

    def decision_function(self, X: ArrayLike, rounds: int | None = None) -> Floats:
        """Return F(X) after the first `rounds` rounds.

        Parameters
        ----------
        X : array or DataFrame
            A row per point. If the fit was to a DataFrame too, columns are matched by name.
        rounds : int, optional
            From 0 to `len(self)`, which is the default.

        Returns
        -------
        array
            A number for each row of X.

        Examples
        --------
        >>> fit = simcli.boost([0, 1, 2], [1, -1, 1], rounds=3)
        >>> fit.decision_function([0, 1, 2]).round(2).tolist()
        [0.6, -0.09, 1.01]
        """
        rounds = len(self) if rounds is None else rounds
        is_number = isinstance(rounds, Real) and not isinstance(rounds, bool)
        if not (is_number and 0 <= rounds <= len(self) and rounds == int(rounds)):
            raise InputError(f"rounds must be an integer from 0 to {len(self)}, got {rounds!r}")
        columns = self.validate_columns(X)
        F = np.zeros(columns.shape[1])
        self[: int(rounds)].accumulate_scores(F, columns, np.zeros(len(F), np.int64))
        return F

    def predict(self, X: ArrayLike, rounds: int | None = None) -> NDArray[Any]:
        """Return the label that sgn F(X) stands for, with sgn 0 = +1.

        Parameters
        ----------
        X, rounds
            As for `decision_function`.

        Returns
        -------
        array
            One of `classes` for each row of X.

        Examples
        --------
        >>> simcli.boost([0, 1, 2], ["no", "yes", "yes"]).predict([0.2, 5]).tolist()
        ['no', 'yes']
        """
        return self.classes.take(self.decision_function(X, rounds) >= 0)

    def table(self) -> dict[str, NDArray[Any]]:
        """Tabulate the splits: the points of `leaf` with `feature` > `cut` move to `new_leaf`.

        Returns
        -------
        dict of arrays
            Columns with a row per split, for `pandas.DataFrame`. Features count from 1. A constant
            hypothesis has one row, with an infinite cut. A point adds to F the value that its last
            split gave it.

        Examples
        --------
        >>> simcli.boost([0, 1, 2], [1, -1, -1], rounds=1).table()["cut"].tolist()
        [0.5]
        """
        parents, features, cuts, values = self.trees
        t, split = np.nonzero((cuts < np.inf) | (np.arange(cuts.shape[1]) == 0))
        signs = np.copysign(1, values).astype(np.int8)
        split_features = features[t, split]
        table = {
            "round": t + 1,
            "alpha": self.alphas[t],
            "weighted_error": self.weighted_errors[t],
            "leaf": parents[t, split],
            "feature": split_features + 1,
            "cut": cuts[t, split],
            "new_leaf": split + 1,
            "leaf_sign": signs[t, parents[t, split]],
            "new_leaf_sign": signs[t, split + 1],
            "leaf_value": values[t, parents[t, split]],
            "new_leaf_value": values[t, split + 1],
        }
        names = self.feature_names
        if self.directions is not None:
            suffixes = [f"_{name}" for name in names] if names else range(1, self.dimension + 1)
            coefficients = self.directions[split_features].T
            table |= {f"w{j}": w for j, w in zip(suffixes, coefficients, strict=True)}
        elif names:
            table["feature_name"] = np.fromiter(names, object)[split_features]
        return table
