import numpy as np
import pytest

from simcli.distribution import Distribution


def test_label_noise_affects_both_samples_and_true_values():
    noisy = Distribution(dimension=1, probability="x1>0.3", label_noise=0.2)
    X, z = noisy.sample(50_000, 0)
    assert np.mean((X[:, 0] > 0.3) != (z > 0)) == pytest.approx(0.2, abs=0.006)
    np.testing.assert_allclose(noisy.log_odds([0.1, 0.9]), [-np.log(4), np.log(4)])
    assert noisy.bayes_error()[0] == pytest.approx(0.2, abs=1e-12)
    assert noisy.conditions()["Ib"].verdict == "fails"
    assert noisy.is_square_integrable()
    ramp = Distribution(dimension=1, probability="x1", label_noise=0.2)
    assert ramp.conditions()["Ib"].verdict == "holds"
