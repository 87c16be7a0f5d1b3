import numpy as np
import pytest

from simcli.array_validation import convert_to_finite_array
from simcli.errors import InputError


@pytest.mark.parametrize(
    ("values", "element"),
    [(np.nan, "X = nan"), ([0, np.inf], "X[1] = inf"), ([[0, 1], [np.nan, 2]], "X[1, 0] = nan")],
)
def test_a_non_finite_element_is_reported_with_its_index(values, element):
    with pytest.raises(InputError, match="finite") as error:
        convert_to_finite_array(values, "X")
    assert element in str(error.value)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float64])
def test_booleans_integers_and_doubles_are_not_copied(dtype):
    values = np.ones(3, dtype)
    assert convert_to_finite_array(values, "X") is values
