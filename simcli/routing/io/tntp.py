"""Readers of networks and trip tables in TNTP, the Transportation Networks collection's format.

A file has metadata lines of the form `<NAME> value`, then its rows. A comment starts with `~`.
"""

import re

from simcli.errors import InputError
from simcli.routing.io.pair_table import PairTable, ParsedNetwork
from simcli.routing.io.text_table import Column, decode_text
from simcli.routing.network import MAX_EDGES

DEFAULT_HEADER = "init_node term_node capacity length free_flow_time b power speed toll link_type"
# The declared total and the trips are both rounded. A larger shortfall indicates missing rows.
TOTAL_RTOL = 0.01

_MULTIWORD_HEADING = re.compile(r"\w+ node|free flow time|speed limit|link type")
_TAIL_HEADING = re.compile(r"(init|tail|from)(_?node)?")
_TRIP = re.compile(r"origin\s*(?P<origin>\d+)|(?P<to>\d+)\s*:\s*(?P<trips>[^\s;:]+)|[^\s;]+", re.I)


def read_links(file_name: str, content: bytes) -> ParsedNetwork:
    """Links are directed, and the nodes numbered below `<FIRST THRU NODE>` are zones."""
    metadata, comments, lines = _split_sections(file_name, content)
    if len(lines) > MAX_EDGES:
        raise InputError(f"{file_name} must have at most {MAX_EDGES:,} links, got {len(lines):,}")
    headings, tail = _parse_header(comments)
    rows = _split_links(list(lines.values()), len(headings))
    for location, row in zip(lines, rows, strict=True):
        if len(row) < tail + 2 or not (row[tail].isdecimal() and row[tail + 1].isdecimal()):
            text = lines[location].strip()[:60]
            raise InputError(f"{location}: expected a link, like `1 2 4900 ... ;`, got {text!r}")
        if len(row) != len(rows[0]):
            raise InputError(
                f"{location}: {len(row)} values, but the first link has {len(rows[0])}"
            )
    declared_count = _parse_metadata_number(file_name, metadata, "NUMBER OF LINKS")
    if len(rows) < declared_count:
        raise InputError(
            f"{file_name} has {len(rows):,} links, but <NUMBER OF LINKS> is {declared_count:,.0f}"
        )
    endpoints = [(_normalize_node(row[tail]), _normalize_node(row[tail + 1])) for row in rows]
    columns = list(map(Column, headings, zip(*rows, strict=True), strict=False))
    names = sorted({node for link in endpoints for node in link}, key=float)
    first_through_node = _parse_metadata_number(file_name, metadata, "FIRST THRU NODE")
    zones = range(sum(float(node) < first_through_node for node in names))
    table = PairTable(file_name, columns[tail + 2 :], list(lines), endpoints=endpoints)
    return ParsedNetwork(table, names, [True] * len(endpoints), zones=zones)


def _split_links(lines: list[str], column_count: int) -> list[list[str]]:
    """Split each line into cells, with "" for an empty cell between tabs.

    Files also use runs of tabs for alignment. So tabs delimit empty cells only in a line that has
    too few values, and as many tabs as the line with the most values.
    """
    rows = [line.replace(";", " ").split() for line in lines]
    if not rows:
        return rows
    tab_rows = [[cell.strip() for cell in re.sub(r";\s*$", "", line).split("\t")] for line in lines]
    template = tab_rows[rows.index(max(rows, key=len))]
    indices = [index for index, cell in enumerate(template) if cell]
    stop = indices[0] + column_count
    if indices[-1] < stop <= len(template):  # the template itself may have empty cells
        indices = list(range(indices[0], stop))
    for row, tab_row in zip(rows, tab_rows, strict=True):
        if len(row) < len(indices) and len(tab_row) == len(template):
            cells = [tab_row[index] for index in indices]
            if [cell for cell in cells if cell] == row:
                row[:] = cells
    return rows


def read_trips(file_name: str, content: bytes, max_rows: int) -> PairTable:
    """Skip trips of 0, which fill most of a table and may name nodes that have no link."""
    metadata, _, lines = _split_sections(file_name, content)
    origin = None
    endpoints = []
    cells = []
    locations = []
    for location, line in lines.items():
        for token in _TRIP.finditer(line):
            if token["origin"]:
                origin = _normalize_node(token["origin"])
            elif origin is None or not token["to"]:
                raise InputError(
                    f"{location}: expected `Origin 1`, then trips like `2 : 100.0;`, "
                    f"got {token[0][:60]!r}"
                )
            elif token["trips"].strip("0."):
                endpoints.append((origin, _normalize_node(token["to"])))
                cells.append(token["trips"])
                locations.append(location)
        if len(endpoints) > max_rows:
            raise InputError(f"{location}: the file exceeds the limit of {max_rows:,} pairs")
    table = PairTable(file_name, [Column("demand", cells)], locations, endpoints=endpoints)
    total = table.parse_quantities(table.columns[0], "demand").sum()
    declared = _parse_metadata_number(file_name, metadata, "TOTAL OD FLOW")
    if total < (1 - TOTAL_RTOL) * declared:
        raise InputError(f"{file_name} has {total:g} trips, but <TOTAL OD FLOW> is {declared:g}")
    return table


def _split_sections(
    file_name: str, content: bytes
) -> tuple[dict[str, str], list[str], dict[str, str]]:
    """Return the metadata, the comments above the first row, and the rows keyed by location."""
    metadata = {}
    comments = []
    lines = {}
    for line_number, line in enumerate(decode_text(file_name, content).split("\n"), 1):
        text, _, comment = line.partition("~")
        if tag := re.fullmatch(r"<([^>]*)>(.*)", text.strip()):
            metadata[" ".join(tag[1].upper().split())] = tag[2].strip(" \t;")
        elif text.replace(";", "").strip():
            lines[f"{file_name}, line {line_number}"] = text
        elif not lines:
            comments.append(comment)
    return metadata, comments, lines


def _parse_metadata_number(file_name: str, metadata: dict[str, str], key: str) -> float:
    """Return the value of `key`, or 0 if it is absent."""
    try:
        return float(metadata.get(key, 0))
    except ValueError:
        raise InputError(f"{file_name}: <{key}> must be a number, got {metadata[key]!r}") from None


def _parse_header(comments: list[str]) -> tuple[list[str], int]:
    """Return the column names from the last header in `comments`, and the tail column's index."""
    for comment in reversed(comments):
        text = re.sub(r"\([^()]*\)|;", " ", comment.lower())
        headings = _MULTIWORD_HEADING.sub(lambda match: match[0].replace(" ", "_"), text).split()
        tails = [index for index, name in enumerate(headings[:2]) if _TAIL_HEADING.fullmatch(name)]
        if tails and "capacity" in headings[tails[0] + 2 :]:
            return headings, tails[0]
    return DEFAULT_HEADER.split(), 0


def _normalize_node(digits: str) -> str:
    return digits.lstrip("0") or "0"
