"""The contract for a measure, and base classes for those with one number at each round."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, override

import numpy as np
from numpy.typing import ArrayLike

from simcli.arrays import Floats, Ints
from simcli.boosting import Ensemble
from simcli.classifiers import Segment
from simcli.runner import Row, Rows, TableColumns
from simcli.schema import SettingsModel
from simcli.studies.boosting.experiment import Experiment, Replicate
from simcli.studies.boosting.methods.base import Method
from simcli.studies.boosting.statistics.curves import (
    CurveScale,
    CurveStatistics,
    concatenate_columns,
)
from simcli.studies.estimates import estimate_mean

type MeasureValues = Iterator[Mapping[str, Any]]


class ScoredSegment(NamedTuple):
    """A segment of a path with its prediction errors, as one measure receives it."""

    segment: Segment
    round_offset: int  # the number of rounds before the segment
    round_indices: Ints  # of the measure's evaluation rounds in the segment, from 0
    scores: Floats  # the PE, (scramble, round); only the population has several scrambles

    @property
    def pe(self) -> Floats:
        return np.asarray(self.scores.mean(axis=0))

    @property
    def rounds(self) -> Ints:
        """The measure's evaluation rounds in the segment, counted from 1 along the path."""
        return self.round_offset + 1 + self.round_indices

    @property
    def ensemble(self) -> Ensemble:
        """The segment of a method that `has_trees`."""
        assert isinstance(self.segment, Ensemble)
        return self.segment


class Measure(SettingsModel):
    """Computes a replicate's values along its path, and reduces the replicates to table columns.

    A measure that a config can name has a literal `kind`, and its other fields are its keys.
    """

    #: Whether it needs `experiment.population_experiment`.
    needs_population: ClassVar[bool] = False
    #: Whether a replay evaluates it at every round.
    is_cheap: ClassVar[bool] = False

    def get_cache_key_fields(self) -> Mapping[str, Any]:
        """Return its fields of the cell's cache key. A measure without a `kind` has none."""
        settings = self.model_dump(mode="json")
        return {f"measure {settings['kind']}": settings} if "kind" in settings else {}

    def supports_method(self, method: Method) -> bool:
        """Return whether it is computed for `method`, without loading a library or a plug-in.

        `build_tables` is called either way, since stored replicates may come from a release with
        another answer. It must then return no table if `rows` lacks the measure's arrays.
        """
        return True

    def resolve_parameters(self, experiment: Experiment) -> Self:
        """Return the measure for `experiment`, or raise `InputError` if it is invalid there."""
        return self

    def get_evaluation_rounds(self, experiment: Experiment) -> Ints:
        """Return the sorted rounds at which it is evaluated."""
        return experiment.recorded_rounds

    @abstractmethod
    def evaluate_segments(
        self, replicate: Replicate, segments: Iterator[ScoredSegment]
    ) -> MeasureValues:
        """Yield once for each of `segments`: by array name, the values at its `round_indices`.

        These are concatenated into curves. One further yield may add values of the whole path.
        """

    @abstractmethod
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        """Return a cell's columns by file stem. They are merged with those of other measures."""

    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        """Return a replay's columns by file stem, from the `row` that this measure computed."""
        return {self.model_dump()["kind"]: {"round": self.get_evaluation_rounds(experiment), **row}}

    def list_refined_curves(self) -> Sequence[str]:
        """Return the curves whose node error at n = inf is stored as `<name>_node_error`."""
        return ()

    def choose_stop_rounds(self, replicate: Replicate) -> Sequence[int]:
        """Return rounds to store as `stop_round`, with each scalar measure as `stop_<kind>`."""
        return ()

    def list_scalars(self) -> Sequence[ScalarMeasure]:
        """Return the scalar measures that it evaluates."""
        return ()


