import numpy as np
import pytest
from scipy.stats import sem

from simcli.studies.boosting.measures.prediction_error import is_minimum_reached


def test_the_summary_follows_from_the_curves(study):
    results = study(replicates=9)
    pe = results.curves(0)
    row = results.summary.iloc[0]
    best = pe.mean(axis=0).argmin()
    expected = {
        "best_round": best + 1,
        "min_pe": pe[:, best].mean(),
        "min_pe_se": sem(pe[:, best]),
        "min_excess": pe[:, best].mean() - 0.23557377172509108,
        "oracle_pe": pe.min(axis=1).mean(),
        "oracle_pe_se": sem(pe.min(axis=1)),
        "final_pe": pe[:, -1].mean(),
        "final_pe_se": sem(pe[:, -1]),
    }
    assert dict(row[list(expected)]) == pytest.approx(expected)
    assert list(results.path["pe_q90"]) == pytest.approx(np.quantile(pe, 0.9, axis=0))


def test_one_replicate_has_no_standard_errors_and_no_intervals(study):
    results = study(replicates=1, sample_sizes=[50, 500], stopping="cv")
    for name in ("summary", "path", "stopping", "rates"):
        errors = results.table(name).filter(regex="_(se|low|high|crossfit|exponent)$")
        assert errors.size
        assert errors.isna().all(axis=None)


def test_the_mean_cost_bounds_the_mean_training_error(study):
    path = study(rounds=1000, replicates=30).path
    assert (path["train_error"] <= np.exp(path["log_cost"])).all()


def test_crossfitting_scores_each_half_at_the_other_s_best_round(study):
    results = study(replicates=9)
    even = results.curves(0)[::2]
    odd = results.curves(0)[1::2]
    total = even[:, odd.mean(axis=0).argmin()].sum() + odd[:, even.mean(axis=0).argmin()].sum()
    assert results.summary["min_pe_crossfit"][0] == pytest.approx(total / 9)


def test_tables_do_not_depend_on_how_many_rounds_fit_in_memory(study, monkeypatch):
    one_block = study(diagnostics=True)
    tables = [one_block.summary, one_block.path]
    monkeypatch.setattr("simcli.runner.storage.rows.MAX_BLOCK_VALUES", 6 * 8)
    several_blocks = study(diagnostics=True)
    assert len(list(several_blocks.load_rows(0).iter_blocks("pe"))) == 7
    assert [several_blocks.summary.equals(tables[0]), several_blocks.path.equals(tables[1])] == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("final_values", "best_round", "rounds", "is_reached"),
    [
        ([0.30, 0.31], 250, 1000, True),
        ([0.30, 0.31], 251, 1000, False),
        ([0.30, 0.31], 10, 999, False),
        ([0.20, 0.31], 10, 1000, False),
    ],
)
def test_a_minimum_is_reached_only_early_in_a_long_path_that_rises(
    final_values, best_round, rounds, is_reached
):
    assert is_minimum_reached(np.array(final_values) - 0.2, best_round, rounds) == is_reached


def test_a_precision_target_adds_replicates_until_it_is_met(study):
    row = study(replicates={"min": 4, "max": 2000, "relative_se": 0.08}).summary.iloc[0]
    assert 4 < row["replicates"] < 2000
    assert row["min_pe_se"] <= 0.08 * row["min_excess"]


def test_zero_excess_meets_any_precision_target(study):
    pure_noise = {"dimension": 1, "log_odds": 0}
    results = study(distribution=pure_noise, replicates={"min": 4, "max": 99, "relative_se": 0.01})
    assert results.counts == [4]


def test_methods_are_compared_in_pairs_within_a_distribution_and_a_size(study):
    sweep = {"distribution.log_odds": ["4*x1-2", "1-x1*3"], "booster": ["adaboost", "squared"]}
    results = study(sample_sizes=[40, 80], sweep=sweep)
    table = results.table("comparisons")
    summary = results.summary
    assert list(table["cell"]) == [2, 3, 6, 7]
    assert list(table["baseline_cell"]) == [0, 1, 4, 5]
    assert table["min_pe_difference"][0] == pytest.approx(
        summary["min_pe"][2] - summary["min_pe"][0]
    )
    final_values = results.curves(2)[:, -1] - results.curves(0)[:, -1]
    assert table["final_pe_difference_se"][0] == pytest.approx(sem(final_values))


def test_methods_with_unequal_replicates_are_compared_on_those_that_they_share(study):
    table = study(sweep={"replicates": [3, 8]}).table("comparisons")
    columns = ["replicates", "min_pe_difference", "final_pe_difference"]
    assert list(table.loc[0, columns]) == [3, 0, 0]
