"""The text and the tables of report.html for a boosting study."""

from collections import defaultdict
from functools import partial

from simcli.config import CellEntry
from simcli.report.formatting import format_ranges, format_with_error, is_missing
from simcli.report.tables import (
    ColumnFormatters,
    Record,
    ReportContents,
    ReportTable,
    build_report_table,
    format_label,
    make_column_formatter,
)
from simcli.studies.boosting.cell import BoostingCell
from simcli.studies.boosting.comparison_settings import BOOSTING_SERIES, get_comparison
from simcli.studies.boosting.report import estimate_tables, formatting, labels
from simcli.studies.boosting.report.measure_tables import build_measure_tables
from simcli.studies.boosting.report.setting_text import format_choice
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.theorem import assess_theorem

INTRODUCTION = """How close does the prediction error (PE) come to the Bayes error along a booster's
path, and how does that depend on the sample size? Jiang (2004) proved that, under five conditions,
the minimum PE along AdaBoost's path tends to the Bayes error. Each replicate draws a sample and
fits a path. Every round's PE is integrated against the true distribution, with no test set."""
RESULTS_NOTE = """The minimum PE is the minimum over rounds of the mean PE. The minimum excess
error is that value minus the Bayes error, with a 95% confidence interval. The number after ±
is one standard error plus the errors of integration and round selection. The range beside the best
round spans the rounds that are not significantly different from it."""
UNCONVERGED_NOTE = " A dagger marks a best round that a longer path might improve on."
ENDED_NOTE = """ A path ends when no hypothesis has an edge, or when one makes no error on the
sample. Its prediction is then constant, except that a booster with real-valued leaves keeps adding
error-free trees, which can still change the PE."""
STALLED_NOTE = """ A path has stalled if its weak learner finds almost no edge while its error stays
well above the Bayes error."""
RATES_NOTE = """The exponents of power laws in n, with 95% confidence intervals. Each is fitted to
the largest sample sizes that follow a straight line on logarithmic axes, and applies only there."""
SLOPES_NOTE = """The slopes between adjacent sample sizes on logarithmic axes, with 95% confidence
intervals. A dagger marks a slope between minima that a longer path might improve on."""
WINDOW_NOTE = """The stopping window is the range of rounds, around the best, in which the mean
excess error is at most a level. These are the exponents of the power laws in n that its two edges
follow, with 95% confidence intervals."""
STOPPING_NOTE = "The regret is the PE under a rule minus the same replicate's minimum PE."
ACCURACY_NOTE = """The minimum PE is a minimum of noisy means, so it is biased low. The
cross-fitted value selects the round on one half of the replicates and evaluates it on the other, so
it is biased high. The oracle stops each replicate at its own best round. The excess error's
tolerance bounds the errors that its standard error omits. The rise is the final PE minus the
minimum, with a paired 95% confidence interval that is not corrected for the number of cells."""
TUNING_NOTE = """How often cross-validation chose each value. A tuned cell's other results are
those of each replicate's chosen candidate, refitted to its whole sample."""
CONDITIONS_NOTE = """Ia: X has a density. Ib: the log-odds are continuous. IIa: the hypotheses span
every square-integrable function. IIb: their VC dimension is finite. IIc: their set is compact."""


def _format_rise(row: Record) -> str:
    if row["rounds"] == 1 or is_missing(row["rise_low"]):
        return ""
    return formatting.format_signed_interval(row["rise"], row["rise_low"], row["rise_high"])


