"""Tables of text cells: CSV files with any common separator, and numbers in either locale.

Every row keeps its location in the file, for error messages.
"""

import io
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from simcli.arrays import Floats
from simcli.errors import InputError

SEPARATORS = ",;\t|"
MAX_TITLE_LINES = 50
EXTRA_COLUMNS = 3  # read past the header, to distinguish trailing separators from surplus cells
_QUOTING_HINT = "put quotes around a name or a number that contains the separator"


class Column(NamedTuple):
    name: str
    cells: Sequence[str]  # "" for a missing value


@dataclass(frozen=True)
class TextTable:
    file_name: str
    columns: Sequence[Column]
    locations: Sequence[str]  # of each row, such as "data.csv, row 2"
    default_decimal_mark: str = "."

    def find_column(self, name: str) -> Column | None:
        """Return the column called exactly `name`, or else the result of `match_column`."""
        matches = [column for column in self.columns if column.name == name]
        return matches[0] if len(matches) == 1 else self.match_column(normalize_text(name).lower())

    def match_column(self, heading: str) -> Column | None:
        """Return the column whose name is the lowercase `heading`, ignoring its case and unit."""
        matches = [
            column
            for column in self.columns
            if heading in (normalize_heading(column.name), column.name.lower())
        ]
        if len(matches) > 1:
            names = f"{matches[0].name!r} and {matches[1].name!r}"
            raise InputError(f"{self.file_name}: there are two columns called {heading}, {names}")
        return matches[0] if matches else None

    def parse_numbers(self, column: Column, quantity: str, default: float | None = None) -> Floats:
        """Parse `column`, with `default` for empty cells. `quantity` names it in error messages.

        One decimal mark applies to all cells. `1,500` is accepted only if the column determines it.
        """
        cells = {row: cell.replace("−", "-") for row, cell in enumerate(column.cells) if cell}
        if default is None and len(cells) < len(column.cells):
            raise InputError(f"{self.locations[column.cells.index('')]}: the {quantity} is missing")
        default_mark = self.default_decimal_mark
        other_mark = "." if default_mark == "," else ","
        invalid_rows = {
            mark: [row for row, cell in cells.items() if not _NUMBER_PATTERNS[mark].fullmatch(cell)]
            for mark in (default_mark, other_mark)
        }
        mark = min(invalid_rows, key=lambda mark: len(invalid_rows[mark]))
        if invalid_rows[mark]:
            row = invalid_rows[mark][0]
            raise InputError(
                f"{self.locations[row]}: the {quantity} must be a number like 1500 or 1{mark}5, "
                f"got {cells[row]!r}"
            )
        is_ambiguous = not any(invalid_rows.values())
        values = np.full(len(column.cells), default, float)
        for row, cell in cells.items():
            if is_ambiguous and other_mark in cell:
                raise InputError(
                    f"{self.locations[row]}: in the {quantity} {cell!r}, {other_mark!r} may mark "
                    f"decimals or thousands: write {cell.replace(other_mark, default_mark)} or "
                    f"{cell.replace(other_mark, '')}"
                )
            values[row] = float(re.sub(rf"[^-+\deE{mark}]", "", cell).replace(",", "."))
        return values


def _compile_number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    integer = rf"(\d+|[1-9]\d{{0,2}}([{group_mark}\s'’]\d{{3}})+)"
    return re.compile(rf"[-+]?({integer}([{decimal_mark}]\d*)?|[{decimal_mark}]\d+)([eE][-+]?\d+)?")


_NUMBER_PATTERNS = {".": _compile_number_pattern(".", ","), ",": _compile_number_pattern(",", ".")}


def decode_text(file_name: str, content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError:
        raise InputError(f"{file_name} is not UTF-8 text: save it as UTF-8") from None


def normalize_text(value: object) -> str:
    """Collapse whitespace and compose accents, so that equivalent strings compare equal."""
    return " ".join(unicodedata.normalize("NFC", str(value)).split())


def normalize_heading(text: str) -> str:
    """Remove a heading's unit, punctuation and case: `Mass (kg)` becomes `mass`."""
    return re.sub(r"[(\[].*", "", text).strip().strip('"#:*').strip().lower()


def read_csv(file_name: str, content: bytes, required: Sequence[str], max_rows: int) -> TextTable:
    """Read a table whose header is the first line with all the `required` normalised headings.

    Cells stay text, even `NA` and `007`. Blank rows, repeated headers and unnamed columns are
    dropped. `max_rows` bounds the work: a file with over twice as many lines is rejected unparsed.
    """
    text = decode_text(file_name, content)
    title_count, separator, column_count = _find_header(file_name, text, required)
    line_count = text.count("\n")
    if line_count > 2 * max_rows + MAX_TITLE_LINES:
        raise InputError(f"{file_name} must have at most {max_rows:,} rows, got {line_count:,}")
    try:
        frame = pd.read_csv(
            # Titles become blank lines, so that pandas' line numbers are those of the file.
            io.StringIO("\n" * title_count + text.split("\n", title_count)[-1]),
            sep=separator,
            names=range(column_count + EXTRA_COLUMNS),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = str(error).strip().split("error: ")[-1]
        raise InputError(f"{file_name}: {cause}; {_QUOTING_HINT}") from None
    frame = frame.map(normalize_text).set_axis(range(1, len(frame) + 1))
    header = frame.iloc[title_count]
    body = frame.iloc[title_count + 1 :]
    body = body[(body != "").any(axis=1) & (body != header).any(axis=1)]
    headings = [normalize_heading(cell) for cell in header]
    for name in required:
        if headings.count(name) > 1:
            raise InputError(f"{file_name}, row {header.name}: there are two columns called {name}")
    if body.empty:
        raise InputError(f"{file_name} has no rows below its header")
    indices = [index for index, heading in enumerate(headings) if heading]
    has_surplus = (body.iloc[:, indices[-1] + 1 :] != "").any(axis=1)
    if has_surplus.any():
        location = f"{file_name}, row {has_surplus.idxmax()}"
        raise InputError(f"{location}: there are more cells than headings; {_QUOTING_HINT}")
    columns = [Column(header.iloc[index], body[index].tolist()) for index in indices]
    locations = [f"{file_name}, row {row}" for row in body.index]
    return TextTable(file_name, columns, locations, "," if separator == ";" else ".")


def _find_header(file_name: str, text: str, required: Sequence[str]) -> tuple[int, str, int]:
    """Return the header's line index, its separator and its cell count."""
    lines = text.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    best_missing = required
    best_index = next((index for index, line in enumerate(lines) if line.strip()), 0)
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            headings = [normalize_heading(cell) for cell in line.split(separator)]
            missing = [name for name in required if name not in headings]
            if not missing:
                return index, separator, len(headings)
            if len(missing) < len(best_missing):
                best_missing = missing
                best_index = index
    raise InputError(
        f"{file_name}, row {best_index + 1}: the header has no column {' or '.join(best_missing)}; "
        f"expected a header like {','.join(required)}, got {lines[best_index][:80]!r}"
    )
