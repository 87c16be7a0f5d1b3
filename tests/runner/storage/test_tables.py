import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from simcli.runner.storage.tables import read_table, write_tables


def write_and_read(table, text_columns=()):
    with tempfile.TemporaryDirectory() as directory:
        write_tables(Path(directory), [{"t": table}])
        with Path(directory, "t.csv").open(encoding="utf-8", newline="") as file:
            return read_table(Path(directory, "t.csv"), text_columns), list(csv.DictReader(file))


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_floats_round_trip_exactly(values):
    table, _ = write_and_read({"cell": 0, "array": np.array(values), "list": values})
    np.testing.assert_array_equal(table["array"], values)
    np.testing.assert_array_equal(table["list"], values)


@given(st.text("=+-@'\",;\n\t 07aé", min_size=1, max_size=5))
@example("NA")
@example("007")
@example("True")
def test_text_stays_text_in_a_spreadsheet_and_reads_back_unchanged(text):
    table, rows = write_and_read({"cell": 0, "case": text}, ["case"])
    assert table["case"].tolist() == [text]
    assert rows[0]["case"][0] not in "=+-@\t"


def test_columns_that_only_some_cells_have_are_empty_in_the_others():
    parts = [{"cell": 0, "a": ["x,y", -1]}, {"cell": 1, "b": np.True_}, {"cell": 2, "a": np.nan}]
    write_tables(Path(), [{"t": part} for part in parts])
    assert Path("t.csv").read_bytes() == b'cell,a,b\n0,"x,y",\n0,-1,\n1,,True\n2,,\n'


def test_a_long_column_is_written_completely():
    table, _ = write_and_read({"cell": 3, "round": np.arange(50_001)})
    assert table["round"].tolist() == list(range(50_001))


def test_a_failed_write_leaves_the_previous_table():
    write_tables(Path(), [{"t": {"a": 1}}])
    with pytest.raises(ZeroDivisionError):
        write_tables(Path(), ({"t": {"a": 1 / divisor}} for divisor in (2, 0)))
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"t.csv": "a\n1\n"}
