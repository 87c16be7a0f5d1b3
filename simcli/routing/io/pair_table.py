"""The common output of all readers, a table of node pairs, and the reader of CSV files."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from simcli.arrays import Floats
from simcli.errors import InputError
from simcli.routing.io.text_table import Column, TextTable, normalize_heading, read_csv
from simcli.routing.network import MAX_EDGES, MAX_QUANTITY, MIN_QUANTITY

_ENDPOINT_HEADINGS = ("source", "target")
_QUANTITY = re.compile(r"[-+\d.,eE '’]*\d\.?( ?[kmgt]?(bps|b/s|bit/s))?", re.IGNORECASE)
# A mutual edge is rejected: its two directions may or may not share the capacity.
_GEPHI_TYPES = {"directed", "undirected", "mutual"}


@dataclass(frozen=True)
class PairTable(TextTable):
    """Edges or demands: the source and target names of each row, and the other `columns`."""

    endpoints: Sequence[tuple[str, str]] = field(kw_only=True)

    def format_numeric_columns(self) -> str:
        """List the columns that could hold a capacity or a demand, for an error message."""
        return ", ".join(
            repr(name)
            for name, cells in self.columns
            if normalize_heading(name) not in ("id", "key", "directed", "")
            and any(map(_QUANTITY.fullmatch, cells))
        )

    def parse_quantities(self, column: Column, name: str, default: float | None = None) -> Floats:
        """Call `parse_numbers`, and require each value to be 0 or in the supported range."""
        values = self.parse_numbers(column, name, default)
        for value, location in zip(values.tolist(), self.locations, strict=True):
            if value and not MIN_QUANTITY <= value <= MAX_QUANTITY:
                limits = f"0 or between {MIN_QUANTITY:g} and {MAX_QUANTITY:g}"
                raise InputError(f"{location}: the {name} must be {limits}, got {value:g}")
        return values

    def parse_direction_column(self) -> list[bool] | None:
        """Return whether each row is directed, if a column such as Gephi's `Type` states it.

        `Type` may instead classify the edges, as road or rail, so its values identify the column.
        """
        for name, cells in self.columns:
            heading = normalize_heading(name)
            words = {cell.lower() for cell in cells} - {""}
            is_gephi = words & _GEPHI_TYPES and (heading == "type" or words <= _GEPHI_TYPES)
            if is_gephi or heading == "directed":
                return list(map(parse_direction, cells, self.locations, strict=True))
        return None


@dataclass(frozen=True)
class ParsedNetwork:
    """A network file's content, before the config selects capacities and directions."""

    edges: PairTable
    node_names: Sequence[str]
    directions: Sequence[bool] | None = None  # whether each edge is directed, if the format says
    node_aliases: Sequence[Sequence[str]] = ()
    zones: Sequence[int] = ()


def parse_direction(value: object, location: str) -> bool:
    """Return whether `value`, such as `Undirected` or `true`, marks an edge as directed."""
    word = str(value).strip().lower()
    if word not in ("directed", "true", "yes", "1", "undirected", "false", "no", "0"):
        raise InputError(f"{location}: the direction must be Directed or Undirected, got {value!r}")
    return word in ("directed", "true", "yes", "1")


def read_csv_pairs(file_name: str, content: bytes, max_rows: int) -> PairTable:
    table = read_csv(file_name, content, _ENDPOINT_HEADINGS, max_rows)
    cells = {normalize_heading(column.name): column.cells for column in table.columns}
    endpoints = list(zip(cells["source"], cells["target"], strict=True))
    for location, (source, target) in zip(table.locations, endpoints, strict=True):
        if not (source and target):
            raise InputError(f"{location}: the {'target' if source else 'source'} is missing")
    columns = [
        column
        for column in table.columns
        if normalize_heading(column.name) not in _ENDPOINT_HEADINGS
    ]
    mark = table.default_decimal_mark
    return PairTable(file_name, columns, table.locations, mark, endpoints=endpoints)


def read_csv_network(file_name: str, content: bytes) -> ParsedNetwork:
    """An edge list declares no nodes, so two spellings of a name are rejected as ambiguous."""
    table = read_csv_pairs(file_name, content, MAX_EDGES)
    first_locations: dict[str, str] = {}
    for endpoints, location in zip(table.endpoints, table.locations, strict=True):
        for node in endpoints:
            first_locations.setdefault(node, location)
    spellings: dict[str, str] = {}
    for node, location in first_locations.items():
        first = spellings.setdefault(_fold_name(node), node)
        if first != node:
            raise InputError(
                f"{location}: {node!r} looks like the node {first!r} of {first_locations[first]}. "
                "Use one spelling if they are the same node, and otherwise rename one"
            )
    return ParsedNetwork(table, list(first_locations))


def _fold_name(name: str) -> str:
    """Remove case, width, invisible characters, trailing punctuation and a spreadsheet's `.0`."""
    printable = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", name)))
    return re.sub(r"^(\d+)\.0$", r"\1", printable.casefold().rstrip(".,;"))
