"""Validation of each combination of a sweep, and its expansion to cells.

Cells may form series, such as one per method. A swept key multiplies only the series it affects.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import ValidationError

from simcli.config.document import Document
from simcli.config.inputs import FileLoader
from simcli.config.settings import STUDY_KEYS, Settings, StudyTypeProtocol
from simcli.config.sweep import MAX_CELLS, Combination, Sweep, assign_setting, has_prefix
from simcli.errors import InputError, SettingError
from simcli.validation_messages import (
    ConfigError,
    KeyPath,
    describe_validation_error,
    select_error_details,
)

MAX_CELLS_WITH_DUPLICATES = 20 * MAX_CELLS  # before `_arrange_by_series` removes the duplicates

type RestoreCells = Callable[[Any], Sequence[Any]]  # from one combination's settings to its cells


@dataclass(frozen=True)
class CellEntry[CellT: Any]:
    """A cell, with its index and its swept values in the study."""

    cell_index: int
    combination: int  # an index shared by the cells that differ only in `cell.labels`
    # As in the tables: numbers, text such as "trees(leaves=4)", or None for a key with no effect.
    swept: Mapping[str, Any]
    settings: Settings
    cell: CellT

    @property
    def labels(self) -> dict[str, Any]:
        """The leading columns of the cell's rows in every table."""
        return {"cell": self.cell_index, **self.swept, **self.cell.labels}


class _CellGroup(NamedTuple):
    """The cells of one series in one combination of the swept values."""

    series: str  # empty for the study type's default series
    labels: Mapping[str, Any]  # by column
    combination: Combination
    settings: Settings
    cells: Sequence[Any]


@dataclass
class CellPlanner:
    document: Document
    study_type: StudyTypeProtocol
    sweep: Sweep
    file_loader: FileLoader
    restore_cells: RestoreCells | None  # replaces `study_type.plan_cells` for stored results

    def plan_entries(self) -> list[CellEntry[Any]]:
        entries: list[CellEntry[Any]] = []
        for index, group in enumerate(self._collect_groups()):
            for cell in group.cells:
                entries.append(CellEntry(len(entries), index, group.labels, group.settings, cell))
                try:
                    if self.restore_cells is None:  # stored results open whatever is installed
                        cell.check_dependencies()
                except InputError as error:
                    raise self._convert_error(error, group.combination) from None
        if self.restore_cells is None:
            try:
                self.study_type.check_entries(entries)
            except InputError as error:
                raise self._convert_error(error, next(self.sweep.iter_combinations())) from None
        return entries

    def _collect_groups(self) -> list[_CellGroup]:
        limit_message = f"the study is over the limit of {MAX_CELLS:,} cells"
        groups = []
        cell_count = 0
        has_series = False
        for group in self._iter_groups():
            groups.append(group)
            cell_count += len(group.cells)
            has_series |= bool(group.series)
            if cell_count > (MAX_CELLS_WITH_DUPLICATES if has_series else MAX_CELLS):
                raise self.document.create_error((), limit_message)
        if has_series:
            groups = list(_arrange_by_series(groups, self.sweep, *self.study_type.series_column))
        if sum(len(group.cells) for group in groups) > MAX_CELLS:
            raise self.document.create_error((), limit_message)
        return groups

    def _iter_groups(self) -> Iterator[_CellGroup]:
        model = self.study_type.settings_model
        # A known key with a null value takes its default.
        base_data = {
            key: value
            for key, value in self.document.data.items()
            if key not in STUDY_KEYS and (value is not None or key not in model.model_fields)
        }
        for combination in self.sweep.iter_combinations():
            data = base_data
            for key_path, value, _ in combination.assignments:
                data = assign_setting(data, key_path, value, model)
            try:
                settings = model.model_validate(data, context=self.file_loader)
                cells = (self.restore_cells or self.study_type.plan_cells)(settings)
            except ValidationError as error:
                error_path, message = describe_validation_error(error, model, data, STUDY_KEYS)
                cause = select_error_details(error)["type"]
                raise self._create_error(error_path, message, combination, cause) from None
            except InputError as error:
                raise self._convert_error(error, combination) from None
            for series, members in itertools.groupby(cells, lambda cell: cell.series):
                yield _CellGroup(series, combination.labels, combination, settings, list(members))

    def _convert_error(self, error: InputError, combination: Combination) -> ConfigError:
        key_path = tuple(error.key.split(".")) if isinstance(error, SettingError) else ()
        return self._create_error(key_path, str(error), combination)

    def _create_error(
        self, key_path: KeyPath, message: str, combination: Combination, cause: str = ""
    ) -> ConfigError:
        """Return an error located in the sweep if it sets `key_path`, or else at `key_path`."""
        for item in reversed(combination.assignments):
            if has_prefix(key_path, item.key_path):
                origin = (*item.origin, *key_path[len(item.key_path) :])
                return self.document.create_error(key_path, message, origin, cause)
        if key_path and key_path not in self.document.locations:
            for item in combination.assignments:
                if has_prefix(item.key_path, key_path):
                    return self.document.create_error(key_path, message, item.origin, cause)
        # An error in the first combination is most likely not caused by the sweep.
        if not combination.is_first:
            labels = ", ".join(f"{key} is {label}" for key, label in combination.labels.items())
            message += f" (where {labels})"
        return self.document.create_error(key_path, message, cause=cause)


def _arrange_by_series(
    groups: Sequence[_CellGroup], sweep: Sweep, column: str, default_name: str
) -> Iterator[_CellGroup]:
    """Yield the distinct `groups` by series, with the series' name as the last label, `column`."""
    groups_by_series: dict[str, list[_CellGroup]] = {"": []}
    for group in groups:
        groups_by_series.setdefault(group.series, []).append(group)
    for name, members in groups_by_series.items():
        fingerprints = [tuple(cell.get_fingerprint() for cell in item.cells) for item in members]
        unused_keys = [k for k in sweep.axes if not _has_effect(k, sweep, members, fingerprints)]
        series_labels = {**dict.fromkeys(unused_keys), column: name or default_name}
        seen = set()
        for group, fingerprint in zip(members, fingerprints, strict=True):
            if fingerprint not in seen:
                seen.add(fingerprint)
                yield group._replace(labels={**group.labels, **series_labels})


def _has_effect(
    key: str, sweep: Sweep, groups: Sequence[_CellGroup], fingerprints: Sequence[Any]
) -> bool:
    """Whether a change of `key` alone ever changes or removes the cells of a series' `groups`."""
    slices = defaultdict(list)  # the fingerprints along `key`, by the other keys' labels
    for group, fingerprint in zip(groups, fingerprints, strict=True):
        slices[tuple(v for k, v in group.labels.items() if k != key)].append(fingerprint)
    return any(len(set(row)) > 1 or len(row) < len(sweep.axes[key]) for row in slices.values())
