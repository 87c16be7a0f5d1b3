import bisect
import functools
import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

import simcli
from simcli.boosting import Hypotheses, boost
from simcli.errors import InputError
from tests.boosting.oracles import (
    compute_implied_weights,
    compute_min_tree_error,
    compute_predictions,
    compute_staged_scores,
    create_noisy_sample,
)

RECTANGLES = {"kind": "rectangles", "exact": True}
THREE_LEAVES = {"kind": "optimal_trees", "leaves": 3}
FOUR_LEAVES = {"kind": "optimal_trees", "leaves": 4}
REPOSITORY_ROOT = Path(simcli.__file__).parents[1]


def maximize_rectangle(X, signed):
    """Return max Σ signed·f over all rectangles, from a d-dimensional table of prefix sums."""
    levels = [np.unique(x, return_inverse=True)[1] for x in X.T]
    table = np.zeros([level.max() + 1 for level in levels])
    np.add.at(table, tuple(levels), signed)
    inside = functools.reduce(np.cumsum, range(len(levels)), table)
    return np.abs(2 * inside - signed.sum()).max()


def maximize_tree(X, signed, leaves):
    """Return max Σ signed·f over all trees, by enumerating every topology and every cut."""
    lower = np.vstack([x <= np.unique(x)[:, None] for x in X.T]) * 1.0
    sides = np.vstack([lower, 1 - lower])

    def maximize_stump(weights):
        return np.abs(2 * weights @ lower.T - weights.sum(axis=-1, keepdims=True)).max(axis=-1)

    def maximize_three_leaves(weights):
        return (maximize_stump(sides * weights) + np.abs((1 - sides) @ weights)).max()

    if leaves == 3:
        return maximize_three_leaves(signed)
    chain = max(maximize_three_leaves(side * signed) + abs((1 - side) @ signed) for side in sides)
    return max(chain, (maximize_stump(lower * signed) + maximize_stump((1 - lower) * signed)).max())


def assert_optimal(sample, space, rounds, stride=1, booster="adaboost"):
    """Check every `stride`-th hypothesis against an oracle. Return the number of rounds fitted."""
    X, z, weights = sample
    fit = boost(X, z, space, booster, rounds, weights)
    round_count = fit.ended_round or rounds
    signed = compute_implied_weights(
        compute_staged_scores(fit, X)[:round_count], z, booster, weights
    )
    correlations = (signed * compute_predictions(fit, X)[:round_count]).sum(axis=1)
    for t in range(round_count - 1, -1, -stride):
        if space == RECTANGLES:
            expected = maximize_rectangle(X, signed[t])
        else:
            expected = maximize_tree(X, signed[t], space["leaves"])
        assert correlations[t] == pytest.approx(expected, abs=1e-12)
        assert fit.weighted_errors[t] == pytest.approx((1 - expected) / 2, abs=1e-11)
    return round_count


