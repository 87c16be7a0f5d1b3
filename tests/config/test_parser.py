import pytest

from tests.config.helpers import BASE_YAML, assert_rejected, read_yaml

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)
INVALID_CONFIGS = [
    ("seed: 1\nseed: 2", "line 4: seed: duplicate key, first defined at c.yaml, line 3"),
    ("replicates: 1,000", "line 3: replicates: got 1,000; write numbers with no thousands"),
    ("replicates: {relative_se: 0.1, max: 5,000}", "thousands separator"),
    ("replicates: {relative_se: 0.1, max: 5,500}", "thousands separator"),
    ("noise: {kind: normal, scale: 1,5}", "decimal point"),
    ("noise: {kind:normal}", "with the space"),
    ("sweep: {rounds: [1,000, 10,000]}", "line 3: sweep.rounds: YAML reads 1,000 as two numbers"),
    ("sweep: {rounds: [1,500, 2,750]}", "thousands separator"),
    ("sweep: {rounds: [max(1000, n), 10*n]}", "line 3: sweep.rounds: YAML ends 'max(1000' at"),
    ("sweep: {case: {a: {rounds: max(9, n)}}}", "quote a formula"),
    ("sweep: {rounds: [x[:2]]}", "quote a formula"),
    (ALIAS_BOMB, "exceeds the limit of 100,000 values"),
    ("a: &a [*a]", "exceeds the limit"),
    ("a: " + "[" * 10_000, "exceeds the limit"),
    ("seed: !!python/object/apply:os.getpid []", "tags are not allowed"),
    ("noise:\n\tkind: normal", "line 4: YAML allows no tab"),
    ("seed:\xa01\nrounds: 2", "replace the no-break spaces"),
    ("seed 1\nrounds: 2", "line 3: not valid YAML"),
]


@pytest.mark.parametrize(("text", "message"), INVALID_CONFIGS, ids=lambda text: text[:30])
def test_invalid_yaml_is_reported_with_its_location_and_cause(text, message):
    assert_rejected(text, message)


@pytest.mark.parametrize("notation", ["1e5", "1.0e5", "1E+5", "100_000", "'1e5'", "0100000"])
def test_all_common_integer_notations_are_accepted(notation):
    assert read_yaml(f"{BASE_YAML}replicates: {notation}").entries[0].settings.replicates == 100_000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encoding_and_line_endings_do_not_change_the_config(encoding, line_end):
    text = f"---\n{BASE_YAML}name: café  # accents\nseed:\n"
    assert (
        read_yaml(text.replace("\n", line_end).encode(encoding)).resolved
        == read_yaml(text).resolved
    )


def test_lists_without_spaces_and_merged_mappings_are_accepted():
    study = read_yaml(
        "kind: toy\nsample_sizes: [100,200,300]\n"
        "sweep: {case: {a: &a {seed: 1, rounds: 2}, b: {<<: *a, seed: 2}}}"
    )
    assert [entry.cell.n for entry in study.entries] == [100, 200, 300] * 2
    assert (study.entries[-1].settings.seed, study.entries[-1].settings.rounds) == (2, 2)
