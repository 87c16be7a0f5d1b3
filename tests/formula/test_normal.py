import numpy as np
from scipy import special

from simcli.formula.normal import ndtri


def test_the_quantile_matches_scipy_including_tails_and_invalid_probabilities():
    tail_p = np.logspace(-320, -1, 3000)
    edge_cases = [0, 1, 0.5, 0.075, 0.925, -0.1, 1.1, np.nan, np.inf, -np.inf]
    p = np.concatenate([np.random.default_rng(0).random(5000), tail_p, 1 - tail_p, edge_cases])
    np.testing.assert_allclose(ndtri(p), special.ndtri(p), rtol=3e-15)


def test_the_quantile_keeps_the_shape_of_any_array():
    matrix = np.random.default_rng(0).random((7, 5))
    for p in (matrix.T, matrix[::2, 1:3], matrix[:0], np.array(0.3)):
        np.testing.assert_allclose(ndtri(p), special.ndtri(p), rtol=3e-15, strict=True)
