"""Every compiled booster and space gives the same bits on this processor as on older ones."""

import itertools
import platform

import pytest

from tests.boosting.boosters.test_discrete_boosters import BOOSTERS, SPACES
from tests.boosting.boosters.test_real_leaves import REAL_VALUED_BOOSTERS
from tests.boosting.processors import OLDER_PROCESSORS, compute_digests, compute_emulated_digests

WITH_REAL_LEAVES = [
    *REAL_VALUED_BOOSTERS,
    {"kind": "gradient_boosting", "loss": "exponential", "subsample": 0.5},
]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="emulates x86 processors")
@pytest.mark.parametrize("processor", OLDER_PROCESSORS)
def test_every_fit_has_the_same_bits_on_an_older_processor(processor):
    cases = list(itertools.product(SPACES, BOOSTERS, [1, 2, 3]))
    cases += itertools.product([*SPACES[:2], "perceptrons"], WITH_REAL_LEAVES, [1, 3])
    cases.append(({"kind": "rectangles", "exact": True}, "adaboost", 3))
    cases.append(({"kind": "optimal_trees", "leaves": 4}, "adaboost", 2))
    native = compute_digests(cases)
    emulated = compute_emulated_digests(processor, cases)
    mismatch_count = sum(a != b for a, b in zip(native, emulated, strict=True))
    print(f"\n{processor}: {mismatch_count} of {len(native)} fits of 300 rounds differ in any bit")
    assert mismatch_count == 0
