"""Models of the config keys `network` and `demands`. Each gives its size without sampling."""

import functools
import math
import re
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from simcli.config.inputs import InputFile
from simcli.routing import generators
from simcli.routing.network import (
    MAX_EDGES,
    MAX_PAIRS,
    MAX_QUANTITY,
    MIN_QUANTITY,
    Demands,
    Network,
)
from simcli.schema import KIND_DISCRIMINATOR, KIND_SHORTHAND, Integer, SettingsModel
lazy from simcli.routing.io.loaders import load_demands, load_network

NodeCount = Annotated[Integer, Field(ge=1, le=MAX_EDGES)]
_NUMBER_PATTERN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_VALID_CAPACITY = f"a positive number from {MIN_QUANTITY:g} to {MAX_QUANTITY:g}"


class NetworkSize(NamedTuple):
    node_count: int
    edge_count: int
    mean_hops: float  # an estimate of the number of edges on a route
    directed: bool = False
    min_capacity: float = 1


class DemandSize(NamedTuple):
    pair_count: int
    source_count: float  # the expected number of distinct sources
    total_demand: float


class Spec(SettingsModel):
    is_random: ClassVar[bool] = False


class Grid(Spec):
    kind: Literal["grid"]
    rows: NodeCount
    columns: NodeCount

    def compute_size(self) -> NetworkSize:
        node_count = self.rows * self.columns
        side_sum = self.rows + self.columns
        return NetworkSize(node_count, 2 * node_count - side_sum, side_sum / 3)

    def build_network(self, rng: np.random.Generator) -> Network:
        return generators.make_grid(self.rows, self.columns)


class Ring(Spec):
    kind: Literal["ring"]
    nodes: Annotated[Integer, Field(ge=3, le=MAX_EDGES)]

    def compute_size(self) -> NetworkSize:
        return NetworkSize(self.nodes, self.nodes, self.nodes / 4)

    def build_network(self, rng: np.random.Generator) -> Network:
        return generators.make_ring(self.nodes)


class Hypercube(Spec):
    kind: Literal["hypercube"]
    dimension: Annotated[Integer, Field(ge=1, le=14)]

    def compute_size(self) -> NetworkSize:
        node_count = 2**self.dimension
        return NetworkSize(node_count, node_count * self.dimension // 2, self.dimension / 2)

    def build_network(self, rng: np.random.Generator) -> Network:
        return generators.make_hypercube(self.dimension)


class RandomRegular(Spec):
    is_random = True
    kind: Literal["random_regular"]
    nodes: NodeCount
    degree: Annotated[Integer, Field(ge=2, le=MAX_EDGES)]

    @model_validator(mode="after")
    def _validate_degree(self) -> Self:
        if self.degree >= self.nodes or self.nodes * self.degree % 2:
            raise ValueError(
                "degree must be less than nodes, and one of them must be even, "
                f"got degree = {self.degree} and nodes = {self.nodes}"
            )
        return self

    def compute_size(self) -> NetworkSize:
        mean_hops = math.log(self.nodes, self.degree - 1) if self.degree > 2 else self.nodes / 4
        return NetworkSize(self.nodes, self.nodes * self.degree // 2, mean_hops)

    def build_network(self, rng: np.random.Generator) -> Network:
        return generators.make_random_regular(self.nodes, self.degree, rng)


def _parse_capacity(value: Any) -> str | float | None:
    """Return a column name, or the capacity of every edge."""
    is_name = isinstance(value, str) and not re.fullmatch(_NUMBER_PATTERN, value.strip())
    if value is None or is_name:
        return (value or "").strip() or None
    if isinstance(value, bool | list | dict) or not MIN_QUANTITY <= float(value) <= MAX_QUANTITY:
        raise ValueError(f"expected a column name or {_VALID_CAPACITY}, got {value!r}")
    return float(value)


def _validate_default_capacity(value: Any) -> Any:
    number = float(value) if re.fullmatch(_NUMBER_PATTERN, str(value).strip()) else math.nan
    if value is None or number == 0 or MIN_QUANTITY <= number <= MAX_QUANTITY:
        return value
    raise ValueError(f"expected {_VALID_CAPACITY}, or 0 to close edges without one, got {value!r}")


class NetworkFile(Spec):
    kind: Literal["file"]
    path: InputFile
    directed: bool | None = None
    capacity: Annotated[str | float | None, BeforeValidator(_parse_capacity)] = None
    default_capacity: Annotated[float | None, BeforeValidator(_validate_default_capacity)] = None

    def compute_size(self) -> NetworkSize:
        network = load_network_file(self)
        return NetworkSize(
            node_count=network.node_count,
            edge_count=network.edge_count,
            mean_hops=math.sqrt(network.node_count),
            directed=network.directed,
            min_capacity=float(network.capacities.min()),
        )

    def build_network(self, rng: np.random.Generator) -> Network:
        return load_network_file(self)


NetworkSpec = Grid | Ring | Hypercube | RandomRegular | NetworkFile


class RandomPairs(Spec):
    is_random = True
    kind: Literal["random"]
    pairs: Annotated[Integer, Field(ge=1, le=MAX_PAIRS)]

    def compute_size(self, network: NetworkSpec) -> DemandSize:
        node_count = network.compute_size().node_count
        source_count = -node_count * math.expm1(-self.pairs / node_count)
        return DemandSize(self.pairs, source_count, self.pairs)

    def build_demands(self, network: Network, rng: np.random.Generator) -> Demands:
        return generators.make_random_pairs(network, self.pairs, rng)


class AllPairs(Spec):
    kind: Literal["all_pairs"]

    def compute_size(self, network: NetworkSpec) -> DemandSize:
        size = network.compute_size()
        pair_count = math.comb(size.node_count, 2) * (2 if size.directed else 1)
        return DemandSize(pair_count, size.node_count, pair_count)

    def build_demands(self, network: Network, rng: np.random.Generator) -> Demands:
        return generators.make_all_pairs(network)


class DemandFile(Spec):
    kind: Literal["file"]
    path: InputFile

    def compute_size(self, network: NetworkSpec) -> DemandSize:
        return _measure_demand_file(self, network)

    def build_demands(self, network: Network, rng: np.random.Generator) -> Demands:
        return load_demands(self.path.name, self.path.content, network)


NetworkSetting = Annotated[NetworkSpec, KIND_DISCRIMINATOR, KIND_SHORTHAND]
DemandSetting = Annotated[RandomPairs | AllPairs | DemandFile, KIND_DISCRIMINATOR, KIND_SHORTHAND]


@functools.lru_cache(16)
def load_network_file(spec: NetworkFile) -> Network:
    return load_network(
        spec.path.name, spec.path.content, spec.directed, spec.capacity, spec.default_capacity
    )


@functools.lru_cache(256)
def _measure_demand_file(spec: DemandFile, network: NetworkSpec) -> DemandSize:
    """The seed is irrelevant: a random network is connected, and always has the same nodes."""
    rng = np.random.default_rng(0)
    demands = spec.build_demands(network.build_network(rng), rng)
    source_count = len(set(demands.endpoints[:, 0]))
    return DemandSize(demands.pair_count, source_count, float(demands.amounts.sum()))
