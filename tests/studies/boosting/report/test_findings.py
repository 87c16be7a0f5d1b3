import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.stats import sem, skew, t

import simcli
from simcli.cli import main
from simcli.studies.boosting.study_type import BoostingStudy

SADDLE = {"dimension": 2, "log_odds": "24*(x1-0.5)*(x2-0.5)"}
DISC = {"dimension": 2, "log_odds": "16*(0.16-sum((x-0.5)^2))"}
TREES = {"kind": "trees", "leaves": 4}
SOBOL = {"kind": "sobol", "points": 1024}


def parse_contrast(text):
    """Return the first difference in `text`, and its two confidence limits."""
    match = re.search(r"(\S+) \(95% CI (\S+) to (\S+)\)", text.replace("−", "-"))
    return [float(number) for number in match.groups()]


def find_sentence(results, phrase):
    [sentence] = [text for text in results.findings() if phrase in text]
    return sentence


def test_the_findings_report_a_decreasing_excess_and_where_paths_overfit(study):
    trend, overfitting = study(sample_sizes=[100, 3000], rounds=1000, replicates=30).findings()
    assert re.match(r"The minimum excess error decreases .* n = 3,000.*exponent is −0\.", trend)
    assert overfitting.startswith("The path overfits in 2 of 2 cells. At worst (n = 100)")


def test_nothing_is_claimed_without_a_significant_test(study):
    sweep = {"booster": ["adaboost", "logistic"]}
    text = " ".join(study(sample_sizes=[100, 110], rounds=8, sweep=sweep).findings())
    assert "no significant difference between" in text
    assert text.count("no significant change with n") == 2
    assert "No significant overfitting" in text
    assert study(replicates=1).findings() == []


def test_a_noisy_minimum_hides_neither_overfitting_nor_a_better_method(study):
    knn = {"kind": "KNeighborsClassifier", "n_neighbors": "ceil(sqrt(n))"}
    results = study(
        distribution=SADDLE,
        hypotheses=TREES,
        classifiers={"knn": knn},
        sample_sizes=200,
        rounds=200,
        replicates=20,
        scoring=SOBOL,
    )
    summary = results.summary.iloc[0]
    rise = parse_contrast(find_sentence(results, "The path overfits"))
    assert rise == pytest.approx(list(summary[["rise", "rise_low", "rise_high"]]), abs=1e-3)
    assert summary["minimum_reached"]
    verdict = find_sentence(results, "“knn” wins")
    assert "chosen with knowledge of the true distribution" in verdict
    row = results.table("contrasts").query("selection == 'best'").iloc[0]
    expected = [-row[f"difference{suffix}"] for suffix in ("", "_high", "_low")]
    assert parse_contrast(verdict) == pytest.approx(expected, abs=1e-3)
    assert row["significant"]


def test_the_upper_limit_is_at_most_that_of_the_last_round(study):
    results = study(
        distribution=SADDLE, hypotheses=TREES, sample_sizes=1000, rounds=1000, replicates=10
    )
    row = results.summary.iloc[0]
    final_high = row["final_pe"] - row["bayes_error"] + 2.2622 * row["final_excess_error"]
    assert row["min_excess"] < row["min_excess_high"] <= final_high


def test_the_upper_limit_is_at_most_the_largest_possible_excess(study):
    summary = study(sample_sizes=[3, 5, 8, 12], replicates=2).summary
    assert summary["min_excess_high"].max() == pytest.approx(1 - 2 * summary["bayes_error"][0])


def test_the_verdict_is_under_cross_validation_if_the_study_has_it(study):
    keys = {"sample_sizes": 100, "replicates": 40, "sweep": {"rounds": [1, 200]}}
    results = study(stopping="cv", **keys)
    verdict = find_sentence(results, "wins")
    assert "under “5-fold cross-validation”" in verdict
    differences = results.curves(0)[:, 0] - results.curves(1, "stop_pe")[:, 0]
    quantile = t.ppf(0.975, 39)
    shift = skew(differences) * (2 * quantile**2 + 1) / (6 * np.sqrt(40))
    offsets = np.array([min(shift, 0) - quantile, max(shift, 0) + quantile])
    expected = differences.mean() + offsets * sem(differences)
    assert parse_contrast(verdict)[1:] == pytest.approx(expected, abs=1e-3)
    row = results.table("contrasts").query("selection == 'cv(5)'").iloc[0]
    actual = [-row["difference_high"], -row["difference_low"]]
    assert actual == pytest.approx(expected)


def test_the_verdict_at_the_last_round_is_given_only_if_it_differs(study):
    keys = {"sample_sizes": 100, "replicates": 40}
    best, final, *_ = study(sweep={"rounds": [15, 500]}, **keys).findings()
    assert re.search("best rounds.*no significant difference", best)
    assert re.search("last round, “15 rounds” wins", final)
    text = " ".join(study(sweep={"rounds": [1, 15]}, **keys).findings())
    assert text.count("wins") == 1


def test_a_schedule_has_its_own_verdict(study):
    schedule = {"kind": "schedule", "rounds": 10}
    first, second, *_ = study(
        stopping=[schedule], sweep={"booster": ["adaboost", "logistic"]}
    ).findings()
    assert "under “Stop at 10”" in first
    assert "chosen with knowledge of the true distribution" in second


