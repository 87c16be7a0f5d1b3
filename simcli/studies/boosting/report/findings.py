"""The findings that open the report. Each family of tests has a multiplicity correction."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from simcli.config.document import to_inline_yaml
from simcli.report.formatting import format_count, format_number
from simcli.studies.boosting.comparison_settings import get_comparison
from simcli.studies.boosting.experiment import Experiment
from simcli.studies.boosting.measures.training import has_error_free_tail
from simcli.studies.boosting.methods.boosting import BoostingMethod
from simcli.studies.boosting.report import formatting
from simcli.studies.boosting.report.formatting import Record, format_contrast
from simcli.studies.boosting.report.labels import format_cell_name, format_rule, format_sentence
from simcli.studies.boosting.report.verdicts import (
    describe_verdicts,
    get_projection,
    get_round_remedy,
)
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.convergence import (
    compute_stalled_fraction,
)
from simcli.studies.boosting.statistics.curves import CurveStatistics, replace_nan
from simcli.studies.boosting.statistics.selections import BEST, FINAL, ORACLE, StoredCurves
from simcli.studies.contrasts import (
    PairwiseTests,
    SelectedValues,
    compute_contrast,
    find_holm_threshold,
    orient_contrast,
    select_significant,
)

MAX_SENTENCES_PER_KIND = 4  # more would obscure the other kinds
MIN_REPORTED_DECREASE = 0.25  # projected, as a fraction of the minimum excess error


@np.errstate(invalid="ignore")  # an infinite mean has no standard error
def build_findings(results: BoostingResults) -> list[str]:
    """Return the findings. Below, `rows` are rows of summary.csv, and PE is prediction error."""
    curves = StoredCurves(results, get_comparison(results.entries).measure)
    rows = results.read_records("summary")
    replicated_rows = [row for row in rows if row["replicates"] > 1]
    return [
        *describe_verdicts(curves, MAX_SENTENCES_PER_KIND),
        *_describe_trends(curves, replicated_rows),
        *_describe_overfitting(curves, replicated_rows),
        *_describe_unconverged_paths(curves, replicated_rows),
        *_describe_stopping_rules(curves, replicated_rows),
        *_describe_stalls(curves.pe_curves, rows),
        *_describe_endings(curves.pe_curves, rows),
    ]


def _get_name(results: BoostingResults, row: Record) -> str:
    return format_cell_name(results, row["cell"], results.swept_keys)


def _get_name_with_size(results: BoostingResults, row: Record) -> str:
    return ", ".join(filter(None, [_get_name(results, row), f"n = {format_number(row['n'])}"]))


def _group_by_combination(results: BoostingResults, rows: Sequence[Record]) -> list[list[Record]]:
    """Return the rows of each combination of swept values, in ascending order of n."""
    groups = defaultdict(list)
    for row in rows:
        groups[results.entries[row["cell"]].combination].append(row)
    return [sorted(group, key=lambda row: row["n"]) for group in groups.values()]


def _format_value(curves: StoredCurves, row: Record, selection: str) -> str:
    """Format the mean of the measure in the cell of `row`, under `BEST` or `FINAL`."""
    if curves.kind == "pe":
        return formatting.format_pe(row, "min" if selection == BEST else "final")
    return formatting.format_confidence_interval(*curves.estimate_value(row["cell"], selection))


def _describe_trends(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """Test the best mean at the largest n against that at the smallest, without pairing."""
    results = curves.results
    is_pe = curves.kind == "pe"
    subject = "minimum excess error" if is_pe else f"best mean {curves.measure.get_noun()}"
    improves, worsens = ("decreases", "increases")[:: curves.measure.sign]
    groups = _group_by_combination(results, rows)
    changes = {
        group[0]["cell"]: compute_contrast(
            curves.get_statistics(group[-1]["cell"]).best_values,
            curves.get_statistics(group[0]["cell"]).best_values,
            paired=False,
        )
        for group in groups
        if len(group) > 1
    }
    significant = select_significant(changes)
    if len(groups) > MAX_SENTENCES_PER_KIND:
        if changes:
            improvement_count = sum(change.difference < 0 for change in significant.values())
            yield (
                f"The {subject} {improves} significantly from the smallest n to the "
                f"largest in {improvement_count} of {format_count(len(changes), 'setting')}."
            )
        return
    combinations = dict.fromkeys(
        entry.combination for entry in results.entries if results.counts[entry.cell_index]
    )
    rates = dict(zip(combinations, results.read_records("rates"), strict=True))
    for first, last in ((group[0], group[-1]) for group in groups):
        rate = rates[results.entries[first["cell"]].combination]
        trend = rate["excess_trend"] if is_pe else None  # rates.csv is about the PE
        start, end = (
            (formatting.format_min_excess(row) if is_pe else _format_value(curves, row, BEST))
            + f" at n = {format_number(row['n'])}"
            for row in (first, last)
        )
        if first is last:
            text = f"is {end}"
        elif trend == "levels off":
            text = f"levels off, and is still {end}"
        elif change := significant.get(first["cell"]):
            direction = improves if change.difference < 0 else worsens
            text = f"{direction} from {start} to {end}"
            if trend == "power":
                text += f". Its power-law exponent is {formatting.format_exponent(rate, 'excess')}"
        elif not math.isfinite(changes[first["cell"]].difference):
            text = f"is {start} and {end}"
        else:
            text = f"shows no significant change with n: it is {start} and {end}"
        yield format_sentence(_get_name(results, first), f"the {subject} {text}")


def find_overfitted_cells(statistics: Mapping[int, CurveStatistics]) -> list[int]:
    """Return the cells whose rise to the final loss is large, or significant by Holm's test."""
    significant = select_significant({cell: statistics[cell].rise for cell in statistics})
    return [cell for cell in statistics if cell in significant or statistics[cell].has_large_rise]


