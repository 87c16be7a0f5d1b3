"""CSV tables, written a part at a time so that memory does not grow with the number of cells."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json
lazy import pandas as pd

from simcli.runner.storage.files import write_atomically

# Columns by name, in order. A scalar fills its column; None and NaN are written as empty.
TableColumns = Mapping[str, Any]

# A spreadsheet evaluates text with this prefix as a formula, unless an apostrophe escapes it.
_FORMULA_PREFIX = r"'*[=+\-@\t\r]"
_ROWS_PER_WRITE = 20_000


def write_tables(directory: Path, parts: Iterable[Mapping[str, TableColumns]]) -> list[str]:
    """Write `<stem>.csv` for each stem in `parts` once all are complete, and return the names."""
    with contextlib.ExitStack() as stack:
        writers: dict[str, _TableWriter] = {}
        for tables in parts:
            for stem, table in tables.items():
                row_count = max((len(v) for v in table.values() if _is_column(v)), default=1)
                if not (table and row_count):
                    continue
                if stem not in writers:
                    path = stack.enter_context(write_atomically(directory / f"{stem}.csv"))
                    writers[stem] = _TableWriter(path)
                writers[stem].append_rows(table, row_count)
    return [f"{stem}.csv" for stem in writers]


def read_table(path: Path, text_columns: Sequence[str]) -> pd.DataFrame:
    """Read a table. `text_columns` keep their exact text, even `NA`, `007` or `=1`."""
    table = pd.read_csv(
        path,
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    for name in table:
        if pd.api.types.is_string_dtype(table[name]):
            texts = [text for text in table[name].unique() if isinstance(text, str)]
            unescaped = {text: text[1:] for text in texts if re.match(f"'{_FORMULA_PREFIX}", text)}
            table[name] = table[name].replace(unescaped)
    return table


def read_records(path: Path, max_rows: int) -> list[dict[str, Any]]:
    """Read the first `max_rows` rows, with numbers and Booleans parsed, without loading pandas."""

    def parse_field(field: str) -> Any:
        for parse in (int, float):
            with contextlib.suppress(ValueError):
                return parse(field or "nan")
        return {"True": True, "False": False}.get(field, field)

    with path.open(encoding="utf-8", newline="") as file:
        rows = itertools.islice(csv.DictReader(file), max_rows)
        return [{name: parse_field(field) for name, field in row.items()} for row in rows]


class _TableWriter:
    """Appends rows to the CSV file at `path`, whose header grows as new columns appear."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: list[str] = []

    def append_rows(self, table: TableColumns, row_count: int) -> None:
        if new_columns := [name for name in table if name not in self.columns]:
            self._add_columns(new_columns)
        values: list[Any] = [table.get(name) for name in self.columns]
        with self.path.open("a", encoding="utf-8", newline="") as file:
            for start in range(0, row_count, _ROWS_PER_WRITE):
                stop = min(start + _ROWS_PER_WRITE, row_count)
                columns = [
                    _format_column(value[start:stop])
                    if _is_column(value)
                    else itertools.repeat(_format_field(value), stop - start)
                    for value in values
                ]
                file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")

    def _add_columns(self, new_columns: list[str]) -> None:
        """Rewrite the file with the columns `new_columns`, which are empty in existing rows."""
        with (
            write_atomically(self.path) as new_path,
            new_path.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*self.columns, *new_columns])
            if self.columns:
                with self.path.open(encoding="utf-8", newline="") as old_file:
                    rows = itertools.islice(csv.reader(old_file), 1, None)
                    writer.writerows(row + [""] * len(new_columns) for row in rows)
        self.columns += new_columns


def _is_column(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def _format_column(column: Any) -> list[str]:
    values = column.tolist() if hasattr(column, "tolist") else column
    if isinstance(column, np.ndarray) and column.dtype.kind in "fiu":
        return _format_numbers(values)
    return [_format_field(value) for value in values]


def _format_numbers(values: list[float]) -> list[str]:
    """Return the shortest round-trip digits, as `repr` does but ten times as fast."""
    text = to_json(values, inf_nan_mode="constants").decode()
    return text[1:-1].replace("NaN", "").replace("Infinity", "inf").split(",")


def _format_field(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, float):
        return _format_numbers([value])[0]
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if re.match(_FORMULA_PREFIX, value) else value
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text