RESULTS_COLUMNS: ColumnFormatters = {
    "Replicates": make_column_formatter("replicates"),
    "Bayes error": partial(formatting.format_bayes_error, min_tolerance=5e-6),
    "Best round": partial(formatting.format_best_round, unconverged_suffix="†"),
    "Minimum PE": partial(formatting.format_pe, prefix="min"),
    "Minimum excess error": formatting.format_min_excess,
    "Final PE": partial(formatting.format_pe, prefix="final"),
    "Paths ended": formatting.format_ended_paths,
    "Paths stalled": partial(formatting.format_path_count, column="stalled"),
}
RATES_COLUMNS: ColumnFormatters = {
    "Minimum excess error": partial(formatting.format_exponent, prefix="excess"),
    "Best round": partial(formatting.format_exponent, prefix="round"),
}
SLOPES_COLUMNS: ColumnFormatters = {
    "From n": make_column_formatter("n_from"),
    "To n": make_column_formatter("n_to"),
    "Minimum excess error": lambda row: formatting.format_slope(
        row, "excess_slope", "" if row["settled"] else "†"
    ),
    "Best round": partial(formatting.format_slope, column="round_slope"),
}
WINDOW_COLUMNS: ColumnFormatters = {
    "First round": partial(formatting.format_exponent, prefix="first"),
    "Last round": partial(formatting.format_exponent, prefix="last"),
}
ACCURACY_COLUMNS: ColumnFormatters = {
    "Cell": make_column_formatter("cell"),
    "Rounds": make_column_formatter("rounds"),
    "Nodes": make_column_formatter("nodes"),
    "Rounds with edge ≥ γ": make_column_formatter("premise_rounds"),
    "Cross-fitted minimum PE": lambda row: format_with_error(
        row["min_pe_crossfit"], row["min_excess_error"] + row["bayes_error_tolerance"]
    ),
    "Rise to the last round": _format_rise,
    "Oracle PE": partial(formatting.format_pe, prefix="oracle"),
    "Scoring": lambda row: row["scoring"],
    "Excess error tolerance": lambda row: f"{row['min_excess_tolerance']:.1e}",
    "Bayes error": partial(formatting.format_bayes_error, min_tolerance=0),
    "Bayes error tolerance": lambda row: f"{row['bayes_error_tolerance']:.1e}",
}


def build_contents(results: BoostingResults) -> ReportContents:
    summary = results.summary
    entries = [results.entries[cell] for cell in summary["cell"]]
    keys = [*results.swept_keys, "n", "quantity", "rule", "level"]
    if "classifier" in keys and "booster" in keys:
        keys.remove("booster")  # the column `classifier` names it
    build_table = partial(build_report_table, keys, label_formatter=partial(_format_key, results))
    results_note = RESULTS_NOTE
    if not summary["minimum_reached"].all():
        results_note += UNCONVERGED_NOTE
    if (summary["ended"] > 0).any():
        results_note += ENDED_NOTE
    if (summary["stalled"] > 0).any():
        results_note += STALLED_NOTE
    bayes_tolerances = summary.set_index("cell")["bayes_error_tolerance"]
    stopping_columns: ColumnFormatters = {
        "Mean round": make_column_formatter("mean_round"),
        "PE": lambda row: formatting.format_estimate(
            row["pe"], row["excess_error"] + bayes_tolerances[row["cell"]]
        ),
        "Regret": lambda row: formatting.format_estimate(row["regret"], row["regret_error"]),
    }
    tuning_columns: ColumnFormatters = {
        "Key": lambda row: row["key"],
        "Value": lambda row: format_label(row["value"]),
        "Share of replicates": lambda row: f"{row['share']:.0%}",
    }
    if get_comparison(results.entries).measure == "pe":
        tables = [build_table(summary, "Results", results_note, RESULTS_COLUMNS, "summary")]
        stopping_table = build_table(
            results.table("stopping"), "Stopping rules", STOPPING_NOTE, stopping_columns, "stopping"
        )
    else:
        tables = [
            estimate_tables.build_results_table(results, build_table),
            build_table(summary, "Prediction error", results_note, RESULTS_COLUMNS, "pe"),
        ]
        stopping_table = estimate_tables.build_stopping_table(results, build_table)
    # By the stem of a CSV file: the title, the note, the columns and the stem of the LaTeX file.
    layouts = {
        "rates": ("Rates", RATES_NOTE, RATES_COLUMNS, "rates"),
        "slopes": ("Local slopes", SLOPES_NOTE, SLOPES_COLUMNS, ""),
        "window_rates": ("Stopping window", WINDOW_NOTE, WINDOW_COLUMNS, "window"),
    }
    tables += [build_table(results.table(stem), *layout) for stem, layout in layouts.items()]
    tables += [
        estimate_tables.build_contrasts_table(results, build_table),
        stopping_table,
        build_table(results.table("tuning"), "Tuning", TUNING_NOTE, tuning_columns, "tuning"),
        estimate_tables.build_stopping_rates_table(results, build_table),
        estimate_tables.build_estimates_table(results, build_table),
    ]
    tables += build_measure_tables(results, build_table)
    accuracy = build_table(summary, "Accuracy", ACCURACY_NOTE, ACCURACY_COLUMNS)
    settings = list(map(_list_settings, entries))
    return ReportContents(INTRODUCTION, settings, tables, [_build_conditions(entries), accuracy])


