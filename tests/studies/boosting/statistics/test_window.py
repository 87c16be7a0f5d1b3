import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simcli.studies.boosting.statistics.window import find_window_edges


@given(st.lists(st.integers(0, 9), min_size=1, max_size=30), st.data())
def test_the_edges_match_a_linear_scan_from_the_best_round(excess, data):
    best = data.draw(st.integers(0, len(excess) - 1))
    rounds = 3 * np.arange(1, len(excess) + 1)
    edges = find_window_edges(np.array(excess, float), best, rounds, np.arange(10.0))
    for level, first, last in zip(range(10), *edges, strict=True):
        above = [index for index, value in enumerate(excess) if value > level]
        expected = [np.nan, np.nan]
        if best not in above:
            expected[0] = rounds[max([index for index in above if index < best], default=-1) + 1]
            expected[1] = min(
                [rounds[index - 1] for index in above if index > best], default=np.nan
            )
        np.testing.assert_equal([first, last], expected)


def test_the_band_of_a_few_replicates_has_students_width(study):
    results = study(sample_sizes=300, rounds=3000, replicates=3)
    path = results.path
    bayes_error = results.summary["bayes_error"][0]
    excess = path["pe"].to_numpy() - bayes_error
    rounds = path["round"].to_numpy()
    table = results.table("window")
    half_width = 4.3027 * path["pe_se"].to_numpy()
    for column, sign in [("first_round_low", -1), ("first_round_high", 1)]:
        expected = find_window_edges(
            excess + sign * half_width, excess.argmin(), rounds, table["level"]
        )[0]
        np.testing.assert_array_equal(table[column].astype(float), expected)
    narrower = find_window_edges(
        excess + half_width / 4.3027 * 1.96, excess.argmin(), rounds, table["level"]
    )[0]
    assert not np.array_equal(narrower, expected, equal_nan=True)


def test_the_sine_s_window_ends_at_a_fraction_of_n_squared(study):
    results = study(sample_sizes=[300, 1000, "inf"], rounds="n^2/20", replicates=50)
    table = results.table("window")
    assert set(table["n"]) == {300, 1000}
    # An independent implementation's excess at n = 1,000 is 0.016 at t = 0.001 n², 0.028 at
    # 0.005 n², 0.049 at 0.02 n² and 0.100 at 0.09 n².
    last = table[table["n"] == 1000].set_index("level")["last_round"] / 1000**2
    assert 0.001 < last[0.02] < 0.005 < 0.02 < last[0.05] < 0.09
    assert np.isnan(last[0.2])
    rate = results.table("window_rates").query("level == 0.05").iloc[0]
    assert 1 < rate["last_exponent_low"] < 2 < rate["last_exponent_high"]