@pytest.mark.parametrize(
    ("shrinkage", "reason"), [(0.01, "still decreasing"), (0.0001, "too few rounds")]
)
def test_no_method_wins_over_a_path_that_may_close_the_gap(study, shrinkage, reason):
    sweep = {"booster.shrinkage": [1, shrinkage]}
    results = study(distribution=DISC, sample_sizes=200, rounds=1000, replicates=30, sweep=sweep)
    assert re.search(f"no winner yet.*{reason}.*raise `rounds`", results.findings()[0])
    assert "wins" not in " ".join(results.findings())
    assert "in 1 of 2 cells" in find_sentence(results, "has not converged")


def test_a_method_wins_over_a_plateau(study):
    results = study(
        distribution="twonorm",
        classifiers={"lda": "LinearDiscriminantAnalysis"},
        sample_sizes=[100, 300],
        rounds=1000,
        replicates=10,
        scoring=SOBOL,
    )
    assert not results.summary["minimum_reached"][:2].any()
    assert "“lda” wins" in results.findings()[0]
    assert "raise" not in " ".join(results.findings())


def test_the_verdict_does_not_depend_on_the_first_cell(study):
    rounds = [1, 2, 12, 14, 16]
    verdicts = {
        study(sample_sizes=200, replicates=20, sweep={"rounds": order}, stopping="cv").findings()[0]
        for order in (rounds, rounds[::-1], rounds[2:] + rounds[:2])
    }
    assert len(verdicts) == 1
    assert "after correction for 10 comparisons" in verdicts.pop()


def test_a_stall_is_reported_with_a_space_that_avoids_it(study):
    keys = {"distribution": SADDLE, "sample_sizes": "inf"}
    keys["population"] = {"rounds": 50, "nodes": 4096}
    results = study(hypotheses=TREES, **keys)
    assert "`hypotheses: {kind: rectangles}`" in find_sentence(results, "the path stalls")
    assert BoostingStudy().format_summary_row(results.summary.iloc[0])["paths stalled"] == "all"
    results = study(hypotheses="rectangles", **keys)
    assert results.findings() == []
    assert results.summary["min_excess"][0] < 0.01


def test_a_converged_or_overfitted_path_has_not_stalled(study):
    results = study(sample_sizes=[20, 10_000, "inf"], rounds=2000)
    assert (results.summary["stalled"] == 0).all()


def test_error_free_trees_with_real_leaves_are_not_assumed_to_give_a_flat_path(study):
    results = study(
        distribution={"dimension": 10, "log_odds": "100*sum(x-0.5)"},
        hypotheses={"kind": "trees", "depth": 12},
        booster="real_adaboost",
        sample_sizes=40,
        rounds=16,
        replicates=20,
        scoring=SOBOL,
    )
    row = results.summary.iloc[0]
    assert (row["ended"], row["ended_by"]) == (1, "no error")
    assert row["projected_decrease"] > 0
    assert "still decreasing" in find_sentence(results, "has not converged")
    assert "keeps adding error-free trees" in find_sentence(results, "Paths ended")


def test_a_short_path_that_overfits_has_reached_its_minimum(study):
    results = study(sample_sizes=[50, 200], rounds=80, replicates=100)
    assert "in 2 of 2 cells" in find_sentence(results, "overfits")
    assert results.summary["minimum_reached"].all()
    assert results.table("rates")["excess_trend"][0] == "power"
    rise = results.curves(0)[:, -1] - results.curves(0)[:, results.summary["best_round"][0] - 1]
    assert results.summary["rise_high"][0] == pytest.approx(rise.mean() + 1.9842 * sem(rise), 1e-4)


ONE_ROUND_PLUGIN = """
import simcli

@simcli.register_classifier
class Threshold:
    def fit(self, X, z):
        self.cut = X[:, 0].mean()

    def decision_function(self, X):
        return X[:, 0] - self.cut
"""


def test_a_plugin_of_one_round_has_no_stopping_row_or_finding():
    Path("threshold.py").write_text(ONE_ROUND_PLUGIN)
    config = {
        "distribution": {"dimension": 1, "log_odds": "8*x1-4"},
        "classifiers": {"threshold": "Threshold"},
        "sample_sizes": 40,
        "rounds": 10,
        "replicates": 6,
        "stopping": "cv",
        "scoring": SOBOL,
    }
    results = simcli.run(config, "out", jobs=1, figures=False, plugins=["threshold.py"])
    assert list(results.table("stopping")["classifier"]) == ["boosting"]
    assert find_sentence(results, "oracle").startswith("AdaBoost")


def test_check_lists_the_cells_of_each_verdict(study):
    results = study(
        distribution=SADDLE, sample_sizes=[9, 20], sweep={"hypotheses": ["stumps", "rectangles"]}
    )
    text = CliRunner().invoke(main, ["check", str(results.folder / "config.yaml")]).output
    for line in ("All cells: Ia holds", "Cells 0–1: IIa fails", "Cells 2–3: IIa holds"):
        assert line in text


@pytest.mark.parametrize("distribution", [SADDLE, {"kind": "twonorm", "dimension": 1}])
def test_a_replay_draws_the_requested_rounds_and_an_animation(study, tmp_path, distribution):
    directory = study(distribution=distribution, rounds=6, replicates=1).folder
    command = (
        f"replay {directory} --cell 0 --replicate 0 --out {tmp_path / 'replay'} --animate --rounds"
    )
    for rounds, message in [("7", "only 6 rounds"), ("0,x", "as in 1,10,100")]:
        assert message in CliRunner().invoke(main, [*command.split(), rounds]).output
    assert CliRunner().invoke(main, [*command.split(), "1,2,6"]).exit_code == 0
    with Image.open(tmp_path / "replay/fit.gif") as animation:
        assert animation.n_frames == 6
