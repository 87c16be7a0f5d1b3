from typing import Literal

import pytest
from pydantic import TypeAdapter

from simcli.boosting import Booster, Hypotheses, Space


def estimate_costs(space, booster_config, d):
    """Return the nanoseconds of a round on 1,000 points and on 1,000 nodes, and a fit's bytes."""
    booster = TypeAdapter(Booster).validate_python(booster_config)
    space = space.resolve_parameters(1000, d)
    return [
        round(1e9 * space.estimate_round_seconds(1000, d, booster)),
        round(1e9 * space.estimate_population_round_seconds(1000, d, booster)),
        space.estimate_memory(1000, d),
    ]


@pytest.mark.parametrize(
    ("hypotheses", "booster", "d", "sample_time", "population_time", "byte_count"),
    [
        ("stumps", "adaboost", 1, 226, 279, 112288),
        ("stumps", "logistic", 3, 5522, 10661, 171104),
        ("perceptrons", "real_adaboost", 2, 4969, 8913, 502272),
        ({"kind": "trees", "leaves": 8}, "logitboost", 5, 18389, 27916, 318920),
        (
            {"kind": "trees", "depth": 3},
            {"kind": "gradient_boosting", "subsample": 0.5},
            1,
            11313,
            18261,
            145864,
        ),
        ("optimal_trees", "hedge", 1, 2600, 5100, 91000),
        ({"kind": "optimal_trees", "leaves": 4}, "adaboost", 2, 2027820, 2027820, 272000),
        ("rectangles", {"kind": "margin_loss", "loss": "exp(-m)"}, 2, 614049, 614049, 202006),
        ("rectangles", "squared", 4, 28100, 28100, 164000),
        ({"kind": "rectangles", "exact": True}, "adaboost", 3, 279278, 279278, 289006),
    ],
)
def test_the_estimates_have_their_recorded_values(
    hypotheses, booster, d, sample_time, population_time, byte_count
):
    """They set segment lengths and population nodes, so a change can alter stored results."""
    space = TypeAdapter(Hypotheses).validate_python(hypotheses)
    assert estimate_costs(space, booster, d) == [sample_time, population_time, byte_count]


def test_a_new_space_has_the_estimates_of_stumps():
    class NewSpace(Space):
        kind: Literal["new"]

    stumps = TypeAdapter(Hypotheses).validate_python("stumps")
    expected = estimate_costs(stumps, "adaboost", 3)
    assert estimate_costs(NewSpace(kind="new"), "adaboost", 3) == expected
