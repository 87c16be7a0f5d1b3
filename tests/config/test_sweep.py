import pytest

from tests.config.helpers import BASE_YAML, assert_rejected, read_yaml

MANY_VALUES = list(range(1, 101))
INVALID_CONFIGS = [
    ("sweep:\n  noise.scal: [1]", "line 4: noise.scal: unknown key; did you mean scale?"),
    ("sweep:\n  nose.scale: [1]", "line 4: nose: unknown key; did you mean noise?"),
    ("sweep:\n  noise.scale:\n  - 1\n  - -1", "line 6: noise.scale: expected a value > 0"),
    ("sweep:\n  case:\n    a: {}\n    b: {sample_sizes: [13]}", "line 6: sample_sizes: 13 is unl"),
    ("sweep: {seed: [1, 2, 1]}", "sweep.seed: duplicate value 1"),
    ("sweep: {seed: []}", "expected a dotted key with a list of values"),
    ("sweep: {noise: {scale: [1, 2]}}", "expected a dotted key with a list of values"),
    ("sweep: [seed]", "line 3: sweep: expected a mapping"),
    ("sweep: {name: [a, b]}", "cannot be swept"),
    ("sweep: {case: [a, b]}", "expected a mapping from names to overrides"),
    ("sweep: {seed: [1, 2], case: {a: {seed: 3}}}", "a key that is also swept"),
    (
        f"sweep: {{seed: {MANY_VALUES}, rounds: {MANY_VALUES}, noise.scale: {MANY_VALUES}}}",
        "limit of 10,000",
    ),
    (f"sweep: {{seed: {MANY_VALUES}, sample_sizes: [{list(range(20, 200))}]}}", "limit of 10,000"),
]


@pytest.mark.parametrize(("text", "message"), INVALID_CONFIGS, ids=lambda text: text[:30])
def test_an_invalid_sweep_is_reported_with_its_location_and_cause(text, message):
    assert_rejected(text, message)


def list_noise_settings(study):
    return [tuple(entry.settings.noise.model_dump().values()) for entry in study.entries]


def test_a_sweep_crosses_its_keys_and_cases_with_the_sizes():
    study = read_yaml(
        "kind: toy\nsample_sizes: [2, 3]\n"
        "sweep:\n  seed: [7, 1e3]\n  case:\n    plain:\n    007: {noise.scale: 2}\n"
    )
    assert [tuple(entry.labels.values()) for entry in study.entries[2:5]] == [
        (2, 7, "007", 2),
        (3, 7, "007", 3),
        (4, 1000, "plain", 2),
    ]
    assert [scale for _, scale in list_noise_settings(study)] == [1, 1, 2, 2] * 2
    assert [entry.combination for entry in study.entries] == [0, 0, 1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("noise_line", ["", "noise: Normal", "noise: {kind: normal, scale: 5}"])
def test_a_key_can_be_set_inside_a_shorthand_or_default_kind(noise_line):
    assert list_noise_settings(read_yaml(BASE_YAML + noise_line, "noise.scale=3")) == [
        ("normal", 3)
    ]
    assert list_noise_settings(
        read_yaml(f"{BASE_YAML}{noise_line}\nsweep: {{noise.scale: [3]}}")
    ) == [("normal", 3)]


def test_an_inner_key_is_swept_within_an_outer_one_in_either_order():
    study = read_yaml(BASE_YAML + "sweep: {noise.degrees: [3, 4], noise: [student]}")
    assert list_noise_settings(study) == [("student", 3), ("student", 4)]


def test_swept_choices_are_labelled_with_their_kind_and_keys():
    study = read_yaml(BASE_YAML + "sweep: {noise: [normal, {kind: student, degrees: 3}]}")
    assert [entry.swept["noise"] for entry in study.entries] == ["normal", "student(degrees=3)"]


def test_only_the_study_types_summary_keys_get_a_prefixed_column():
    study = read_yaml(BASE_YAML + "sweep: {replicates: [2], rounds: [3]}")
    assert study.entries[0].swept == {"sweep.replicates": 2, "rounds": 3}
