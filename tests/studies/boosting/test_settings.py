import math

import pytest

from simcli.api import read_study
from simcli.errors import InputError
from simcli.runner.storage.store import compute_cache_key

BASE_CONFIG = {"distribution": {"dimension": 1, "log_odds": "x1 - 0.5"}, "sample_sizes": [100]}
SADDLE = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}


def read_cells(**keys):
    return [entry.cell for entry in read_study(BASE_CONFIG | keys).entries]


@pytest.mark.parametrize(
    ("raw_value", "sizes"),
    [(100, [100]), ("1e3", [1000]), ([1e5, "100_001", "Inf"], [100_000, 100_001, math.inf])],
)
def test_sample_sizes_accept_numbers_and_strings(raw_value, sizes):
    assert [cell.experiment.n for cell in read_cells(sample_sizes=raw_value)] == sizes


def test_the_default_horizon_is_at_least_a_thousand_rounds_and_at_least_n():
    cells = read_cells(sample_sizes=[10, 5000, "inf"])
    assert [cell.experiment.method.rounds for cell in cells] == [1000, 5000, 1000]
    assert [cell.replicates for cell in cells] == [100, 100, 1]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sample_sizes": [0]}, "must be an integer >= 1"),
        ({"sample_sizes": [10.5]}, "must be an integer >= 1"),
        ({"sample_sizes": [True]}, "must be an integer >= 1"),
        ({"sample_sizes": ["-inf"]}, "must be an integer >= 1"),
        ({"sample_sizes": []}, "sample_sizes"),
        ({"sample_sizes": [100, 1e2]}, "100 is listed 2 times"),
        ({"sample_sizes": [1e12]}, "limit of 1,000,000,000 for n·d"),
        ({"sample_sizes": ["inf"], "population": {"nodes": 1e12}}, "population.nodes.*limit"),
        ({"rounds": "n**5"}, "limit.*got 10,000,000,000 .* at n = 100"),
        ({"rounds": 0}, "between 1 and"),
        ({"replicates": 10**6}, "limit of 500,000,000"),
        ({"stopping": [{"kind": "schedule", "rounds": "n**2"}]}, "past the horizon of 1,000"),
        ({"stopping": [{"kind": "cv", "folds": 101}]}, "folds must be at most n = 100, got 101"),
        ({"stopping": ["cv", "cv"]}, "listed 2 times"),
        ({"distribution": SADDLE, "hypotheses": "perceptrons", "scoring": "exact"}, "axis-aligned"),
    ],
)
def test_an_invalid_config_is_rejected_with_its_cause(keys, message):
    with pytest.raises(InputError, match=message):
        read_cells(**keys)


@pytest.mark.parametrize(
    ("keys", "is_reused"),
    [
        ({"replicates": 7}, True),
        ({"rounds": "10*n"}, True),
        ({"scoring": "exact"}, True),
        ({"population": {"rounds": 5}}, True),
        ({"seed": 1}, False),
        ({"rounds": 999}, False),
        ({"scoring": "sobol"}, False),
        ({"booster": "logistic"}, False),
        ({"hypotheses": "rectangles"}, False),
        ({"stopping": "cv"}, False),
        ({"diagnostics": True}, False),
        ({"distribution": {"dimension": 1, "log_odds": "x1 - 0.4"}}, False),
    ],
)
def test_a_cell_is_recomputed_only_when_its_numbers_could_change(keys, is_reused):
    assert (
        compute_cache_key(read_cells(**keys)[0]) == compute_cache_key(read_cells()[0])
    ) == is_reused


def test_diagnostics_depend_on_the_population_that_they_are_measured_against():
    coarse, fine = (
        read_cells(diagnostics=True, population={"nodes": nodes})[0] for nodes in (50, 99)
    )
    assert compute_cache_key(coarse) != compute_cache_key(fine)


@pytest.mark.parametrize(
    ("hypotheses", "density_verdict", "is_exact"),
    [
        ("stumps", "fails", True),
        ({"kind": "trees", "leaves": 2}, "fails", False),
        ({"kind": "trees", "leaves": 3}, "holds", False),
        ("optimal_trees", "holds", True),
        ("rectangles", "holds", True),
    ],
)
def test_check_gives_the_five_conditions_with_reasons(hypotheses, density_verdict, is_exact):
    check = read_cells(distribution=SADDLE, hypotheses=hypotheses)[0].build_check_record()
    assert check["conditions"] == dict.fromkeys(["Ia", "Ib", "IIb", "IIc"], "holds") | {
        "IIa": density_verdict
    }
    assert all(check["reasons"][name] for name in check["conditions"])
    assert check["exact_learner"] == is_exact
    assert (check["exact_alternative"] is None) == (is_exact and density_verdict == "holds")


@pytest.mark.parametrize(
    ("d", "n", "is_named"), [(4, 1000, True), (20, 1000, False), (20, "inf", False)]
)
def test_check_names_an_exact_space_only_within_its_limit(d, n, is_named):
    cell = read_cells(distribution={"dimension": d, "log_odds": "x1"}, sample_sizes=[n])[0]
    assert (cell.build_check_record()["exact_alternative"] is not None) == is_named


def test_a_slow_learner_starts_on_fewer_nodes_and_rejects_too_many():
    keys = {"distribution": {"dimension": 3, "log_odds": "x1"}, "sample_sizes": ["inf"]}
    four_leaves = {"kind": "optimal_trees", "leaves": 4}
    assert read_cells(**keys)[0].experiment.node_range.initial == 2**16
    assert read_cells(**keys, hypotheses=four_leaves)[0].experiment.node_range.initial <= 2**12
    with pytest.raises(InputError, match=r"population\.nodes.*over the limit"):
        read_cells(**keys, hypotheses=four_leaves, population={"nodes": 2**22})


WITH_PARAMETER = {
    "distribution": {"dimension": 1, "log_odds": "amp*x1", "parameters": {"amp": 2, "spare": 1}},
    "sample_sizes": 10,
}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("distribution.parameters.ampl=3", "no formula uses this parameter; did you mean amp?"),
        ("sweep.distribution.parameters.Amp=[1, 3]", "no formula uses this parameter"),
        ("sweep.case.big={distribution.parameters.b: 3}", "no formula uses this parameter"),
        ("amp=3", "did you mean distribution.parameters.amp?"),
        ("sweep.shrinkage=[1, 0.5]", "did you mean booster.shrinkage?"),
        ("log_odds=x1", "did you mean distribution.log_odds?"),
    ],
)
def test_an_unused_key_is_rejected_with_a_suggestion(override, message):
    with pytest.raises(InputError) as error_info:
        read_study(WITH_PARAMETER, override)
    assert message in str(error_info.value)


def test_a_parameter_that_is_declared_or_used_anywhere_can_be_set():
    overrides = ["distribution.parameters.spare=2", "distribution.parameters.k=3", "rounds=k*n"]
    assert read_study(WITH_PARAMETER, overrides).entries[0].cell.experiment.method.rounds == 30