def _describe_overfitting(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """Report how many cells overfit, and the largest rise from the minimum to the final loss."""
    path_rows = {row["cell"]: row for row in rows if row["rounds"] > 1}
    noun = "error" if curves.kind == "pe" else curves.measure.get_noun()
    change, optimum = (
        ("fall", "maximum") if curves.measure.greater_is_better else ("rise", "minimum")
    )
    extent = f"from the {optimum}{'' if curves.kind == 'pe' else f' {noun}'} to the last round"
    rises = {cell: curves.get_statistics(cell).rise for cell in path_rows}
    rises = {cell: rise for cell, rise in rises.items() if math.isfinite(rise.difference)}
    if len(rises) < len(path_rows):
        yield (
            f"The mean {noun} at the last round is not finite in {len(path_rows) - len(rises)} of "
            f"{format_count(len(path_rows), 'cell')}."
        )
    if not rises:
        return
    significant = find_overfitted_cells({cell: curves.get_statistics(cell) for cell in rises})
    cell = max(significant or rises, key=lambda cell: rises[cell].difference)
    row = path_rows[cell]
    name = _get_name_with_size(curves.results, row)
    rise = format_contrast(rises[cell])
    if significant:
        scope = ":"
        if len(rises) > 1:
            scope = f" in {len(significant)} of {len(rises)} cells. At worst ({name}),"
        best_round = curves.select_rounds(cell, BEST).mean_round
        start = f"{_format_value(curves, row, BEST)} near round {format_number(best_round)}"
        end = f"{_format_value(curves, row, FINAL)} at round {format_number(row['rounds'])}"
        yield f"The path overfits{scope} its {noun} {change}s by {rise}, from {start} to {end}."
    elif len(rises) > 1:
        yield (
            f"No significant overfitting, after correction for {len(rises)} cells. The largest "
            f"{change} {extent} ({name}) is {rise}."
        )
    else:
        yield f"No significant overfitting: the {change} {extent} is {rise}."


def _describe_unconverged_paths(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """Report the cells whose loss a longer path would lower, significantly and substantially."""
    projections = {
        row["cell"]: get_projection(curves, row["cell"]) for row in rows if row["rounds"] > 1
    }
    threshold = find_holm_threshold(projection.p_value for projection in projections.values())
    unconverged_rows = [
        row
        for row in rows
        if not (curves.kind == "pe" and row["minimum_reached"])
        and row["cell"] in projections
        and projections[row["cell"]].p_value <= threshold
        and projections[row["cell"]].amount
        > MIN_REPORTED_DECREASE * curves.get_statistics(row["cell"]).min_excess.value
    ]
    if unconverged_rows:
        row = max(unconverged_rows, key=lambda row: projections[row["cell"]].amount)
        yield (
            f"The path has not converged in {len(unconverged_rows)} of "
            f"{format_count(len(projections), 'cell')}. At round {format_number(row['rounds'])} "
            f"({_get_name_with_size(curves.results, row)}) it "
            f"{projections[row['cell']].description}; {get_round_remedy(curves, row['cell'])}."
        )


def _describe_stopping_rules(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """At the largest n of each combination, compare the rule of lowest loss with the oracle."""
    stopped_rows = [row for row in rows if curves.get_stopped_values(row["cell"])]
    groups = _group_by_combination(curves.results, stopped_rows)[:MAX_SENTENCES_PER_KIND]
    largest_rows = {group[-1]["cell"]: group[-1] for group in groups}
    regrets = {
        (cell, label): compute_contrast(
            values, SelectedValues(curves.select_values(cell, ORACLE).values)
        )
        for cell in largest_rows
        for label, values in curves.get_stopped_values(cell).items()
    }
    significant = select_significant(regrets)
    for cell, row in largest_rows.items():
        label, is_best = _rank_rules(curves.get_stopped_values(cell))
        rule = f"“{format_rule(curves.results, label)}”"
        if is_best:
            rule += ", the best of the rules,"
        regret = format_contrast(regrets[cell, label])
        noun = curves.measure.get_noun()
        if not math.isfinite(regrets[cell, label].difference):
            continue
        if (cell, label) in significant:
            verb = "is below" if curves.measure.greater_is_better else "exceeds"
            text = f"the {noun} under {rule} {verb} the oracle's by {regret}"
        else:
            pair = f"{rule} and the oracle{formatting.format_correction(len(regrets))}"
            scope = "" if curves.kind == "pe" else f" in {noun}"
            difference = format_contrast(orient_contrast(regrets[cell, label], curves.measure.sign))
            text = f"there is no significant difference{scope} between {pair}: {difference}"
        yield format_sentence(
            _get_name(curves.results, row), f"at n = {format_number(row['n'])}, {text}"
        )


def _rank_rules(values_by_label: Mapping[str, SelectedValues]) -> tuple[str, bool]:
    """Return the label with the lowest mean, and whether it significantly beats all others."""
    labels = sorted(
        values_by_label, key=lambda label: float(replace_nan(values_by_label[label].values.mean()))
    )
    if len(labels) == 1:
        return labels[0], False
    values = [values_by_label[label] for label in labels]
    indices = range(len(labels))
    tests = PairwiseTests(indices, lambda i, j: compute_contrast(values[i], values[j]))
    return labels[0], all(tests.is_better(0, index) for index in indices[1:])


def _describe_stalls(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """Report each combination's largest n at which the weak learner stops making progress."""
    fractions = {
        row["cell"]: compute_stalled_fraction(curves.get_statistics(row["cell"])) for row in rows
    }
    stalled_rows = [row for row in rows if fractions[row["cell"]] > 0]
    groups = _group_by_combination(curves.results, stalled_rows)
    for group in groups[:MAX_SENTENCES_PER_KIND]:
        row = group[-1]
        count = round(fractions[row["cell"]] * row["replicates"])
        subject = "the path stalls"
        if row["replicates"] > 1:
            subject = f"the path stalls in {count:,} of {row['replicates']:,} replicates"
        remedy = _get_stall_remedy(curves.results.entries[row["cell"]].cell.experiment)
        yield format_sentence(
            _get_name(curves.results, row),
            f"at n = {format_number(row['n'])}, {subject}: the weak learner finds almost no edge, "
            "though the error is well above the Bayes error. The final PE is "
            f"{formatting.format_pe(row, 'final')}{remedy}",
        )


def _get_stall_remedy(experiment: Experiment) -> str:
    """Return a sentence that names a space with an exact learner that satisfies IIa, if any."""
    method = experiment.method
    if not isinstance(method, BoostingMethod):  # a tuned cell has no single space
        return ""
    if space := experiment.find_exact_alternative():
        return f". To avoid the stall, use `hypotheses: {space}`"
    keys = method.space.find_exact_alternative(experiment.dimension)
    if not keys:
        return ""
    space = to_inline_yaml(keys)
    if method.booster.leaf_criterion is not None:
        return f". To avoid the stall, use `booster: adaboost` with `hypotheses: {space}`"
    return f". `hypotheses: {space}` avoids the stall, but needs fewer points or dimensions"


def _describe_endings(curves: StoredCurves, rows: Sequence[Record]) -> Iterator[str]:
    """Report the cells in which paths ended before the last round, and the most affected one."""
    ended_rows = [row for row in rows if row["ended"] > 0]
    if not ended_rows:
        return
    row = max(ended_rows, key=lambda row: row["ended"])
    cell = row["cell"]
    text = (
        f"Paths ended early in {len(ended_rows)} of {format_count(len(rows), 'cell')}. "
        f"In cell {cell}: {formatting.format_ended_paths(row)}."
    )
    method = curves.results.entries[cell].cell.experiment.method
    if has_error_free_tail(curves.get_statistics(cell).rows, method):
        text += " Its booster keeps adding error-free trees, which can still change the PE."
    yield text
