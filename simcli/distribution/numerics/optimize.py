"""Maximisation and root finding on the unit cube. Points have shape (d, n)."""

from collections.abc import Callable

import numpy as np

from simcli.arrays import Floats

START_COUNT = 16  # random searches that run in parallel
TRIAL_COUNT = 32  # steps that each search tries per iteration
MAX_ROOT_FUNCTIONS = 400  # the work of `find_successive_roots` is quadratic in their number

# Maps points (d, n) to values (n,).
type PointFunction = Callable[[Floats], Floats]


def make_probe_points(dimension: int) -> Floats:
    """Return fixed points in the closed cube: random, on the diagonal, on faces and at corners."""
    size = min(2**13 * dimension, 2**15, 2**21 // dimension)
    interior = np.random.default_rng(0).random((dimension, size))
    diagonal = np.tile(np.linspace(0, 1, size // 16 * 2 + 1), (dimension, 1))
    on_faces = np.clip(3 * interior[:, : size // 8] - 1, 0, 1)
    return np.hstack([interior, diagonal, on_faces, on_faces.round()])


def find_maximum(function: PointFunction, points: Floats) -> tuple[Floats, float]:
    """Return the maximiser (d,) and value from a shrinking random search from the best `points`."""
    rng = np.random.default_rng(0)
    dimension = len(points)
    values = function(points)
    order = np.argsort(-values, kind="stable")[:START_COUNT]
    best = points[:, order]
    values = values[order]
    searches = np.arange(len(order))
    radius = np.full(len(order), 0.1)
    for _ in range(300):
        steps = rng.uniform(-1, 1, (dimension, 1, TRIAL_COUNT))
        # Moving only a few coordinates at a time maintains progress in high dimensions.
        steps *= rng.random(steps.shape) < 4 / dimension
        trials = np.clip(best[:, :, None] + radius[:, None] * steps, 0, 1)
        trial_values = function(trials.reshape(dimension, -1)).reshape(-1, TRIAL_COUNT)
        best_trials = trial_values.argmax(axis=1)
        is_better = trial_values[searches, best_trials] > values
        best[:, is_better] = trials[:, searches, best_trials][:, is_better]
        values[is_better] = trial_values[searches, best_trials][is_better]
        radius *= np.where(is_better, 1.0 if dimension > 2 else 0.7, 0.3)
        if radius.max() < 1e-16 or values.max() == np.inf:
            break
    return best[:, values.argmax()], float(values.max())


def find_successive_roots(functions: Callable[[Floats], list[Floats]], dimension: int) -> Floats:
    """Return the points reached as Newton's method zeroes each of `functions`, except the last.

    A step moves only the coordinates that its function uses. So the roots of x1 - 0.3 and then of
    x2 - 0.6 lead to the centre of a peak there, however narrow. A root may be the boundary of a
    region, so the four searches stop just to either side, and each point comes with neighbours.
    """
    rng = np.random.default_rng(0)
    points = rng.random((dimension, 4))
    h = 2.0**-20
    # Central differences stay on the tip of a cone, such as norm(x - 0.3); one-sided ones leave it.
    backward_h = np.array([0, h, 0, h])
    targets = 1e-10 * np.array([-1, -1, 1, 1])
    basis = np.eye(dimension)[:, :, None]
    stencil = np.hstack([np.zeros((dimension, 1, 4)), basis * np.full(4, h), basis * -backward_h])

    def compute_residuals(points: Floats) -> Floats:
        """Return an array (function, stencil point, search)."""
        values = functions((points[:, None] + stencil).reshape(dimension, -1))
        return np.asarray(np.reshape(values, (len(values), -1, 4)) - targets)

    roots = []
    residuals = compute_residuals(points)
    for index in range(min(len(residuals) - 1, MAX_ROOT_FUNCTIONS)):
        for _ in range(8):
            residual, forward, backward = np.split(residuals[index], [1, dimension + 1])
            with np.errstate(all="ignore"):
                gradient = (forward - backward) / (h + backward_h)
                step = np.nan_to_num(residual * gradient / (gradient**2).sum(axis=0))
                trials = np.clip(points - step, 0, 1)
            trial_residuals = compute_residuals(trials)
            is_better = np.abs(trial_residuals[index, 0]) < 0.9 * np.abs(residual[0]) - 1e-15
            if not is_better.any():
                break
            points = np.where(is_better, trials, points)
            residuals = np.where(is_better, trial_residuals, residuals)
        roots.append(points)
    centres = np.hstack([points, *roots])[:, :, None]
    jitter = 3e-10 * rng.uniform(-1, 1, (dimension, centres.shape[1], 16))
    jitter[:, :, 0] = 0
    return np.asarray(np.clip(centres + jitter, 0, 1).reshape(dimension, -1))
