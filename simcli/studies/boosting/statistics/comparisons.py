"""Paired differences between methods. Equal seed, distribution and n mean equal samples."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

lazy import pandas as pd

from simcli.runner import TableColumns
from simcli.studies.boosting.comparison_settings import get_comparison, list_method_names
from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.curves import CurveStatistics
from simcli.studies.boosting.statistics.selections import StoredCurves
from simcli.studies.contrasts import (
    MAX_HOLM_GROUP_SIZE,
    Contrast,
    PairwiseTests,
    compute_paired_contrast,
    select_significant,
)
from simcli.studies.estimates import compute_standard_error, estimate_mean


def convert_to_columns(rows: list[dict[str, Any]]) -> TableColumns:
    """Transpose `rows`. A key that a row lacks becomes None."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


class ComparisonGroup:
    """Cells that have the same samples. A pair is compared on the replicates that both have.

    Attributes
    ----------
    rule : str or None
        The label of the stopping rule to compare under: the first cross-validation, or else the
        first schedule. If the cells list different rules, the first label in sorted order.
    is_cross_validated : bool
        Whether `rule` chooses the round from the data.
    """

    def __init__(self, curves: StoredCurves, cells: Sequence[int]) -> None:
        self.curves = curves
        self.cells = cells
        self.get_contrast = functools.cache(self._compute_contrast)
        self.get_tests = functools.cache(self._build_tests)
        rules = [
            (rule.kind != "cv", index, label)
            for cell in cells
            if (measure := curves.get_stopping_measure(cell))
            for index, (label, rule) in enumerate(measure.rules.items())
        ]
        self.rule = min(rules)[-1] if rules else None
        self.is_cross_validated = any(not is_schedule for is_schedule, _, _ in rules)

    def count_shared_replicates(self, *cells: int) -> int:
        return min(self.curves.results.counts[cell] for cell in cells)

    @functools.cached_property
    def baseline(self) -> int:
        """The first cell that `comparison.baseline` names, or else the first cell."""
        entries = self.curves.results.entries
        name = get_comparison(entries).baseline
        matches = (cell for cell in self.cells if str(name) in list_method_names(entries[cell]))
        return self.cells[0] if name is None else next(matches, self.cells[0])

    @property
    def has_all_pairs(self) -> bool:
        return len(self.cells) <= MAX_HOLM_GROUP_SIZE

    @functools.cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The (cell, other_cell) of contrasts.csv. The baseline is only ever `other_cell`."""
        others = [cell for cell in self.cells if cell != self.baseline]
        pairs = [(cell, self.baseline) for cell in others]
        if self.has_all_pairs:
            pairs += [(cell, earlier) for earlier, cell in itertools.combinations(others, 2)]
        return pairs

    def find_significant_pairs(self, selection: str) -> dict[tuple[int, int], Contrast]:
        """Return the contrasts of the `pairs` that pass Holm's test."""
        return select_significant(
            {pair: self.get_contrast(selection, *pair) for pair in self.pairs}
        )

    def _compute_contrast(self, selection: str, *pair: int) -> Contrast:
        """Return the loss of the first cell of `pair` minus that of the second."""
        count = self.count_shared_replicates(*pair)
        first, second = (self.curves.select_values(cell, selection, count) for cell in pair)
        return compute_paired_contrast(first, second)

    def _build_tests(self, selection: str) -> PairwiseTests:
        return PairwiseTests(self.cells, functools.partial(self.get_contrast, selection))


def partition_by_samples(results: BoostingResults) -> list[list[int]]:
    """Partition the cells that have replicates into lists that have the same samples."""
    groups = defaultdict(list)
    for entry in results.entries:
        if results.counts[entry.cell_index]:
            groups[entry.cell.experiment.get_sample_key()].append(entry.cell_index)
    return list(groups.values())


def group_by_samples(curves: StoredCurves) -> list[ComparisonGroup]:
    """Return each group of at least two cells that have replicates of the same samples."""
    partition = partition_by_samples(curves.results)
    return [ComparisonGroup(curves, cells) for cells in partition if len(cells) > 1]


def select_baseline_contrasts(results: BoostingResults) -> pd.DataFrame:
    """Return the rows of contrasts.csv for the `comparison.measure` that subtract a baseline."""
    table = results.table("contrasts")
    if table.empty:
        return table
    table = table[table["measure"] == get_comparison(results.entries).measure]
    return table[~table["other_cell"].isin(table["cell"])]


def build_comparison_table(results: BoostingResults) -> TableColumns:
    """Return comparisons.csv: each cell minus the first cell that has the same samples."""
    groups = group_by_samples(StoredCurves(results))
    rows = [_build_row(group, cell) for group in groups for cell in group.cells[1:]]
    return convert_to_columns(sorted(rows, key=lambda row: row["cell"]))


def _build_row(group: ComparisonGroup, cell: int) -> dict[str, Any]:
    baseline = group.cells[0]
    count = group.count_shared_replicates(cell, baseline)
    row = {
        **group.curves.results.entries[cell].labels,
        "baseline_cell": baseline,
        "replicates": count,
    }
    return row | _estimate_differences(
        group.curves.get_statistics(cell, count), group.curves.get_statistics(baseline, count)
    )


def _estimate_differences(first: CurveStatistics, second: CurveStatistics) -> dict[str, Any]:
    """Estimate `first` − `second`. `_error` adds both cells' other errors to the paired `_se`."""
    row: dict[str, Any] = {}
    for name, values, error in [
        ("min", (first.at_best, second.at_best), first.min_excess_error + second.min_excess_error),
        (
            "final",
            (first.at_last, second.at_last),
            first.final_excess_error + second.final_excess_error,
        ),
    ]:
        row |= estimate_mean(f"{name}_pe_difference", values[0] - values[1])
        # Sobol scoring adds the Bayes error, whose tolerance cancels only if both cells add it.
        if bool(first.integration.point_mass) != bool(second.integration.point_mass):
            error += first.integration.bayes_error_tolerance
        if first.replicate_count > 1:
            error += row[f"{name}_pe_difference_se"] - sum(map(compute_standard_error, values))
        row[f"{name}_pe_difference_error"] = error
    return row
