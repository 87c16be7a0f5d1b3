import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import qmc

from simcli.distribution.numerics.sobol import SobolSequence, generate_sobol_columns


class ZeroGenerator:
    def integers(self, high, size):
        return np.zeros(size, dtype=np.int64)


def test_unscrambled_points_equal_scipys_shifted_off_the_faces():
    actual = generate_sobol_columns(20, 1024, ZeroGenerator()).T
    expected = qmc.Sobol(20, scramble=False).random(1024)
    np.testing.assert_array_equal(np.unique(actual, axis=0), np.unique(expected, axis=0) + 2**-52)


@given(st.integers(0, 2**32), st.integers(0, 8))
def test_a_scramble_keeps_one_point_in_each_elementary_box(seed, bits):
    x1, x2 = generate_sobol_columns(2, 256, np.random.default_rng(seed))
    assert len(set(zip(x1 * 2**bits // 1, x2 * 2 ** (8 - bits) // 1, strict=True))) == 256


def test_blocks_of_any_length_continue_one_sequence():
    sequence = SobolSequence(5, 1024, np.random.default_rng(0))
    np.testing.assert_array_equal(
        sequence.generate_columns(100, start=384), sequence.generate_columns(1024)[:, 384:484]
    )


def test_scrambles_are_unbiased_and_have_less_variance_than_monte_carlo():
    rng = np.random.default_rng(0)
    means = [(generate_sobol_columns(3, 256, rng).prod(axis=0) * 8).mean() for _ in range(400)]
    assert abs(np.mean(means) - 1) < 4 * np.std(means) / 20
    assert np.std(means) < np.sqrt(((4 / 3) ** 3 - 1) / 256) / 4
