"""Runs the cells of any study type on workers, and writes their replicates and tables."""

from simcli.runner.cell import Cell
from simcli.runner.results import Results
from simcli.runner.storage.rows import Row, Rows
from simcli.runner.storage.tables import TableColumns
from simcli.runner.study_type import StudyType

__all__ = ["Cell", "Results", "Row", "Rows", "StudyType", "TableColumns"]
