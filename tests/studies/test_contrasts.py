import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ttest_ind, ttest_rel

from simcli.studies.contrasts import (
    Contrast,
    PairwiseTests,
    SelectedValues,
    UpperBound,
    compute_contrast,
    select_significant,
)


@pytest.fixture
def values():
    return np.random.default_rng(0).normal(size=(3, 12))


def test_fixed_rounds_give_the_paired_t_test(values):
    expected = ttest_rel(values[0], values[1])
    contrast = compute_contrast(SelectedValues(values[0]), SelectedValues(values[1]))
    assert contrast[1:] == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_independent_samples_give_a_conservative_welch_test(values):
    first = values[0]
    second = values[1:].ravel()
    welch = ttest_ind(first, second, equal_var=False)
    contrast = compute_contrast(SelectedValues(first), SelectedValues(second), paired=False)
    error = contrast.difference / welch.statistic
    assert contrast.high - contrast.difference == pytest.approx(2.200985 * error)


def test_the_selection_bias_widens_one_end_only(values):
    crossfit = values[0] + np.abs(values[2])
    minimum = SelectedValues(values[0], upper_bounds=(UpperBound(crossfit),))
    contrast = compute_contrast(minimum, SelectedValues(values[1]))
    assert contrast.low == pytest.approx(ttest_rel(values[0], values[1]).confidence_interval().low)
    assert contrast.high == pytest.approx(ttest_rel(crossfit, values[1]).confidence_interval().high)


def test_a_bound_from_several_candidates_has_the_bonferroni_level(values):
    minimum = SelectedValues(values[0], upper_bounds=(UpperBound(values[0], 5),))
    contrast = compute_contrast(minimum, SelectedValues(values[1] + 2))
    expected = ttest_rel(values[0], values[1] + 2)
    assert contrast.high == pytest.approx(expected.confidence_interval(0.99).high)
    assert contrast.p_value == pytest.approx(5 * expected.pvalue)


@pytest.mark.parametrize(("shift", "p_value"), [(0, 1), (0.25, 1), (1, 0)])
def test_a_constant_difference_is_significant_only_beyond_the_tolerance(shift, p_value):
    first = SelectedValues(np.arange(4.0) + shift, tolerance=0.5)
    contrast = compute_contrast(first, SelectedValues(np.arange(4.0)))
    assert contrast == (shift, shift - 0.5, shift + 0.5, p_value)


def test_one_replicate_has_no_interval():
    contrast = compute_contrast(SelectedValues(np.ones(1)), SelectedValues(np.zeros(1)))
    np.testing.assert_equal(tuple(contrast), (1, np.nan, np.nan, 1))


@settings(derandomize=True)
@given(st.lists(st.sampled_from([0, 0.004, 0.009, 0.011, 0.02, 0.04, 0.3]), max_size=8))
def test_the_significant_contrasts_have_holm_adjusted_p_values_of_at_most_five_percent(p_values):
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(p_values), 0, -1))
    contrasts = {index: Contrast(0, 0, 0, p_value) for index, p_value in enumerate(p_values)}
    assert set(select_significant(contrasts)) == set(order[adjusted <= 0.05])


@pytest.mark.parametrize(("size", "is_last_pair_significant"), [(20, True), (21, False)])
def test_a_large_group_uses_the_bonferroni_level(size, is_last_pair_significant):
    def get_contrast(first, second):
        return Contrast(first - second, 0, 0, 0.04 if {first, second} == {0, 1} else 1e-6)

    tests = PairwiseTests(range(size), get_contrast)
    assert tests.is_better(0, 1) == is_last_pair_significant
    for first, second in itertools.combinations(range(1, size), 2):
        assert tests.is_better(first, second)
        assert not tests.is_better(second, first)