@st.composite
def draw_degenerate_sample(draw, dimensions, get_max_n):
    """Draw (X, z, weights) with ties, duplicates, collinear features and very unequal weights."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    d = draw(st.sampled_from(dimensions))
    n = rng.integers(1, get_max_n(d) + 1)
    X = rng.integers(0, rng.choice([1, 2, 5, 30, 10**6, 10**6], d), (n, d)) / 7 - 1
    if rng.random() < 0.2:
        X[:, 1] = rng.choice([-1, 1]) * X[:, 0] + rng.integers(0, 2, n)
    if rng.random() < 0.2:
        X = X[rng.integers(0, n, n)]
    return X, rng.choice([-1, 1], n), 10 ** rng.uniform(0, rng.choice([0, 1, 6, 30]), n)


@settings(max_examples=25)
@given(draw_degenerate_sample([2, 3], lambda d: 7))
def test_the_vectorized_tree_oracle_matches_the_recursive_one(sample):
    X, z, weights = sample
    signed = z * weights / weights.sum()
    for leaves in (3, 4):
        error = compute_min_tree_error(X, signed, leaves)
        assert maximize_tree(X, signed, leaves) == pytest.approx(1 - 2 * error, abs=1e-12)


@settings(max_examples=250)
@given(draw_degenerate_sample([2, 3, 4, 5, 7], {2: 300, 3: 60, 4: 22, 5: 12, 7: 6}.get))
def test_every_exact_rectangle_is_optimal(sample):
    assert_optimal(sample, RECTANGLES, rounds=5)


@settings(max_examples=150)
@given(draw_degenerate_sample([2, 3, 5], lambda d: 300 // d))
def test_every_three_leaf_tree_is_optimal(sample):
    assert_optimal(sample, THREE_LEAVES, rounds=5)


@settings(max_examples=150)
@given(draw_degenerate_sample([2, 3, 5], lambda d: 75 // d))
def test_every_four_leaf_tree_is_optimal(sample):
    assert_optimal(sample, FOUR_LEAVES, rounds=4)


@pytest.mark.parametrize(
    ("space", "n", "d", "rounds"),
    [
        (RECTANGLES, 1000, 2, 3000),
        (RECTANGLES, 100, 3, 3000),
        (RECTANGLES, 30, 4, 3000),
        (THREE_LEAVES, 300, 2, 3000),
        (THREE_LEAVES, 100, 4, 3000),
        (FOUR_LEAVES, 60, 2, 1000),
        (FOUR_LEAVES, 40, 3, 1000),
    ],
)
def test_hypotheses_are_optimal_late_in_a_path(space, n, d, rounds):
    X, z = create_noisy_sample(n, d)
    assert assert_optimal((X, z, np.ones(n)), space, rounds, stride=rounds // 20) == rounds


@pytest.mark.parametrize(
    ("space", "d"), [(RECTANGLES, 2), (RECTANGLES, 3), (THREE_LEAVES, 3), (FOUR_LEAVES, 3)]
)
def test_hypotheses_are_optimal_for_a_population(space, d):
    nodes = np.random.default_rng(d).random((40, d))
    p = 1 / (1 + np.exp(-4 * (nodes.sum(axis=1) - d / 2)))
    population = np.vstack([nodes, nodes]), np.repeat([1, -1], 40), np.append(p, 1 - p)
    assert assert_optimal(population, space, 100, stride=10) == 100


@pytest.mark.parametrize("space", [RECTANGLES, THREE_LEAVES])
def test_the_grid_misses_no_quadrant_with_several_batches_of_lanes(space):
    """There are more bins than one batch of lanes, but few enough values to try every corner."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 300, (60_000, 2)) * 1.0
    z = rng.choice([-1, 1], 60_000)
    fit = boost(X, z, space, rounds=12)
    signed = compute_implied_weights(compute_staged_scores(fit, X)[:-1], z)
    flips = list(itertools.product([1, -1], repeat=2)) if space == THREE_LEAVES else [(1, 1)]
    for weights, f in zip(signed, compute_predictions(fit, X), strict=True):
        best_quadrant = max(maximize_rectangle(X * flip, weights) for flip in flips)
        assert weights @ f >= best_quadrant - 1e-12


@pytest.mark.parametrize("d", [2, 3])
@pytest.mark.parametrize("space", [RECTANGLES, THREE_LEAVES, FOUR_LEAVES])
def test_a_single_cut_is_used_if_more_would_gain_nothing(space, d):
    for seed, feature in itertools.product(range(10), range(d)):
        X = create_noisy_sample(50, d, seed)[0]
        cuts = boost(X, X[:, feature] > 0.5, space, rounds=1).trees.cuts
        assert np.isfinite(cuts).sum() == 1


