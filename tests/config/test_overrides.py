import pytest

from simcli import InputError
from simcli.validation_messages import ConfigError
from tests.config.helpers import BASE_YAML, read_yaml

SWEEP_CONFIG = BASE_YAML + "sweep: {seed: [1, 2], case: {a: {}, b: {noise.scale: 2}}}"


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("seed=5", [(5, 1), (5, 2)]),
        ("case=b", [(1, 2), (2, 2)]),
        ("noise.scale=3", [(1, 3), (1, 2), (2, 3), (2, 2)]),
        ("sweep.seed=[8]", [(8, 1), (8, 2)]),
        ("sweep.case.b.noise.scale=4", [(1, 1), (1, 4), (2, 1), (2, 4)]),
        ("sweep.case=null", [(1, 1), (2, 1)]),
        ("sweep=", [(0, 1)]),
    ],
)
def test_overrides_restrict_or_edit_a_sweep(override, expected):
    entries = read_yaml(SWEEP_CONFIG, override).entries
    assert [(entry.settings.seed, entry.settings.noise.scale) for entry in entries] == expected


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("seed", "override seed: expected KEY=VALUE"),
        ("sed=1", "override sed=1: sed: unknown key; did you mean seed?"),
        ("replicates=-1", "override replicates=-1: replicates: expected a value >= 1"),
        ("sample_sizes=[1,000]", "thousands separator"),
        ("sample_sizes=[1", "not valid YAML"),
        ("noise.scale=2", "the sweep replaces this value in every cell"),
    ],
)
def test_an_invalid_or_shadowed_override_is_rejected(override, message):
    with pytest.raises(InputError) as error:
        read_yaml(BASE_YAML + "replicates: 3\nsweep: {noise: [normal]}", override)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("sample_sizes=2,3,4", "write 'sample_sizes=[2,3,4]'"),
        ("sample_sizes=2,x", "sample_sizes[1]: expected an integer, got 'x'"),
        ("seed=1,2,3", "write 'sweep.seed=[1,2,3]'"),
        ("seed=1,5", "with a decimal point"),
        ("seed=[1, -1]", "write 'sweep.seed=[1, -1]'; seed: expected a value >= 0"),
        ("noise=normal,student", "write 'sweep.noise=[normal,student]'; noise.degrees"),
    ],
)
def test_an_override_with_several_values_gets_the_syntax_that_its_key_takes(override, expected):
    with pytest.raises(ConfigError) as error:
        read_yaml(BASE_YAML, override)
    assert error.value.location == f"override {override}"
    assert expected in error.value.format_detail()


@pytest.mark.parametrize("override", ["sample_sizes=[2, 13]", "seed=1,000", "sweep.seed=[1, 1]"])
def test_an_error_that_a_sweep_would_not_fix_gets_no_list_hint(override):
    with pytest.raises(ConfigError) as error:
        read_yaml(BASE_YAML, override)
    assert "several values" not in error.value.message
