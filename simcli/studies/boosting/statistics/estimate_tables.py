"""estimates.csv and contrasts.csv: every scalar measure under every selection."""

import functools
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from simcli.studies.boosting.results import BoostingResults
from simcli.studies.boosting.statistics.comparisons import ComparisonGroup, partition_by_samples
from simcli.studies.boosting.statistics.selections import (
    FIXED_SELECTIONS,
    StoredCurves,
    find_scalar_measures,
)
from simcli.studies.contrasts import orient_contrast
from simcli.studies.estimates import compute_standard_error

type Records = list[dict[str, Any]]


@np.errstate(invalid="ignore")  # an infinite mean has no standard error
def build_estimate_records(results: BoostingResults) -> tuple[Records, Records]:
    """Return the rows of estimates.csv and of contrasts.csv."""
    estimates: Records = []
    contrasts: Records = []
    for cells in partition_by_samples(results):
        load_rows = functools.cache(results.load_rows)
        selections = _list_selections(StoredCurves(results, "pe", load_rows), cells)
        kinds = (kind for cell in cells for kind in find_scalar_measures(results, cell))
        for kind in dict.fromkeys(kinds):
            curves = StoredCurves(results, kind, load_rows)
            group = ComparisonGroup(curves, [cell for cell in cells if kind in load_rows(cell)])
            for selection in selections:
                estimates += [_build_estimate(curves, cell, selection) for cell in group.cells]
                contrasts += _iter_contrasts(group, selection)
    return sorted(estimates, key=itemgetter("cell")), sorted(
        contrasts, key=itemgetter("cell", "other_cell")
    )


def _list_selections(curves: StoredCurves, cells: Sequence[int]) -> list[str]:
    """Return the `FIXED_SELECTIONS`, and the label of each rule that one of `cells` has."""
    labels = list(FIXED_SELECTIONS)
    for cell in cells:
        settings: Any = curves.results.entries[cell].settings
        labels += [rule.label for rule in settings.stopping]
        if measure := curves.get_stopping_measure(cell):
            labels += measure.rules
    return list(dict.fromkeys(labels))


def _build_estimate(curves: StoredCurves, cell: int, selection: str) -> dict[str, Any]:
    scale = curves.get_statistics(cell).scale
    selected = curves.select_rounds(cell, selection)
    value, low, high = curves.estimate_value(cell, selection)
    return {
        **curves.results.entries[cell].labels,
        "measure": curves.kind,
        "selection": selection,
        "mean_round": float(selected.mean_round),
        "value": value,
        "value_se": compute_standard_error(selected.losses.values)
        if math.isfinite(value)
        else None,
        "value_low": low,
        "value_high": high,
        "bayes_value": scale.sign * scale.bayes_loss if scale.bayes_loss > -math.inf else None,
    }


def _iter_contrasts(group: ComparisonGroup, selection: str) -> Iterator[dict[str, Any]]:
    curves = group.curves
    significant = group.find_significant_pairs(selection)
    for pair in group.pairs:
        cell, other_cell = pair
        count = group.count_shared_replicates(*pair)
        first, second = (curves.select_values(member, selection, count) for member in pair)
        statistics = curves.get_statistics(cell)
        contrast = orient_contrast(group.get_contrast(selection, *pair), statistics.scale.sign)
        difference, low, high, _ = contrast
        standard_error = None
        if math.isfinite(difference):
            standard_error = compute_standard_error(first.values - second.values)
            if statistics.is_population:
                half_width = first.tolerance + second.tolerance
                low = difference - half_width
                high = difference + half_width
        yield {
            "cell": cell,
            "other_cell": other_cell,
            "n": curves.results.entries[cell].labels["n"],
            "measure": curves.kind,
            "selection": selection,
            "replicates": count,
            "difference": difference,
            "difference_se": standard_error,
            "difference_low": low,
            "difference_high": high,
            "significant": pair in significant,
        }
