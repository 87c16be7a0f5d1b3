import pickle

import numpy as np
import pytest

from simcli.distribution import Distribution, DistributionSettings


# Φ(−2), a one-dimensional integral, a noncentral χ², and by construction.
@pytest.mark.parametrize(
    ("name", "clean_error"),
    [
        ("twonorm", 0.022750131948),
        ("threenorm", 0.1046331556),
        ("ringnorm", 0.014965409066),
        ("nested_spheres", 0),
    ],
)
@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_preset_has_its_known_bayes_error(name, clean_error, noise):
    problem = Distribution(name, label_noise=noise)
    expected = noise + (1 - 2 * noise) * clean_error
    value, tolerance = problem.bayes_error()
    assert abs(value - expected) <= tolerance <= 2e-5
    X, z = problem.sample(40_000, 0)
    assert np.mean(z * problem.mean(X) < 0) == pytest.approx(expected, abs=0.006)
    assert z.mean() == pytest.approx(0, abs=0.02)
    assert "does not apply as stated" in problem.conditions()["Ia"].reason


def test_a_preset_expands_to_settings_that_survive_a_dump_and_a_pickle():
    preset = DistributionSettings.model_validate(
        {"kind": "Ringnorm", "classes": {"positive": {"sd": 3}}}
    )
    dump = preset.model_dump(mode="json")
    assert dump["classes"]["negative"][0]["mean"] == "1/sqrt(d)"
    assert DistributionSettings.model_validate(dump) == preset
    distribution = Distribution.from_settings(preset)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(distribution)).nodes(8)[0], distribution.nodes(8)[0]
    )
    assert DistributionSettings.model_validate("twonorm").dimension == 20
