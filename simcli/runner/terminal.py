"""The tables that the commands print."""

import json
import math
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from simcli.config import Study
from simcli.report.formatting import format_count, format_ranges
from simcli.runner.cell import Cell
from simcli.runner.execution.local_pool import LocalPool
from simcli.runner.execution.scheduler import estimate_serial_seconds
from simcli.runner.progress import format_duration, logger
from simcli.runner.results import Results
from simcli.runner.storage.tables import read_records
from simcli.runner.study_type import StudyType

MAX_SUMMARY_ROWS = 60


def print_summary(results: Results[Any]) -> None:
    rows = read_records(results.folder / "summary.csv", MAX_SUMMARY_ROWS)
    format_row = results.study_type.format_summary_row
    _print_table([{**results.entries[row["cell"]].labels, **format_row(row)} for row in rows])
    if omitted_count := sum(map(bool, results.counts)) - len(rows):
        print(f"and {omitted_count:,} more in summary.csv")
    for finding in results.findings():
        logger.info(textwrap.fill(finding, 100, initial_indent="• ", subsequent_indent="  "))
    report = results.folder / "report.html"
    logger.info(f"Results are in {results.folder}{f'; open {report}' if report.exists() else ''}")


def print_check(study_type: StudyType, study: Study[Cell]) -> None:
    """Print a row for each cell, the notes on them, and the estimated time and memory."""
    rows: list[dict[str, Any]] = []
    cells_by_note = defaultdict(list)
    for entry in study.entries:
        columns, notes = study_type.format_check(entry.cell.build_check_record())
        for note in notes:
            cells_by_note[note].append(entry.cell_index)
        cpu_time = _format_duration_range(*_estimate_cpu_seconds([entry.cell]))
        rows.append({**entry.labels, **columns, "CPU time": cpu_time})
    _print_table(rows)
    for note, indices in cells_by_note.items():
        noun = "Cell" if len(indices) == 1 else "Cells"
        subject = "All cells" if len(indices) == len(rows) else f"{noun} {format_ranges(indices)}"
        print(f"{subject}: {note}")
    cells = [entry.cell for entry in study.entries]
    low, high = _estimate_cpu_seconds(cells)
    pool = LocalPool(None, study.entries)
    worker_count = pool.choose_worker_count(high, sum(cell.min_replicates for cell in cells))
    serial = estimate_serial_seconds(study.entries, has_figures=True)
    duration = _format_duration_range(serial + low / worker_count, serial + high / worker_count)
    cost = f"about {duration} on {format_count(worker_count, 'worker')}"
    memory = f"up to {pool.bytes_per_worker / 1e9:.1f} GB each"
    print(f"{format_count(len(rows), 'cell')}: {cost}, with {memory}.")


def print_check_json(study: Study[Cell]) -> None:
    records = [
        {
            # JSON has no infinity.
            **{key: "inf" if label == math.inf else label for key, label in entry.labels.items()},
            **entry.cell.build_check_record(),
            "seconds_per_replicate": entry.cell.estimate_runtime(),
            "bytes_per_replicate": round(entry.cell.estimate_memory()),
        }
        for entry in study.entries
    ]
    print(json.dumps(records, indent=2))


def _estimate_cpu_seconds(cells: Sequence[Cell]) -> tuple[float, float]:
    """Return the total runtime of `cells` at their minimum and maximum replicate counts."""
    runtimes = [cell.estimate_runtime() for cell in cells]
    low = math.sumprod(runtimes, [cell.min_replicates for cell in cells])
    return low, math.sumprod(runtimes, [cell.max_replicates for cell in cells])


def _format_duration_range(min_seconds: float, max_seconds: float) -> str:
    return " to ".join(dict.fromkeys(map(format_duration, [min_seconds, max_seconds])))


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = list({name: None for row in rows for name in row})
    for name in columns:
        table.add_column(Text(name), justify="right")
    for row in rows:
        table.add_row(*(Text("" if row.get(name) is None else str(row[name])) for name in columns))
    # Wider than any table, because rich would truncate digits to fit a narrow terminal.
    Console(width=10_000).print(table)
