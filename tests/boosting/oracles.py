"""Reference implementations of the kernels, and generators of test samples."""

import itertools

import numpy as np
from hypothesis import strategies as st


def compute_predictions(fit, X):
    """The ±1 hypothesis f_t(X) of every round t."""
    return np.copysign(1, compute_increments(fit, X))


def compute_increments(fit, X):
    """F_t(X) − F_{t−1}(X) for every round t, by following each tree's splits."""
    X = np.asarray(X, float).reshape(len(X), -1)
    features = X.T
    if fit.directions is not None:
        features = np.array(
            [sum(w * x for w, x in zip(v, X.T, strict=True)) for v in fit.directions]
        )
    parents, split_features, cuts, values = fit.trees
    leaf = np.zeros((len(fit), len(X)), int)
    for split in range(cuts.shape[1]):
        goes_right = (leaf == parents[:, [split]]) & (
            features[split_features[:, split]] > cuts[:, [split]]
        )
        leaf[goes_right] = split + 1
    return np.take_along_axis(values, leaf, axis=1)


def compute_staged_scores(fit, X):
    """F_t(X) for t = 0…T."""
    return np.vstack([np.zeros(len(X)), np.cumsum(compute_increments(fit, X), axis=0)])


def compute_implied_weights(F, z, booster="adaboost", weights=1.0):
    """The negative gradient at each row of F, signed, with absolute values that sum to 1."""
    if booster == "squared":
        signed_weights = weights * (z - F)
    else:
        log_weights = -np.logaddexp(0, 2 * z * F) if booster == "logistic" else -z * F
        log_weights = log_weights + np.log(weights)
        signed_weights = z * np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return signed_weights / np.maximum(np.abs(signed_weights).sum(axis=-1, keepdims=True), 1e-300)


def compute_min_stump_error(X, signed_weights):
    """The minimum weighted error of a stump or a constant, by a scan of every cut."""
    best = abs(signed_weights.sum())
    for x in X.T:
        order = np.argsort(x)
        below = np.cumsum(signed_weights[order])[:-1][np.diff(x[order]) > 0]
        best = np.abs(2 * below - signed_weights.sum()).max(initial=best)
    return (1 - best) / 2


def compute_min_tree_error(X, signed_weights, leaves):
    """The minimum weighted error of a tree with at most `leaves` leaves, by exhaustive search."""
    best = min(signed_weights[signed_weights > 0].sum(), -signed_weights[signed_weights < 0].sum())
    for x, left in itertools.product(X.T, range(1, leaves)):
        for cut in np.unique(x)[:-1]:
            low = x <= cut
            high = x > cut
            best = min(
                best,
                compute_min_tree_error(X[low], signed_weights[low], left)
                + compute_min_tree_error(X[high], signed_weights[high], leaves - left),
            )
    return best


def compute_min_rectangle_error(X, signed_weights):
    corners = itertools.product(*(np.unique(x) for x in X.T))
    inside = np.array(
        [signed_weights[(corner >= X).all(axis=1)].sum() for corner in np.array([*corners])]
    )
    return (1 - np.abs(2 * inside - signed_weights.sum()).max()) / 2


@st.composite
def draw_small_sample(draw, dimensions=(1, 2, 3), max_size=14):
    """Weighted samples with many ties and repeated values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.integers(1, max_size))
    d = draw(st.sampled_from(dimensions))
    X = rng.integers(0, draw(st.sampled_from([2, 4, 8, 1000])), (n, d)) / 7 - 0.3
    weights = rng.integers(1, 3, n) * 1.0 if draw(st.booleans()) else rng.exponential(size=n)
    return X, rng.choice([-1, 1], n), weights


def create_noisy_sample(n, d, seed=0, strength=2.0):
    """Features that float32 represents exactly, with labels that depend on up to two of them."""
    rng = np.random.default_rng(seed)
    X = rng.integers(1, 2**20, (n, d)) / 2**20
    log_odds = strength * np.sin(4 * np.pi * X[:, 0] + 3 * X[:, -1] * (d > 1))
    return X, np.where(rng.logistic(size=n) < log_odds, 1, -1)