@pytest.mark.parametrize(("space", "n", "d"), [(RECTANGLES, 2000, 10), (FOUR_LEAVES, 4000, 15)])
def test_signals_are_handled_within_a_round(space, n, d):
    """Signals deferred to the end of the round would be coalesced into one."""
    X, z = create_noisy_sample(n, d, strength=0)
    boost(X[:5], z[:5], space, rounds=1)
    signal_counter = itertools.count(1)

    def handle_signal(*_):
        if next(signal_counter) == 5:
            raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGVTALRM, handle_signal)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.03, 0.03)
    try:
        with pytest.raises(KeyboardInterrupt):
            boost(X, z, space, rounds=1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)


def resolve_space(space, n, d):
    return TypeAdapter(Hypotheses).validate_python(space).resolve_parameters(n, d)


@pytest.mark.parametrize("d", [1, 2, 3, 4])
@pytest.mark.parametrize(
    "space",
    [
        "stumps",
        {"kind": "trees", "depth": 4},
        THREE_LEAVES,
        FOUR_LEAVES,
        "rectangles",
        RECTANGLES,
        "perceptrons",
    ],
)
def test_a_space_that_fails_the_theorem_names_an_alternative_that_meets_it(space, d):
    space = resolve_space(space, 100, d)
    alternative = space.find_exact_alternative(d)
    assert (alternative is None) == (space.check_density(d)[0] and space.is_exact(d))
    exact_space = resolve_space(alternative, 100, d) if alternative else space
    assert exact_space.check_density(d)[0]
    assert exact_space.is_exact(d)


def test_four_leaves_meet_the_theorem_up_to_three_dimensions():
    assert resolve_space(THREE_LEAVES, 100, 3).find_exact_alternative(3) == FOUR_LEAVES
    assert resolve_space(FOUR_LEAVES, 100, 4).find_exact_alternative(4) == RECTANGLES


def is_rejected(space, n, d):
    try:
        resolve_space(space, n, d)
    except InputError:
        return True
    return False


@pytest.mark.parametrize(
    ("space", "remedy"), [(RECTANGLES, "ascent"), (FOUR_LEAVES, "kind: trees")]
)
def test_an_oversized_sample_is_rejected_with_the_limit_and_an_alternative(space, remedy):
    max_n = bisect.bisect(range(1, 10_000), False, key=lambda n: is_rejected(space, n, 40))
    assert not is_rejected(space, max_n, 40)
    assert is_rejected(space, max_n + 1, 40)
    with pytest.raises(InputError, match=remedy) as error:
        boost(*create_noisy_sample(10_000, 40), space, rounds=1)
    error.match(rf"\b{max_n:,}\b")


def test_the_documented_limits_match_the_code():
    page = (REPOSITORY_ROOT / "docs/exact-learners.md").read_text()
    rows = [line.strip("|").split("|")[1:] for line in page.splitlines() if line[:2] == "| "][-3:]
    dimensions, *limits = ([float(cell.replace(",", "")) for cell in row] for row in rows)
    for space, sizes in zip([RECTANGLES, FOUR_LEAVES], limits, strict=True):
        for d, n in zip(dimensions, sizes, strict=True):
            assert not is_rejected(space, n, int(d))
            assert is_rejected(space, 1.1 * n, int(d))


FIT_SCRIPT = """
import json, sys, simcli
from tests.boosting.oracles import create_noisy_sample
for d, space in json.loads(sys.argv[1]):
    X, z = create_noisy_sample(24, d)
    print(*simcli.boost(X.round(1), z, space, rounds=3, weights=X[:, 0]).weighted_errors)
"""


def test_compiled_searches_match_bounds_checked_python():
    cases = json.dumps([(2, RECTANGLES), (4, RECTANGLES), (2, FOUR_LEAVES)])
    command = [sys.executable, "-c", FIT_SCRIPT, cases]
    environments = [os.environ | {"NUMBA_DISABLE_JIT": flag} for flag in "01"]
    compiled, interpreted = (
        subprocess.check_output(command, cwd=REPOSITORY_ROOT, env=environment)
        for environment in environments
    )
    assert len(compiled.split()) == 9
    np.testing.assert_allclose(
        *np.array([interpreted.split(), compiled.split()], float), atol=1e-12
    )
