import pickle
from pathlib import Path

import numpy as np
import pytest

from simcli import InputError
from simcli.api import read_study
from simcli.validation_messages import ConfigError
from tests.config.helpers import BASE_YAML, assert_rejected, read_yaml

INVALID_CONFIGS = [
    ("replicate: 5", "line 3: replicate: unknown key; did you mean replicates?"),
    ("Sweep: {}", "line 3: Sweep: unknown key; did you mean sweep?"),
    ("sede:", "line 3: sede: unknown key; did you mean seed?"),
    ("replicates: yes", "line 3: replicates: expected an integer"),
    ("replicates: 2.5", "line 3: replicates: expected an integer, got 2.5"),
    ("replicates: 1e12", "line 3: replicates: expected a value <= 1000000"),
    ("replicates: {min: 9, max: 3, relative_se: 0.1}", "got min = 9 and max = 3"),
    ("replicates: {min: 9}", "line 3: replicates.relative_se: this key is required"),
    ("noise:\n  kind: student\n  degree: 3", "line 5: noise.degree: unknown key; did you mean deg"),
    ("noise: {kind: normal, degrees: 3}", "unknown key; expected one of kind, scale"),
    ("noise: studnet", "line 3: noise: unknown kind 'studnet'; did you mean student?"),
    ("noise: student", "line 3: noise.degrees: this key is required"),
    ("noise: {scale: 2}", "line 3: noise: needs a `kind`"),
    ("shift: absent.txt", "line 3: shift: cannot read absent.txt: No such file"),
    ("#" * 300_000, "over the limit of 250,000 bytes"),
    ("name: [a]", "line 3: name: expected one line of text"),
]


@pytest.mark.parametrize(("text", "message"), INVALID_CONFIGS, ids=lambda text: text[:30])
def test_an_invalid_setting_is_reported_with_its_location_and_cause(text, message):
    assert_rejected(text, message)


def test_a_count_is_rounded_up():
    assert read_yaml(BASE_YAML, "rounds=150.5").entries[0].settings.rounds == 151


@pytest.mark.parametrize("name", ["2024", "007", "1.10", "yes", "1e5", "2024-01-02", "Étude 1"])
def test_a_name_is_read_verbatim(name):
    assert (
        read_yaml(f"{BASE_YAML}name: {name}").name
        == read_yaml(BASE_YAML, f"name={name}").name
        == name
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "expected lines of `key: value`"),
        (b"name: caf\xe9\n", "save it as UTF-8"),
        (b"kind: bosting", "did you mean boosting"),
        (b"kind: toy", "sample_sizes: this key is required"),
    ],
)
def test_a_file_that_is_not_a_config_is_rejected(content, message):
    with pytest.raises(InputError, match=message):
        read_yaml(content)


def test_a_mapping_may_hold_numpy_values_and_is_left_unchanged():
    config = {"kind": "toy", "sample_sizes": np.array([1e2, 1e3]), "noise": {"kind": "normal"}}
    study = read_study(config, {"noise.scale": np.float32(2), "sweep.seed": range(2)})
    assert [entry.cell.n for entry in study.entries] == [100, 1000] * 2
    assert config["noise"] == {"kind": "normal"}
    with pytest.raises(InputError, match=r"rounds: .*got a function"):
        read_study(config, {"rounds": lambda n: n})


def test_an_input_file_is_resolved_relative_to_the_config():
    Path("configs").mkdir()
    Path("configs/shift.txt").write_text("3")
    Path("configs/c.yaml").write_text(BASE_YAML + "shift: shift.txt")
    assert read_study("configs/c.yaml").entries[0].cell.shift == 3


@pytest.mark.parametrize(("passthrough_keys", "expected"), [((), "1"), (("noise",), "1.0")])
def test_the_study_type_decides_where_one_stays_a_float(passthrough_keys, expected, monkeypatch):
    monkeypatch.setattr("tests.runner.toy.ToySettings.passthrough_keys", passthrough_keys)
    study = read_yaml(BASE_YAML + "sweep: {noise.scale: [1.0, 2.0]}", "sweep.seed=[1.0]")
    assert repr(study.resolved["sweep"]) == f"{{'noise.scale': [{expected}, 2], 'seed': [1]}}"


def test_an_error_keeps_its_attributes_when_pickled():
    with pytest.raises(ConfigError) as raised:
        read_yaml(BASE_YAML + "noise: {kind: student, degrees: [3]}")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.location == "c.yaml, line 3"
    assert error.key_path == ("noise", "degrees")
    assert error.cause == "int_type"
    assert str(error) == f"c.yaml, line 3: noise.degrees: {raised.value.message}"
