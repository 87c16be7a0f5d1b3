"""The contract for a cell: one parameter setting of a study, at which replicates are drawn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from simcli.config import Precision
from simcli.runner.storage.rows import Row, Rows
from simcli.runner.storage.tables import TableColumns


class ReplayOptions(NamedTuple):
    """The options `--rounds`, `--animate` and `--style` of `simcli replay`."""

    rounds: Sequence[int] = ()
    animate: bool = False
    style: Path | None = None


class Cell(ABC):
    """Computes a replicate as a row of named scalars and vectors, and reduces rows to tables.

    The runner stores the rows and returns them in replicate order. It pickles a cell for workers.
    """

    #: The columns that follow the swept keys in every table, such as {"n": 100}.
    labels: Mapping[str, Any]
    replicates: int | Precision
    #: The name of a method that is compared with the default one. In a study that has any, a swept
    #: key multiplies only the series whose fingerprint it changes.
    series: str = ""

    @property
    def min_replicates(self) -> int:
        return self.replicates.min if isinstance(self.replicates, Precision) else self.replicates

    @property
    def max_replicates(self) -> int:
        return self.replicates.max if isinstance(self.replicates, Precision) else self.replicates

    @abstractmethod
    def get_cache_key_fields(self) -> Mapping[str, Any]:
        """Return all that a row depends on, as JSON data. Its digest is the key in the store.

        It includes the seed and the version of the numerics, and no name, label or replicate count.
        """

    def get_fingerprint(self) -> str:
        """Return a string that is equal for two cells if the config specifies them identically."""
        return repr((self.get_cache_key_fields(), self.labels, self.replicates))

    def check_dependencies(self) -> None:  # noqa: B027
        """Raise `InputError` if the installed libraries cannot run this cell. `load` skips this."""

    def dry_run(self) -> None:  # noqa: B027
        """Call the third-party code that a replicate calls, and raise what a replicate would."""

    def get_library_versions(self) -> Mapping[str, str]:
        """Return the version of each additional library that a replicate uses, by module name."""
        return {}

    def estimate_runtime(self) -> float:
        """Estimate the seconds that one replicate takes."""
        return 1e-3

    def estimate_overhead_seconds(self) -> float:
        """Estimate the seconds to prepare, store and tabulate the cell, without its replicates."""
        return 0.015

    def estimate_memory(self) -> float:
        """Estimate the peak bytes of one replicate."""
        return 0.0

    def warm_up(self) -> None:  # noqa: B027
        """Compile the kernels that a replicate calls, and compute what all replicates share.

        The parent calls this before it pickles a cell that lacks replicates. It changes no result.
        """

    @abstractmethod
    def compute_replicate(self, replicate_index: int) -> Row:
        """Draw and evaluate a replicate, from the cache key fields and `replicate_index` alone."""

    def is_precise(self, rows: Rows, relative_se: float) -> bool:
        """Whether the replicates in `rows` meet the precision target `relative_se`."""
        return False

    @abstractmethod
    def build_tables(self, rows: Rows) -> Mapping[str, TableColumns]:
        """Return this cell's part of each table, by file stem. `rows` has at least one replicate.

        The runner prepends `cell`, the swept keys and `labels`, and leaves empty the columns that
        only other cells have.
        """

    def build_check_record(self) -> Mapping[str, Any]:
        """Return the fields that `simcli check --json` prints after the labels, as JSON data."""
        return {}

    def replay_replicate(
        self, replicate_index: int, directory: Path, options: ReplayOptions
    ) -> Mapping[str, TableColumns]:
        """Recompute a replicate in detail, save any figures in `directory`, and return tables."""
        return {"replicate": self.compute_replicate(replicate_index)}
