"""Each reported interval and error includes all sources of error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simcli.boosting import fit
from simcli.studies.boosting.measures.prediction_error import RunningMinimum
from simcli.studies.boosting.report import formatting
from simcli.studies.boosting.study_type import BoostingStudy

NOISY_CUT = {"dimension": 10, "probability": "0.1 + 0.8*(x1>0.37) + 0.08*sign(sum(x) - x1 - 4.5)"}
RARE = {"dimension": 1, "probability": "0.9*(x1>0.998)"}
RARE_CORNER = {"dimension": 3, "probability": "0.9*(x1 + x2 > 1.94)"}


def format_summary(results, cell=0):
    return BoostingStudy().format_summary_row(results.summary.iloc[cell])


def test_the_interval_extends_from_below_the_minimum_to_above_its_cross_fitted_value(study):
    row = study(replicates=20).summary.iloc[0]
    assert 0 < row["min_excess_low"] < row["min_excess"] - 1.96 * row["min_pe_se"]
    assert row["min_excess_high"] > row["min_pe_crossfit"] - row["bayes_error"] + row["min_pe_se"]
    assert 1 < row["best_round_low"] < row["best_round"] < row["best_round_high"]


def test_a_printed_error_includes_the_tolerance_that_replicates_share(study):
    results = study(distribution=NOISY_CUT, sample_sizes=1e5, rounds=1, replicates=4)
    value, error = map(float, format_summary(results)["final PE"].split(" ± "))
    assert error >= results.summary["bayes_error_tolerance"][0] * 0.95
    assert value + error > 0.1
    assert float(format_summary(results)["Bayes error"]) == 0.1


def test_a_precision_target_ignores_the_tolerance_that_cancels_out_of_the_excess(study):
    target = {"relative_se": 0.08, "min": 10}
    scoring = {"kind": "sobol", "points": 2**14}
    results = study(
        distribution=NOISY_CUT, sample_sizes=3000, rounds=1, replicates=target, scoring=scoring
    )
    row = results.summary.iloc[0]
    assert row["min_pe_se"] <= 0.08 * row["min_excess"] < row["bayes_error_tolerance"]


def test_equal_replicates_do_not_meet_a_precision_target(study, capsys):
    keys = {"distribution": RARE, "sample_sizes": 10, "rounds": 20}
    fixed_count_row = study(replicates=50, **keys).summary.iloc[0]
    assert fixed_count_row["min_pe_se"] == 0
    assert fixed_count_row["min_excess_low"] < 0.00248 < fixed_count_row["min_excess_high"]
    row = study(replicates={"relative_se": 0.02, "max": 2000}, **keys).summary.iloc[0]
    assert row["replicates"] == 2000
    assert 0.0016 < row["min_excess_low"] < 0.00248 < row["min_excess_high"] < 0.004
    assert "missed" in capsys.readouterr().err


def test_constant_fits_count_as_equal_though_sobol_points_score_them_differently(study):
    target = {"relative_se": 0.05, "min": 8, "max": 20}
    results = study(distribution=RARE_CORNER, sample_sizes=5, rounds=3, replicates=target)
    assert 0 < results.summary["min_pe_se"][0] < 0.05 * results.summary["min_excess"][0]
    assert results.counts == [20]


def test_an_excess_that_no_sobol_point_detects_is_reported_as_an_upper_bound(study):
    cut = {"dimension": 3, "probability": "1*(x1>0.37)"}
    scoring = {"kind": "sobol", "points": 1024}
    results = study(distribution=cut, sample_sizes=1e5, rounds=3, replicates=4, scoring=scoring)
    prefix, bound = format_summary(results)["minimum excess error (95% CI)"].split()
    assert (results.summary["min_excess"][0], prefix) == (0, "below")
    assert (
        0.5 / 1e5 < float(bound) < 0.002
    )  # a cut midway between neighbours has an error of 1/(2n)


def test_paths_that_ended_are_shown_with_their_round_and_cause(study):
    disc = {"dimension": 2, "probability": "0.1+0.8*(norm(x-0.5)<0.4)"}
    results = study(distribution=disc, hypotheses={"kind": "trees", "depth": 12}, sample_sizes=300)
    error_free_rounds = (results.curves(0, "weighted_error") == 0).argmax(axis=1) + 1
    assert list(results.replicates["ended_round"]) == list(error_free_rounds)
    assert results.summary["ended"][0] == 1
    assert format_summary(results)["paths ended"].startswith("all (no error), median round ")
    assert "so far" not in format_summary(results)["best round"]
    assert not any("keeps adding" in sentence for sentence in results.findings())
    assert results.summary["projected_decrease"][0] == 0
    assert "made no error" in str([*results.plot("paths").legends[0].get_texts()])


def test_paths_that_reach_the_last_round_have_no_ended_round(study):
    results = study()
    assert results.summary["ended"][0] == 0
    assert results.replicates["ended_round"].isna().all()


@pytest.mark.parametrize("splits", [5, 16, 37, 2**15])
def test_rounding_does_not_choose_between_equal_rounds(study, monkeypatch, splits):
    cell = study(sample_sizes=100, rounds=200, replicates=1).entries[0].cell
    monkeypatch.setattr(fit, "SEGMENT_SPLITS", splits)
    assert cell.compute_replicate(14)["best_round"] == 3


@settings(derandomize=True)
@given(st.lists(st.integers(0, 12), min_size=1), st.integers(1, 5), st.sampled_from([0, 1, 3]))
def test_a_minimum_in_segments_equals_the_minimum_of_their_concatenation(values, length, tie):
    minimum = RunningMinimum(tie)
    values = np.array(values, float)
    for start in range(0, len(values), length):
        minimum.add_values(values[start : start + length], start)
    assert minimum.value == values.min()
    assert minimum.round == (values <= values.min() + tie).argmax() + 1


def test_the_population_s_nodes_grow_until_they_resolve_the_excess(study, monkeypatch):
    monkeypatch.setattr("simcli.studies.boosting.population.INITIAL_NODES", (16, 16))
    keys = {"sample_sizes": "inf", "distribution": {"dimension": 1, "log_odds": "2*sin(7*x1)+x1"}}
    row = study(population={"rounds": 100}, **keys).summary.iloc[0]
    finest = study(population={"rounds": 100, "nodes": 2**18}, **keys).summary.iloc[0]
    assert 16 < row["nodes"] < finest["nodes"] == 2**18
    assert row["min_excess_error"] <= max(0.1 * row["min_excess"], 1e-6)
    assert row["min_excess_low"] < finest["min_excess"] < row["min_excess_high"]


def test_too_few_nodes_widen_the_interval(study):
    plane = {"dimension": 2, "log_odds": "8*sum(x-0.5)"}
    keys = {"distribution": plane, "hypotheses": {"kind": "trees", "leaves": 8}}
    row = study(sample_sizes="inf", population={"nodes": 4096}, **keys).summary.iloc[0]
    # With 2^19 nodes the excess is 0.00011.
    assert row["min_excess_low"] < 0.00011 < row["min_excess"] / 2
    assert formatting.format_min_excess(row).startswith("below")