class ScalarMeasure(Measure):
    """A measure whose `evaluate_segments` yields one number for each round, under the name `kind`.

    It gets rows in estimates.csv and contrasts.csv, and can be the `comparison.measure`.
    """

    kind: str
    title: ClassVar[str] = ""  # of its axis and its report column; by default derived from `kind`
    greater_is_better: ClassVar[bool] = False

    @property
    def sign(self) -> int:
        """The factor that converts its values to losses, of which the lowest is the best."""
        return -1 if self.greater_is_better else 1

    def get_title(self) -> str:
        return self.title or (self.kind[:1].upper() + self.kind[1:]).replace("_", " ")

    def get_noun(self) -> str:
        """Return its title for use within a sentence. An acronym keeps its capitals."""
        title = self.get_title()
        return title[0].lower() + title[1:] if title[1:2].islower() else title

    def load_statistics(self, experiment: Experiment, rows: Rows) -> CurveStatistics:
        """Return the statistics of its losses, from a cell's `rows` that contain `kind`."""
        rounds = experiment.with_stored_rounds(rows).recorded_rounds
        integration = experiment.read_integration(rows)
        return CurveStatistics(rows, rounds, integration, self.kind, CurveScale(self.sign))

    @override
    def list_scalars(self) -> Sequence[ScalarMeasure]:
        return [self]

    @override
    def list_refined_curves(self) -> Sequence[str]:
        return [self.kind]

    @override
    def build_replay_tables(self, experiment: Experiment, row: Row) -> Mapping[str, TableColumns]:
        return {"path": {self.kind: expand_to_all_rounds(experiment, row[self.kind])}}


class CurveMeasure(ScalarMeasure):
    """A scalar measure without a Bayes value.

    It gets the columns `<kind>` and `<kind>_se` of path.csv, a column in a replay, the figure
    `measure_<kind>`, and a table in the report.
    """

    def get_report_table_name(self) -> tuple[str, str]:
        """Return its report table's title and file stem. Measures with the same share a table."""
        return self.get_title(), f"measure_{self.kind}"

    @override
    @np.errstate(invalid="ignore")  # an infinite mean has no standard error
    def build_tables(self, experiment: Experiment, rows: Rows) -> Mapping[str, TableColumns]:
        if self.kind not in rows:
            return {}
        return {"path": build_mean_columns(self.kind, rows.iter_blocks(self.kind))}


def list_path_measures(results: Any) -> list[ScalarMeasure]:
    """Return one listed scalar measure for each kind that has a column in `BoostingResults`."""
    measures = {
        measure.kind: measure
        for entry in results.entries
        for measure in entry.settings.measures
        if isinstance(measure, ScalarMeasure) and measure.kind in results.path
    }
    return list(measures.values())


def select_supported_measures(measures: Sequence[Measure], experiment: Experiment) -> list[Measure]:
    """Filter `measures` again with the round count, which for a plug-in takes a trial fit."""
    method = experiment.method.with_round_count(experiment.method.rounds)
    return [measure for measure in measures if measure.supports_method(method)]


def compute_mean_curve(rows: Rows, name: str) -> Floats:
    return np.concatenate([block.mean(axis=0) for block in rows.iter_blocks(name)])


def build_mean_columns(name: str, blocks: Iterable[Floats]) -> dict[str, Floats]:
    """Return the columns `<name>` and `<name>_se`, from the `blocks` of `Rows.iter_blocks`."""
    return concatenate_columns(estimate_mean(name, block) for block in blocks)


def expand_to_all_rounds(experiment: Experiment, values: ArrayLike) -> Floats:
    """Return a column with `values` at the recorded rounds, and NaN at the other rounds."""
    column = np.full(experiment.method.rounds, np.nan)
    column[experiment.recorded_rounds - 1] = values
    return column


def merge_tables(parts: Iterable[Mapping[str, TableColumns]]) -> dict[str, TableColumns]:
    """Merge the columns of the tables in `parts` that have the same file stem."""
    tables: dict[str, TableColumns] = {}
    for part in parts:
        tables |= {stem: {**tables.get(stem, {}), **columns} for stem, columns in part.items()}
    return tables
