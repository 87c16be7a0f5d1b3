"""The findings that rank methods: which has the best `comparison.measure` on the same samples."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from simcli.report.formatting import format_number
from simcli.studies.boosting.comparison_settings import get_comparison
from simcli.studies.boosting.report.formatting import format_contrast, format_correction
from simcli.studies.boosting.report.labels import (
    format_cell_name,
    format_rule,
    format_sentence,
    split_swept_keys,
)
from simcli.studies.boosting.statistics.comparisons import ComparisonGroup, group_by_samples
from simcli.studies.boosting.statistics.convergence import Projection, project_decrease
from simcli.studies.boosting.statistics.selections import BEST, FINAL, StoredCurves
from simcli.studies.contrasts import orient_contrast

MAX_LISTED_NAMES = 2  # more methods are counted and not named


class MethodVerdict(NamedTuple):
    """The outcome of a group's tests under one selection. All integers are cell indices.

    `leader` has the lowest mean loss. Other cells are in `tied` (no significant difference),
    `unconverged` (significantly worse, but a longer path may close the gap) or `beaten`, each in
    ascending order of the mean. A cell whose mean is not finite is in no list.
    """

    leader: int
    tied: list[int]
    unconverged: list[int]
    beaten: list[int]

    @property
    def outcome(self) -> tuple[int | None, set[int]]:
        """The leader if it beats any cell, and the cells that it beats."""
        return self.leader if self.beaten else None, set(self.beaten)


def get_projection(curves: StoredCurves, cell: int) -> Projection:
    statistics = curves.get_statistics(cell)
    experiment = curves.results.entries[cell].cell.experiment.with_stored_rounds(statistics.rows)
    pe_statistics = curves.pe_curves.get_statistics(cell)
    projection = project_decrease(statistics, experiment.method, pe_statistics)
    if statistics.scale.sign < 0:
        description = projection.description.replace("decreasing", "increasing")
        return projection._replace(description=description)
    return projection


def get_round_remedy(curves: StoredCurves, cell: int) -> str:
    """Return how to lengthen the path of `cell`. The key `rounds` does not affect a classifier."""
    name = curves.results.entries[cell].cell.series
    return (
        f"raise `n_estimators` or its equivalent in `classifiers.{name}`"
        if name
        else "raise `rounds`"
    )


def _rank_cells(group: ComparisonGroup, selection: str) -> list[int]:
    """Return the cells of `group` whose mean loss is finite, in ascending order of that mean."""
    means = {
        cell: group.curves.select_values(cell, selection).values.mean() for cell in group.cells
    }
    return sorted((cell for cell in means if math.isfinite(means[cell])), key=means.__getitem__)


def decide_verdict(group: ComparisonGroup, selection: str) -> MethodVerdict:
    """Test each cell of `group` against the best, with the rounds that `selection` picks."""
    tests = group.get_tests(selection)
    curves = group.curves
    ranking = _rank_cells(group, selection) or [group.cells[0]]
    # With unequal replicate counts, the lowest mean can lose on the replicates that a pair shares.
    unbeaten = (
        cell for cell in ranking if not any(tests.is_better(other, cell) for other in ranking)
    )
    verdict = MethodVerdict(next(unbeaten, ranking[0]), [], [], [])
    ranking.remove(verdict.leader)
    # A schedule stops at the same round however long the path is.
    depends_on_horizon = selection != group.rule or group.is_cross_validated
    for cell in ranking:
        gap = tests.get_contrast(cell, verdict.leader).difference
        if not tests.is_better(verdict.leader, cell):
            verdict.tied.append(cell)
        elif depends_on_horizon and _can_close_gap(curves, cell, gap):
            verdict.unconverged.append(cell)
        else:
            verdict.beaten.append(cell)
    return verdict


def _can_close_gap(curves: StoredCurves, cell: int, gap: float) -> bool:
    """Return whether the projected decrease of `cell` reaches `gap` or its whole excess error."""
    amount = get_projection(curves, cell).amount
    return amount > 0 and amount >= min(gap, curves.get_statistics(cell).min_excess.value)


def describe_verdicts(curves: StoredCurves, max_group_count: int) -> Iterator[str]:
    """Yield the verdicts at the largest finite n of the first `max_group_count` distributions."""
    results = curves.results
    sizes = [entry.cell.experiment.n for entry in results.entries]
    groups = [
        group
        for group in group_by_samples(curves)
        if sizes[group.cells[0]] < math.inf and group.count_shared_replicates(*group.cells) > 1
    ]
    largest = {
        frozenset(results.entries[cell].combination for cell in group.cells): group
        for group in sorted(groups, key=lambda group: sizes[group.cells[0]])
    }
    for group in list(largest.values())[:max_group_count]:
        varied_keys, shared_keys = split_swept_keys(results, group.cells)
        names = {cell: f"“{format_cell_name(results, cell, varied_keys)}”" for cell in group.cells}
        subject = format_cell_name(results, group.cells[0], shared_keys)
        for selection, condition in _choose_selections(group):
            text = ". ".join(_iter_clauses(group, selection, names))
            size = format_number(sizes[group.cells[0]])
            if curves.kind != "pe":
                condition += f", by {curves.measure.get_noun()}"
                if curves.measure.greater_is_better:
                    condition += " (greater is better)"
            yield format_sentence(subject, f"at n = {size}{condition}, {text}")


def _iter_clauses(
    group: ComparisonGroup, selection: str, names: Mapping[int, str]
) -> Iterator[str]:
    """Yield the sentences of a verdict. Each is supported by rows of contrasts.csv."""
    ranking = _rank_cells(group, selection)
    if len(ranking) < 2:
        method = f"only {names[ranking[0]]}" if ranking else "no method"
        yield f"{method} has a finite mean"
        return
    if group.has_all_pairs:
        yield _format_verdict(group, selection, names)
        if get_comparison(group.curves.results.entries).baseline is not None and len(ranking) > 2:
            text = _format_baseline_verdict(group, selection, names)
            yield text[0].upper() + text[1:]
    else:
        yield _format_baseline_verdict(group, selection, names)
    if untested := [cell for cell in group.cells if cell not in ranking]:
        yield f"The mean is not finite for {_list_names(untested, names)}"


def _format_baseline_verdict(
    group: ComparisonGroup, selection: str, names: Mapping[int, str]
) -> str:
    significant = group.find_significant_pairs(selection)
    differences = [
        contrast.difference
        for (_, other), contrast in significant.items()
        if other == group.baseline
    ]
    better_count = sum(difference < 0 for difference in differences)
    cell = next(cell for cell in _rank_cells(group, selection) if cell != group.baseline)
    contrast = group.get_contrast(selection, cell, group.baseline)
    difference = format_contrast(orient_contrast(contrast, group.curves.measure.sign))
    return (
        f"the baseline {names[group.baseline]} is significantly worse than {better_count:,} of the "
        f"{len(group.cells) - 1:,} other methods, and significantly better than "
        f"{len(differences) - better_count:,}. The best of those, {names[cell]}, differs "
        f"from it by {difference}"
    )


def _list_names(cells: list[int], names: Mapping[int, str]) -> str:
    if len(cells) > MAX_LISTED_NAMES:
        return f"{len(cells)} other methods"
    return " and ".join(names[cell] for cell in cells)


def _choose_selections(group: ComparisonGroup) -> Iterator[tuple[str, str]]:
    """Yield each selection that gets a verdict, with the phrase that names it."""
    if group.rule:
        yield group.rule, f", under “{format_rule(group.curves.results, group.rule)}”"
    if group.is_cross_validated:
        return
    if all(len(group.curves.get_statistics(cell).rounds) == 1 for cell in group.cells):
        yield FINAL, ""
        return
    yield BEST, " and the best rounds, chosen with knowledge of the true distribution"
    if decide_verdict(group, FINAL).outcome != decide_verdict(group, BEST).outcome:
        yield FINAL, " and the last round"


def _format_verdict(group: ComparisonGroup, selection: str, names: Mapping[int, str]) -> str:
    tests = group.get_tests(selection)
    leader, tied, unconverged, beaten = decide_verdict(group, selection)

    def format_gap(cell: int) -> str:
        return format_contrast(tests.get_contrast(cell, leader))

    if not tied and not unconverged:
        return f"{names[leader]} wins, by {format_gap(beaten[0])} over {names[beaten[0]]}"
    clauses = []
    if tied:
        correction = format_correction(tests.pair_count)
        pair = f"{names[tied[0]]} and {names[leader]}"
        clause = f"there is no significant difference between {pair}{correction}"
        difference = orient_contrast(tests.get_contrast(tied[0], leader), group.curves.measure.sign)
        clauses.append(f"{clause}: {format_contrast(difference)}")
        if tied[1:]:
            clauses.append(
                f"Nor does {names[leader]} differ significantly from {_list_names(tied[1:], names)}"
            )
    if unconverged:
        cell = unconverged[0]
        state = get_projection(group.curves, cell).description
        opening = "" if tied else "there is no winner yet: "
        clauses.append(
            f"{opening}{names[leader]} leads by {format_gap(cell)} over {names[cell]}, which "
            f"{state} and may close that gap; {get_round_remedy(group.curves, cell)}"
        )
        if unconverged[1:]:
            clauses.append(
                f"A longer path may also close the gap for {_list_names(unconverged[1:], names)}"
            )
    if beaten:
        clauses.append(f"{names[leader]} is significantly better than {_list_names(beaten, names)}")
    return ". ".join(clauses)
