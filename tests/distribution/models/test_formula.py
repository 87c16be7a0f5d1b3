import math
import pickle

import pytest

from simcli.distribution import Distribution
from simcli.errors import InputError


def test_an_undefined_region_that_the_probes_miss_is_found_by_the_bayes_error():
    with pytest.raises(InputError, match=r"at x1 = 0\.3137"):
        Distribution(dimension=1, log_odds="sqrt(abs(x1-0.31371)-1e-8)").bayes_error()


def test_a_pickle_preserves_the_log_odds_inside_a_link_function():
    pickled = pickle.dumps(Distribution(dimension=1, probability="expit(100*x1)"))
    assert pickle.loads(pickled).log_odds([0.5]) == 50


def test_a_link_function_preserves_the_log_odds_where_the_probability_rounds_to_one():
    logistic = Distribution(dimension=1, probability="expit(100*x1)")
    assert logistic.log_odds([0.5]) == 50
    probit = Distribution(dimension=1, probability="ndtr(20*x1)")
    assert probit.log_odds([0.5]) == pytest.approx(-math.log(math.erfc(10 / math.sqrt(2)) / 2))


def test_a_formula_is_validated_over_the_support_of_normal_features():
    with pytest.raises(InputError, match=r"undefined .* at x1 = -"):
        Distribution(dimension=1, log_odds="sqrt(x1 + 4)", features="normal")
    assert Distribution(dimension=1, log_odds="x1^3", features="normal").is_square_integrable()
    assert not Distribution(
        dimension=1, log_odds="exp(x1^2)", features="normal"
    ).is_square_integrable()
