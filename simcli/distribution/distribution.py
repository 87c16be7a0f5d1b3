"""The public `Distribution` class."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simcli import plugins
from simcli.arrays import Floats, Ints
from simcli.distribution.integration.integrator import Integrator
from simcli.distribution.integration.moments import compute_gauss_rule
from simcli.distribution.integration.qmc_points import QmcPointSet, count_candidates
from simcli.distribution.models.base import LogOddsFunction, Verdict
from simcli.distribution.settings import DistributionSettings
from simcli.distribution.validation import evaluate_checked, validate_integer, validate_points
from simcli.errors import InputError
from simcli.formula.registry import get_registered_functions
from simcli.schema import validate_settings

type LabelledSample = tuple[Floats, NDArray[np.int8]]
type WeightedPoints = tuple[Floats, Floats]
type Seed = np.random.Generator | int | None

NODE_COUNT_1D = 2**14
NODE_COUNT_ND = 2**16
NODE_SEED = 0x6E6F646573
LABEL_BLOCK_SIZE = 2**18  # so that a large sample needs no second array of its size
ON_CUBE = Verdict("holds", "the features have a density on the unit cube")
OFF_CUBE = Verdict("fails", "X does not lie in the cube, so the theorem does not apply as stated")


@functools.lru_cache(maxsize=64)
def _get_shared_integrator(settings_json: str, *functions: Callable[..., Any]) -> Integrator:
    """The registered `functions` are in the cache key, so that re-registering one is a miss."""
    return Integrator(DistributionSettings.model_validate_json(settings_json))


class Distribution:
    """The distribution of features X and a label Z = ±1, from a config's `distribution` keys.

    Equal settings share their computed integrals within a process, and a pickle includes them.

    Parameters
    ----------
    kind : str, optional
        A standard problem: "twonorm", "threenorm", "ringnorm" or "nested_spheres". Other keys
        override its settings.
    dimension : int
        The number of features.
    log_odds, probability : str or callable
        Exactly one of the two: a formula, or a function from X, of shape (n, d), to n values.
    parameters : dict, optional
        Numbers and lists that the formulas refer to by name.
    features : str or dict, optional
        The distribution of X, by default uniform on the cube.
    classes : dict, optional
        Instead of a formula and features: the normal components of `positive` and `negative`.
    prior : float, optional
        With `classes`, P(Z = +1); by default 0.5.
    label_noise : float, optional
        The probability with which each label is flipped, up to 0.5.

    Examples
    --------
    >>> ramp = Distribution(dimension=1, probability="a*x1", parameters={"a": 1})
    >>> X, z = ramp.sample(100, rng=0)
    >>> round(ramp.bayes_error()[0], 9)
    0.25
    >>> round(Distribution("twonorm", dimension=5).bayes_error()[0], 5)
    0.02275
    """

    def __init__(self, kind: str | None = None, **keys: Any) -> None:
        keys = keys if kind is None else {"kind": kind, **keys}
        self.__setstate__({"settings": validate_settings(DistributionSettings, keys)})

    @classmethod
    def from_settings(cls, settings: DistributionSettings) -> Self:
        """Construct the distribution from `settings` that are already validated."""
        distribution = cls.__new__(cls)
        distribution.__setstate__({"settings": settings})
        return distribution

    @override
    def __getstate__(self) -> dict[str, Any]:
        if not self._functions:
            return dict(vars(self.integrator))
        # Omit the integrals: in another process, a name from no plug-in may be another function.
        files = [
            entry.plugin for entry in self._functions if isinstance(entry, plugins.PluginEntry)
        ]
        return {"settings": self.settings, "plugins": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if files := state.pop("plugins", None):
            with plugins.activate_plugins(files):
                return self.__setstate__(state)
        settings: DistributionSettings = state["settings"]
        self.settings = settings
        self.dimension = settings.dimension
        self._functions = [
            get_registered_functions()[name] for name in settings.list_registered_functions()
        ]
        density = getattr(settings.features, "formula", None)
        if any(map(callable, (settings.log_odds, settings.probability, density))):
            self.integrator = Integrator(settings)
        else:
            self.integrator = _get_shared_integrator(settings.model_dump_json(), *self._functions)
        # Add the pickled results to the integrator, without replacing those that it has.
        self.integrator.expectation_cache.update(state.get("expectation_cache", {}))
        vars(self.integrator).update(state | vars(self.integrator))
        self.joint = self.integrator.joint

    def get_plugin_digests(self) -> dict[str, Any]:
        """Return the digests of the plug-in functions in the formulas, for a cell's cache key."""
        digests = {}
        for function in self._functions:
            if not isinstance(function, plugins.PluginEntry):
                raise InputError(
                    f"{function.__name__} is registered outside any plug-in, so a study cannot "
                    "detect changes to it; put it in a file, and pass that in `plugins`"
                )
            digests[function.name] = function.digest
        return {"functions": digests} if digests else {}

    @override
    def __repr__(self) -> str:
        keys = self.settings.model_dump(exclude_defaults=True)
        return f"Distribution({', '.join(f'{key}={value!r}' for key, value in keys.items())})"

    def probability(self, X: ArrayLike) -> Floats:
        """p(x) = P(Z = 1 | X = x).

        Parameters
        ----------
        X : array or DataFrame
            Of shape (n, d); or (n,) in d = 1. Columns named x1 to xd are matched by name.

        Returns
        -------
        ndarray
            A value for each row.

        Examples
        --------
        >>> Distribution(dimension=2, probability="x1*x2").probability([[0.5, 0.4]])
        array([0.2])
        """
        return self.joint.compute_probability(self._validate_points(X))

    def log_odds(self, X: ArrayLike) -> Floats:
        """log(p/(1 - p)), which is twice Jiang's F_B. Shapes are as in `probability`.

        Examples
        --------
        >>> Distribution(dimension=1, probability="x1").log_odds([0.5, 1])
        array([ 0., inf])
        """
        return self.joint.compute_log_odds(self._validate_points(X))

    def mean(self, X: ArrayLike) -> Floats:
        """μ(x) = E[Z | X = x] = 2p(x) - 1. Shapes are as in `probability`.

        Examples
        --------
        >>> Distribution(dimension=1, probability="x1").mean([0.25])
        array([-0.5])
        """
        return self.joint.compute_mean(self._validate_points(X))

    def _validate_points(self, X: ArrayLike) -> Floats:
        return validate_points(X, self.dimension, self.joint.features.is_on_cube)

    def bayes_error(self) -> tuple[float, float]:
        """The minimum error of any classifier, E min(p, 1 - p).

        Returns
        -------
        value, tolerance : float
            The true value lies within `tolerance` of `value`.

        Examples
        --------
        >>> value, tolerance = Distribution(dimension=1, probability="x1").bayes_error()
        >>> abs(value - 0.25) <= tolerance < 1e-12
        True
        """
        return self.integrator.bayes_error

    def expectation(self, g: LogOddsFunction) -> tuple[float, float]:
        """E g(log-odds of X), by the integrators of the Bayes error.

        Parameters
        ----------
        g : callable
            Maps an array of log-odds to finite values of the same shape, ideally of order 1. An
            infinite log-odds is passed as ±1e300.

        Returns
        -------
        value, tolerance : float
            As from `bayes_error`.

        Examples
        --------
        >>> ramp = Distribution(dimension=1, probability="x1")
        >>> bayes_brier_score, _ = ramp.expectation(lambda L: 1 / (2 + 2 * np.cosh(L)))
        >>> round(6 * bayes_brier_score, 9)
        1.0
        """
        cache = self.integrator.expectation_cache
        if g in cache:
            return cache[g]
        result = self.integrator.compute_expectation(functools.partial(evaluate_checked, g))
        # Only simcli's module-level functions are certain to be picklable and never to change.
        name = f"{g.__module__}.{g.__qualname__}" if inspect.isfunction(g) else ""
        if name.startswith("simcli.") and "<" not in name:
            cache[g] = result
        return result

    def extent(self) -> Floats:
        """The range of each feature that contains nearly all the mass, for figures.

        Returns
        -------
        ndarray
            A row (low, high) for each axis: (0, 1) on the cube, otherwise with 99.9% of the mass.

        Examples
        --------
        >>> Distribution("nested_spheres", dimension=1).extent().round(2)
        array([[-3.29,  3.29]])
        """
        return self.joint.features.compute_extent(self.dimension)

    def conditions(self) -> dict[str, Verdict]:
        """Jiang's conditions on the distribution.

        Returns
        -------
        dict
            For "Ia" and "Ib", a verdict ("holds", "fails" or "unknown") and its reason.

        Examples
        --------
        >>> Distribution(dimension=1, probability="x1 > 0.5").conditions()["Ib"].verdict
        'fails'
        """
        return {
            "Ia": ON_CUBE if self.joint.features.is_on_cube else OFF_CUBE,
            "Ib": self.joint.continuity,
        }

    def sample(self, n: int, rng: Seed = None) -> LabelledSample:
        """Draw independent labelled points.

        Parameters
        ----------
        n : int
            The sample size.
        rng : Generator or int, optional
            A generator or a seed.

        Returns
        -------
        X, z : ndarray
            Features, of shape (n, d), and labels ±1.

        Examples
        --------
        >>> X, z = Distribution(dimension=3, probability=1).sample(2, rng=0)
        >>> X.shape, z.tolist()
        ((2, 3), [1, 1])
        """
        generator = np.random.default_rng(rng)
        return self.draw_sample(validate_integer(n, "n", minimum=0), lambda _: generator)

    def draw_sample(
        self, n: int, get_stream: Callable[[int], np.random.Generator]
    ) -> LabelledSample:
        """As `sample`, with labels from `get_stream(0)` and coordinate j from `get_stream(j)`."""
        streams = [get_stream(index) for index in range(self.dimension + 1)]
        uniforms = streams[0].random(n)
        columns = self.joint.features.draw_columns(n, streams)
        is_positive = np.empty(n, dtype=np.int8)
        for start in range(0, n, LABEL_BLOCK_SIZE):
            block = slice(start, start + LABEL_BLOCK_SIZE)
            is_positive[block] = uniforms[block] < self.joint.compute_probability(columns[:, block])
        return columns.T, 2 * is_positive - 1

    def sobol(self, points: int, rng: Seed = None) -> WeightedPoints:
        """Scrambled Sobol points that follow the features, for integrals over X.

        Parameters
        ----------
        points : int
            The number of points, ideally a power of two.
        rng : Generator or int, optional
            A generator or a seed, for the scramble.

        Returns
        -------
        X, weights : ndarray
            Of shapes (points, d) and (points,). The weights sum to 1.

        Examples
        --------
        >>> X, weights = Distribution(dimension=2, log_odds=0).sobol(1024, rng=0)
        >>> (weights @ X).round(4)
        array([0.5, 0.5])
        """
        point_set = self.make_point_set(points, rng)
        return point_set.get_columns().T, point_set.weights

    def make_point_set(
        self, points: int, rng: Seed = None, refine_jumps: bool = False
    ) -> QmcPointSet:
        """Return the points of `sobol`, to be read by blocks or by coordinates.

        `refine_jumps` adds points near each axis-aligned jump of p. A good fit splits very near
        such a jump, and misclassifies only the strip between the two.
        """
        size = validate_integer(points, "points")
        planes = self.joint.jump_planes if refine_jumps else []
        return QmcPointSet(self.joint, self.dimension, size, np.random.default_rng(rng), planes)

    def bound_point_mass(self, points: int) -> float:
        """Return the maximum probability mass that one of `points` Sobol points can represent."""
        features = self.joint.features
        return min(max(1 / points, features.max_weight / count_candidates(features, points)), 1.0)

    def nodes(self, count: int | None = None) -> WeightedPoints:
        """Fixed weighted points that represent the population: quantiles, or one Sobol scramble.

        Parameters
        ----------
        count : int, optional
            The number of points: by default 16,384 in d = 1, and 65,536 otherwise.

        Returns
        -------
        X, weights : ndarray
            As from `sobol`.

        Examples
        --------
        >>> Distribution(dimension=1, log_odds=0).nodes(2)[0].ravel()
        array([0.25, 0.75])
        """
        if self.dimension > 1:
            return self.sobol(count or NODE_COUNT_ND, NODE_SEED)
        size = validate_integer(count or NODE_COUNT_1D, "count")
        columns, weights = self.joint.features.compute_nodes_1d(
            (np.arange(size) + 0.5) / size, lambda: self.sobol(NODE_COUNT_ND, NODE_SEED)[0]
        )
        return columns.T, weights / weights.sum()

    def build_gauss_rule(self, cuts: Floats) -> tuple[Floats, Floats, Ints]:
        """In d = 1, build a quadrature rule that stays exact across jumps at the sorted `cuts`.

        Return the log-odds at its points, their weights, and the number of cuts below each.
        """
        return compute_gauss_rule(self.joint, self.integrator.log_odds_edges, cuts)

    def is_square_integrable(self) -> bool:
        """Return whether the log-odds has a finite mean square."""
        return self.integrator.is_square_integrable

    def get_integral_tolerance(self) -> float:
        """Bound the error in a PE from `compute_integral_factors`. It is infinite for d > 2."""
        return self.integrator.antiderivative_tolerance

    def compute_integral_factors(self, axis: int, cuts: ArrayLike) -> Floats:
        """Return an array (cut, rank) for the `cuts` on `axis`.

        In d = 1, a row is E[μ(X) 1{X <= cut}]. In d = 2, the dot product of the row for a on axis 0
        and the row for b on axis 1 is E[μ(X) 1{X1 <= a, X2 <= b}].
        """
        t = self.joint.features.map_x_to_t(np.ascontiguousarray(cuts, dtype=float), axis)
        return self.integrator.antiderivatives[axis].evaluate_at(t)
