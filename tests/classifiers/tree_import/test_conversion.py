import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simcli.classifiers.tree_import.conversion import (
    convert_inclusive_thresholds,
    convert_strict_thresholds,
)


@given(st.floats(-1e30, 1e30), st.booleans())
def test_a_cut_is_the_largest_float64_that_satisfies_the_float32_comparison(threshold, is_float32):
    threshold = np.array([np.float32(threshold) if is_float32 else threshold], float)
    for convert, compare in [
        (convert_inclusive_thresholds, np.less_equal),
        (convert_strict_thresholds, np.less),
    ]:
        cut = convert(threshold)
        assert compare(cut.astype(np.float32), threshold)
        assert not compare(np.nextafter(cut, np.inf).astype(np.float32), threshold)
