"""A results directory, opened for reading."""

import copy
import dataclasses
import functools
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self, override

lazy import pandas as pd
lazy from matplotlib.figure import Figure

from simcli.arrays import Floats
from simcli.config import CellEntry, Study
from simcli.config.inputs import find_results_root
from simcli.config.reader import read_stored_study
from simcli.errors import InputError
from simcli.plugins import Plugin, activate_plugins
from simcli.runner.cell import Cell
from simcli.runner.storage import format1
from simcli.runner.storage.history import find_by_digest
from simcli.runner.storage.manifest import CONFIG_FILE, Manifest, compute_config_digest
from simcli.runner.storage.rows import Rows
from simcli.runner.storage.store import ChunkStore, compute_cache_key, create_store_getter
from simcli.runner.storage.tables import read_records, read_table
from simcli.runner.study_type import StudyType
from simcli.validation_messages import suggest_name
lazy from simcli.report.figures import plot_figure


class Results[AnyCell: Cell]:
    """The tables, stored replicates and figures of a study. `run` and `load` return one.

    They are located through the manifest alone. So they open even if the numerics have changed,
    and remain this run's after a later run writes to the same directory.

    Attributes
    ----------
    summary, path, replicates : DataFrame
        A row for each cell; for each cell and recorded round; for each replicate.
    counts : list of int
        The number of replicates that the tables use, by cell.
    folder : Path
        The results directory.

    Examples
    --------
    >>> results = simcli.load("results/sine")
    >>> results.summary[["n", "min_excess"]].shape
    (2, 2)
    """

    def __init__(
        self,
        study_type: StudyType,
        directory: Path,
        manifest: Manifest,
        study: Study[AnyCell] | None = None,
        get_store: Callable[[str], ChunkStore] | None = None,
        plugins: Sequence[Plugin] = (),
    ) -> None:
        """A run passes its `study` and `get_store`. Otherwise they are read from `directory`."""
        self.study_type = study_type
        self.manifest = manifest
        self.name: str = manifest["name"]
        self.kind: str = manifest["kind"]
        #: The columns between `cell` and the cells' own labels.
        self.swept_keys: list[str] = manifest["swept_keys"]
        self.relocate(directory)
        self._root = find_results_root(directory).absolute()
        config = find_by_digest(CONFIG_FILE, manifest["config_digest"], self._directory, self._root)
        config = config or self._directory / CONFIG_FILE
        self.config_text = config.read_text("utf-8", "replace") if config.exists() else ""
        self._study = study
        # Another version of a plug-in could define another distribution than the replicates'.
        self._plugin_copies: dict[str, str] = manifest.get("plugins", {})
        plugins = study.plugins if study else plugins
        self._plugins = [plugin for plugin in plugins if plugin.digest in self._plugin_copies]
        self._unmatched_paths = [plugin.path for plugin in plugins if plugin not in self._plugins]
        self.get_store = get_store or create_store_getter(self._root)

    @property
    def counts(self) -> list[int]:
        """The number of replicates in the tables, by cell. A cell with 0 is in no table."""
        counts: list[int] = self.manifest["counts"]
        return counts

    @property
    def partial(self) -> bool:
        """Whether the tables lack replicates that the config asks for."""
        return bool(self.manifest["partial"])

    def relocate(self, directory: Path) -> None:
        """Read tables from `directory` from now on. The store stays where it is."""
        self.folder = directory
        self._directory = directory.absolute()  # a notebook may change its working directory
        self._tables: dict[str, pd.DataFrame] = {}

    @override
    def __repr__(self) -> str:
        size = f"{len(self.counts):,} cells, {sum(self.counts):,} replicates"
        suffix = ", partial" if self.partial else ""
        return f"<Results of {self.name!r} in {self.folder}: {size}{suffix}>"

    @property
    def study(self) -> Study[AnyCell]:
        if self._study is None:
            path = self.folder / CONFIG_FILE
            if compute_config_digest(self.config_text) != self.manifest["config_digest"]:
                raise InputError(f"{path} is not the config that was run; run the study again")
            summaries = format1.iter_summaries(self.manifest, self._directory, self._root)
            restore = functools.partial(self.study_type.restore_cells, stored_summaries=summaries)
            with activate_plugins(self._plugins):
                try:
                    study = read_stored_study(path, self.config_text, self.study_type, restore)
                except InputError:
                    self.require_plugins()
                    raise
            self._study = dataclasses.replace(study, plugins=self._plugins)
        return self._study

    def require_plugins(self) -> None:
        """Raise `InputError` if a plug-in that produced these results is absent or was edited."""
        digests = {plugin.digest for plugin in self._plugins}
        for copy_path in (path for key, path in self._plugin_copies.items() if key not in digests):
            name = Path(copy_path).name.partition("-")[2]
            remedy = f"pass --plugin {shlex.quote(name)}, or in Python plugins=[{name!r}]"
            if self._unmatched_paths:
                remedy = f"{', '.join(self._unmatched_paths)} differs from it; run the study again"
            raise InputError(
                f"{self.folder} was computed with the plug-in {name}: {remedy}. "
                f"The version that ran is stored as {find_results_root(self.folder) / copy_path}"
            )

    @property
    def entries(self) -> list[CellEntry[AnyCell]]:
        """The cells, in order of index."""
        return self.study.entries

    @property
    def summary(self) -> pd.DataFrame:
        return self.table("summary")

    @property
    def path(self) -> pd.DataFrame:
        return self.table("path")

    @property
    def replicates(self) -> pd.DataFrame:
        return self.table("replicates")

    def table(self, name: str) -> pd.DataFrame:
        """Read a table.

        Parameters
        ----------
        name : str
            The file's stem. An optional table that this study lacks is empty.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> "excess_exponent" in results.table("rates")
        True
        """
        if name in self.study_type.optional_tables and f"{name}.csv" not in self.manifest["tables"]:
            return pd.DataFrame()
        if name not in self._tables:
            self._tables[name] = read_table(self._find_table(name), self.manifest["text_keys"])
        return self._tables[name]

    def findings(self) -> Sequence[str]:
        """Return the sentences that open the report."""
        return self.study_type.describe_findings(self)

    def with_tables(self, tables: Mapping[str, pd.DataFrame]) -> Self:
        """Return a copy in which `tables`, by file stem, replace the stored ones."""
        view = copy.copy(self)
        view._tables = {**self._tables, **tables}
        return view

    def read_records(self, name: str) -> list[dict[str, Any]]:
        """Return the rows of a small table without importing pandas, or [] if it is absent."""
        exists = f"{name}.csv" in self.manifest["tables"]
        return read_records(self._find_table(name), sys.maxsize) if exists else []

    def _find_table(self, stem: str) -> Path:
        digests = self.manifest["tables"]
        name = f"{stem}.csv"
        if not digests:
            raise InputError(f"the run in {self.folder} is unfinished, and has no tables yet")
        if name not in digests:
            hint = suggest_name(str(stem), [Path(file_name).stem for file_name in digests])
            raise InputError(f"these results have no table {stem!r}; {hint}")
        if path := find_by_digest(name, digests[name], self._directory, self._root):
            return path
        problem = "is truncated or modified" if (self._directory / name).exists() else "is missing"
        raise InputError(f"{self.folder / name} {problem}; run the study again to rebuild it")

    def require_cell(self, cell: int) -> None:
        _require_index("cell", cell, len(self.counts))

    def can_refit(self, cell: int) -> bool:
        """Whether the current code, libraries and plug-ins are those that computed `cell`."""
        try:
            return bool(compute_cache_key(self.entries[cell].cell) == self.manifest["keys"][cell])
        except InputError:
            return False

    def require_replicate(self, cell: int, replicate: int) -> AnyCell:
        """Validate the indices `cell` and `replicate`, and return that cell."""
        self.require_cell(cell)
        entry = self.entries[cell]
        _require_index(f"replicate of cell {cell}", replicate, entry.cell.max_replicates)
        return entry.cell

    def require_refit(self, cell: int) -> None:
        if not self.can_refit(cell):
            self.require_plugins()
            compute_cache_key(self.entries[cell].cell)  # raises if a library is missing
            raise InputError(
                "the config, a library or the numerics have changed since "
                f"{self.folder} was computed, so a replay would not match it; run the study again"
            )

    def load_rows(self, cell: int) -> Rows:
        """Return the stored replicates 0 to `counts[cell]` - 1."""
        self.require_cell(cell)
        store = self.get_store(self.manifest["keys"][cell])
        if store.find_missing_ranges(max(self.counts[cell], 1)):
            raise InputError(f"{self.folder} lacks replicates of cell {cell}; run the study again")
        return store.load_rows(self.counts[cell])

    def curves(self, cell: int = 0, name: str = "pe") -> Floats:
        """Read a stored quantity, replicate by replicate.

        Parameters
        ----------
        cell : int
            As in the tables, from 0.
        name : str
            By default the prediction error.

        Returns
        -------
        array of shape (replicates, recorded rounds)

        Examples
        --------
        >>> results.curves(cell=0, name="train_error").shape
        (4, 20)
        """
        rows = self.load_rows(cell)
        if name not in rows:
            raise InputError(f"cell {cell} stores no {name!r}; it has {', '.join(rows)}")
        return rows[name]

    def plot(self, name: str, ax: Any = None) -> Figure:
        """Draw a figure.

        Parameters
        ----------
        name : str
            The stem of its file in `figures/`.
        ax : Axes or a sequence of them, optional
            One for each panel. By default a new pyplot figure is made.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> results.plot("paths").savefig("paths.pdf")
        """
        return plot_figure(self.study_type.get_plotting_view(self), name, ax)


def _require_index(name: str, value: int, count: int) -> None:
    if not (isinstance(value, Integral) and 0 <= value < count):
        raise InputError(f"{name} must be an integer from 0 to {count - 1}, got {value!r}")


def create_results(study_type: StudyType, *args: Any, **kwargs: Any) -> Results[Any]:
    """Instantiate the `results_class` of `study_type`, with the arguments of `Results`."""
    results: Results[Any] = (study_type.results_class or Results)(study_type, *args, **kwargs)
    return results
