"""What the replicates of a cell share: the distribution, sample size, method and scoring."""

import functools
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from simcli.arrays import Ints
from simcli.boosting import round_portably
from simcli.classifiers import Segment
from simcli.config.document import to_inline_yaml
from simcli.distribution import Distribution
from simcli.round_grid import get_recorded_rounds
from simcli.runner import Rows
from simcli.scoring.methods import ExactScoring, ResolvedScoring, SobolScoring
from simcli.studies.boosting.methods.base import Method, Sample, concatenate_segments
from simcli.studies.boosting.statistics.curves import (
    MAX_TIE_TOLERANCE,
    SOBOL_ROUNDING_ERROR,
    Integration,
)
from simcli.studies.streams import create_stream

MIN_NODES = 2**10  # of a population


class NodeRange(NamedTuple):
    """The numbers of nodes between which a population is refined."""

    initial: int
    maximum: int


@dataclass(frozen=True, eq=False)
class Experiment:
    distribution: Distribution
    n: float  # inf for the population
    seed: int
    method: Method
    scoring: ResolvedScoring
    node_range: NodeRange | None = None  # for the population only
    #: The same experiment at n = inf, if a measure compares with it.
    population_experiment: Experiment | None = None

    @property
    def is_population(self) -> bool:
        return math.isinf(self.n)

    @property
    def dimension(self) -> int:
        return self.distribution.dimension

    @property
    def point_count(self) -> int:
        """The maximum number of weighted points in a fit."""
        return 2 * self.node_range.maximum if self.node_range else int(self.n)

    @property
    def sobol_point_count(self) -> int:
        """The number of points that score a path, or 0 if scoring is exact."""
        return self.scoring.points if isinstance(self.scoring, SobolScoring) else 0

    @property
    def recorded_rounds(self) -> Ints:
        return get_recorded_rounds(self.method.rounds)

    @functools.cached_property
    def integration(self) -> Integration:
        tolerance = self.scoring.get_tolerance(self.distribution)
        point_count = self.sobol_point_count
        return Integration(
            *self.distribution.bayes_error(),
            pe_tolerance=tolerance,
            point_mass=self.distribution.bound_point_mass(point_count) if point_count else 0.0,
            tie=SOBOL_ROUNDING_ERROR if point_count else min(tolerance, MAX_TIE_TOLERANCE),
        )

    def read_integration(self, rows: Rows) -> Integration:
        """Return the integration that was stored with the replicates `rows`."""
        return Integration._make(float(rows[name][0]) for name in Integration._fields)

    def with_stored_rounds(self, rows: Rows) -> Experiment:
        """Return a copy with the round count of `rows`, so that no plug-in has to be loaded.

        A classifier that an earlier release scored exactly also keeps that scoring.
        """
        if "rounds" not in rows:
            return self
        method = self.method.with_round_count(int(rows["rounds"][0]))
        scoring = self.scoring if rows["point_mass"][0] else ExactScoring(kind="exact")
        return replace(self, method=method, scoring=scoring)

    def get_sample_key(self) -> str:
        """Return a key that is equal for experiments with the same samples.

        It omits the parameters that the distribution does not use, which a method may.
        """
        settings = self.distribution.settings.model_dump(mode="json")
        parameters = settings.pop("parameters")
        identifiers = re.findall(r"\w+", repr(settings))
        used_parameters = {name: value for name, value in parameters.items() if name in identifiers}
        return json.dumps([self.seed, self.n, settings, used_parameters], sort_keys=True)

    def get_cache_key_fields(self) -> Mapping[str, Any]:
        population_fields = None
        if population := self.population_experiment:
            method_fields = population.method.get_cache_key_fields()
            population_fields = {**method_fields, "nodes": population.node_range}
        return {
            "seed": self.seed,
            "n": "inf" if self.is_population else self.n,
            "distribution": self.distribution.settings.model_dump(mode="json"),
            **self.distribution.get_plugin_digests(),
            "scoring": self.scoring.model_dump(mode="json"),
            "population": population_fields,
            "nodes": self.node_range,
            **self.method.get_cache_key_fields(),
        }

    def check_conditions(self) -> dict[str, tuple[str, str]]:
        """Return (verdict, reason) for Jiang's five conditions, if the method has a space."""
        space_conditions = self.method.check_space_conditions(self.dimension)
        return {**self.distribution.conditions(), **space_conditions} if space_conditions else {}

    def find_exact_alternative(self) -> str | None:
        """Return `Method.find_exact_alternative` at this size, as YAML."""
        size = MIN_NODES if self.is_population else self.point_count
        space_keys = self.method.find_exact_alternative(size, self.dimension)
        return to_inline_yaml(space_keys) if space_keys else None

    def draw_replicate(self, replicate_index: int, node_count: int | None = None) -> Replicate:
        """Draw a replicate's sample, or at n = inf build `node_count` weighted nodes."""
        if not self.is_population:
            streams = functools.partial(create_stream, self.seed, self.n, replicate_index, "sample")
            sample = Sample(*self.distribution.draw_sample(int(self.n), streams))
            return Replicate(self, replicate_index, sample)
        X, masses = self.distribution.nodes(node_count)
        p = self.distribution.probability(X)
        z = np.repeat(np.array([1, -1], np.int8), len(X))
        weights = round_portably(np.concatenate([masses * p, masses * (1 - p)]))
        return Replicate(self, replicate_index, Sample(np.tile(X.T, 2).T, z, weights))


class TuningChoice(NamedTuple):
    candidate_index: int
    round: int
    rule_label: str  # of the rule that chose both


class Replicate(NamedTuple):
    experiment: Experiment
    replicate_index: int
    sample: Sample
    choice: TuningChoice | None = None  # in a tuned cell, once `experiment.method` is chosen

    def create_stream(self, purpose: str, index: int = 0) -> np.random.Generator:
        """Return a generator that is independent for each replicate, `purpose` and `index`."""
        experiment = self.experiment
        return create_stream(experiment.seed, experiment.n, self.replicate_index, purpose, index)

    def iter_segments(self, rounds: int | None = None) -> Iterator[Segment]:
        return self.experiment.method.iter_segments(self.sample, self.create_stream("fit"), rounds)

    def fit_path(self, rounds: int | None = None) -> Segment:
        """Return the first `rounds` rounds, by default all, as one segment."""
        return concatenate_segments(list(self.iter_segments(rounds)))