def _format_key(results: BoostingResults, key: str, row: Record) -> str:
    """Format the label of `row` in the column `key`. Boosting takes its booster's name."""
    label = row[key]
    if key == "classifier" and label == BOOSTING_SERIES:
        method_keys = [name for name in results.swept_keys if name in ("classifier", "booster")]
        if "cell" in row:
            return labels.format_cell_name(results, row["cell"], method_keys)
        if "booster" in method_keys:
            return labels.format_swept_value(results, "booster", row["booster"])
    if isinstance(label, str) and key != "quantity":
        return labels.format_swept_value(results, key, label)
    return format_label(label)


def _list_settings(entry: CellEntry[BoostingCell]) -> dict[str, object]:
    """Return the settings of `entry` by display name. One that does not apply is empty."""
    experiment = entry.cell.experiment
    classifier = entry.cell.series
    settings = entry.settings.model_dump(mode="json", exclude_none=True)
    distribution = settings["distribution"]
    return {
        "Dimension": experiment.dimension,
        "Features": distribution.get("features", ""),
        **{f"Class {name}": value for name, value in distribution.get("classes", {}).items()},
        "P(Z = +1)": distribution.get("prior", ""),
        "Label noise": distribution.get("label_noise", ""),
        "Log-odds of Z = +1": distribution.get("log_odds", ""),
        "Probability of Z = +1": distribution.get("probability", ""),
        **{f"Parameter {name}": value for name, value in distribution["parameters"].items()},
        "Hypotheses": "" if classifier else format_choice(settings["hypotheses"]),
        "Booster": "" if classifier else format_choice(settings["booster"]),
        f"Classifier {classifier}": settings["classifiers"][classifier] if classifier else "",
        "Rounds": "" if classifier or experiment.is_population else settings["rounds"],
        "Population": settings["population"] if experiment.is_population else "",
        "Seed": settings["seed"],
    }


def _build_conditions(entries: list[CellEntry[BoostingCell]]) -> ReportTable:
    """Return a row for each distinct (condition, verdict, reason), with the cells that have it."""
    cells_by_verdict = defaultdict(list)
    for entry in entries:
        experiment = entry.cell.experiment
        verdicts = experiment.check_conditions()
        is_exact = experiment.method.is_exact(experiment.dimension)
        if is_exact is not None:
            verdicts["Weak learner"] = (
                ("exact", "each round finds the best hypothesis")
                if is_exact
                else ("not exact", "a round may miss the best hypothesis")
            )
            verdicts["The theorem"] = assess_theorem(experiment)
        for name, verdict in verdicts.items():
            cells_by_verdict[name, *verdict].append(entry.cell_index)
    names = [name for name, _, _ in cells_by_verdict]
    rows = [
        [*verdict, "all" if len(cells) == len(entries) else format_ranges(cells)]
        for verdict, cells in cells_by_verdict.items()
    ]
    rows.sort(key=lambda row: names.index(row[0]))
    headers = ["", "Verdict", "Reason", "Cells"]
    return ReportTable("The theorem's conditions", CONDITIONS_NOTE, headers, rows, len(headers))
