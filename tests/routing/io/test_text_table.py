import pytest

from simcli.errors import InputError
from simcli.routing.io.text_table import read_csv


def test_a_table_may_have_any_required_columns_and_signed_numbers():
    content = "Survey\nSite;Age (years);Change\nNA;31;−1,5\n\n007;;2e30\n".encode()
    table = read_csv("data.csv", content, ["age"], max_rows=10)
    assert table.locations == ["data.csv, row 3", "data.csv, row 5"]
    assert table.find_column("site").cells == ["NA", "007"]
    assert table.parse_numbers(table.find_column("Change"), "change").tolist() == [-1.5, 2e30]
    assert table.parse_numbers(table.find_column("age"), "age", default=0).tolist() == [31, 0]
    with pytest.raises(InputError, match="row 5: the age is missing"):
        table.parse_numbers(table.find_column("age"), "age")


def test_a_missing_required_column_is_named():
    with pytest.raises(InputError, match="row 1: the header has no column dose"):
        read_csv("data.csv", b"age,mass\n1,2", ["age", "dose"], max_rows=10)
