"""The key `comparison`. It affects tables, findings and figures, and is in no cache key."""

from collections.abc import Sequence
from typing import Any

from simcli.config import CellEntry
from simcli.errors import SettingError
from simcli.schema import SettingsModel
from simcli.studies.boosting.measures.base import ScalarMeasure
from simcli.studies.boosting.measures.integrals import IntegralMeasure
from simcli.validation_messages import suggest_name

BOOSTING_SERIES = "boosting"  # in the column `classifier`


class ComparisonSettings(SettingsModel):
    """The scalar measure that ranks the methods, and the method that the others are compared to."""

    measure: str = "pe"
    baseline: str | int | None = None  # a name such as 1 is an integer in YAML


def get_comparison(entries: Sequence[CellEntry[Any]]) -> ComparisonSettings:
    settings: Any = entries[0].settings
    comparison: ComparisonSettings = settings.comparison
    return comparison


def list_method_names(entry: CellEntry[Any]) -> list[str]:
    """Return the values of `comparison.baseline` that match: its classifier and its case."""
    names = [entry.cell.series or BOOSTING_SERIES, entry.swept.get("case")]
    return [str(name) for name in names if name is not None]


def check_comparison(entries: Sequence[CellEntry[Any]]) -> None:
    """Raise `SettingError` unless every cell gives the measure, and some cell is the baseline."""
    comparison = get_comparison(entries)
    if any(get_comparison([entry]) != comparison for entry in entries):
        message = "must be the same in every cell, got several values; set it outside `sweep`"
        raise SettingError("comparison", message)
    names = dict.fromkeys(name for entry in entries for name in list_method_names(entry))
    if comparison.baseline is not None and str(comparison.baseline) not in names:
        hint = suggest_name(str(comparison.baseline), names)
        message = f"must name a classifier or a case, got {comparison.baseline!r}; {hint}"
        raise SettingError("comparison.baseline", message)
    if comparison.measure != "pe":
        for entry in entries:
            _check_measure(entry, comparison.measure)


def _check_measure(entry: CellEntry[Any], kind: str) -> None:
    settings: Any = entry.settings
    listed = {item.kind: item for item in settings.measures if isinstance(item, ScalarMeasure)}
    if kind not in listed:
        raise SettingError(
            "comparison.measure",
            f"must be pe or a scalar measure that is listed under `measures`, got {kind!r}; "
            f"{suggest_name(kind, ['pe', *listed])}",
        )
    measure = listed[kind]
    experiment = entry.cell.experiment
    is_defined = not isinstance(measure, IntegralMeasure) or measure.is_defined(experiment)
    if not (is_defined and measure.supports_method(experiment.method)):
        method = f"the classifier {entry.cell.series}" if entry.cell.series else "the booster"
        method += f" in cell {entry.cell_index}"
        reason = "does not support it" if is_defined else "gives no probabilities"
        raise SettingError(
            "comparison.measure",
            f"must be a measure that every method can give, got {kind}, and {method} {reason}; "
            "choose another measure, or remove that method",
        )
