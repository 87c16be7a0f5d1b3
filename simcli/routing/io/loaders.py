"""Loading of networks and demands, with the validation that all file formats share."""

import textwrap
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np

from simcli.arrays import Bools, Floats, Ints
from simcli.errors import InputError
from simcli.routing.io import graph_formats, tntp
from simcli.routing.io.pair_table import PairTable, ParsedNetwork, read_csv_network, read_csv_pairs
from simcli.routing.network import MAX_PAIRS, Demands, Network, find_unreachable_pair
from simcli.validation_messages import suggest_name

_NETWORK_READERS = {
    ".gml": graph_formats.read_gml,
    ".graphml": graph_formats.read_graphml,
    ".xml": graph_formats.read_graphml,
    ".tntp": tntp.read_links,
}


def load_network(
    file_name: str,
    content: bytes,
    directed: bool | None = None,
    capacity: str | float | None = None,
    default_capacity: float | None = None,
) -> Network:
    """Parse a network in the format of the suffix of `file_name`, and drop edges of capacity 0.

    `capacity` is the name of the column or attribute of capacities, or every edge's capacity.
    """
    read = _NETWORK_READERS.get(PurePath(file_name).suffix.lower(), read_csv_network)
    parsed = read(file_name, content)
    if not parsed.edges.endpoints:
        raise InputError(f"{file_name} has no edges")
    directions = _resolve_directions(parsed, directed)
    capacities = _resolve_capacities(parsed.edges, capacity, default_capacity)
    is_open = capacities > 0
    if not is_open.any():
        raise InputError(f"{file_name}: every capacity is 0, so every edge is closed")
    directed = bool(directions[is_open].any())
    return Network(
        node_names=parsed.node_names,
        endpoints=_index_endpoints(parsed.edges, parsed.node_names)[is_open],
        capacities=capacities[is_open],
        directed=directed,
        node_aliases=parsed.node_aliases,
        zones=parsed.zones,
        undirected_edges=np.flatnonzero(~directions[is_open]).tolist() if directed else (),
    )


def _resolve_directions(parsed: ParsedNetwork, directed: bool | None) -> Bools:
    """Return whether each edge is directed. `directed` is the config key, or None if unset."""
    edges = parsed.edges
    if directed and parsed.directions and not all(parsed.directions):
        raise InputError(f"{edges.file_name} declares undirected edges: remove `directed: true`")
    if directed is False and parsed.zones:
        raise InputError(
            f"{edges.file_name} has zones, which require directed edges: remove `directed: false`"
        )
    if directed is not None:
        return np.full(len(edges.endpoints), directed)
    if directions := parsed.directions or edges.parse_direction_column():
        return np.array(directions)
    arcs = {(tail, head) for tail, head in edges.endpoints if tail != head}
    reciprocal_count = sum((head, tail) in arcs for tail, head in arcs)
    # A single reciprocal pair among other edges is no evidence that the rows are directed.
    if 2 * reciprocal_count > len(arcs) and (reciprocal_count > 2 or reciprocal_count == len(arcs)):
        raise InputError(
            f"{edges.file_name} lists most edges in both directions. Set `directed: true` if each "
            "direction has its own capacity, or `directed: false` if the rows are parallel edges"
        )
    return np.full(len(edges.endpoints), False)


def _resolve_capacities(
    edges: PairTable, capacity: str | float | None, default: float | None
) -> Floats:
    if isinstance(capacity, int | float):
        return np.full(len(edges.endpoints), float(capacity))
    column = edges.match_column("capacity") if capacity is None else edges.find_column(capacity)
    if column is None:
        candidates = edges.format_numeric_columns()
        if capacity is None and not candidates:
            return np.full(len(edges.endpoints), 1.0 if default is None else default)
        hint = f"these are numeric: {candidates}" if candidates else "none is numeric"
        raise InputError(
            f"{edges.file_name} has no column or edge attribute {capacity or 'capacity'!r}, and "
            f"{hint}. Select the capacities with `capacity: NAME`, or set `capacity: 1`"
        )
    if default is None and "" in column.cells:
        raise InputError(
            f"{edges.locations[column.cells.index('')]}: the capacity is missing. "
            f"{column.cells.count(''):,} of {len(column.cells):,} edges have no {column.name!r}: "
            "set `default_capacity` for them, which closes them if it is 0"
        )
    return edges.parse_quantities(column, "capacity", default)


def _index_endpoints(table: PairTable, node_names: Sequence[str]) -> Ints:
    """Return the endpoints of `table` as (rows, 2) indices into `node_names`."""
    indices = {name: index for index, name in enumerate(node_names)}
    for endpoints, location in zip(table.endpoints, table.locations, strict=True):
        for name in endpoints:
            if name not in indices:
                hint = textwrap.shorten(suggest_name(name, node_names), 100, placeholder=" ...")
                raise InputError(f"{location}: the network has no node {name!r} ({hint})")
    return np.array([(indices[source], indices[target]) for source, target in table.endpoints])


def load_demands(file_name: str, content: bytes, network: Network) -> Demands:
    """Parse demands, and drop those of 0, of which a traffic matrix has many."""
    read = tntp.read_trips if PurePath(file_name).suffix.lower() == ".tntp" else read_csv_pairs
    table = read(file_name, content, MAX_PAIRS)
    if column := table.match_column("demand"):
        amounts = table.parse_quantities(column, "demand")
    elif candidates := table.format_numeric_columns():
        raise InputError(
            f"{file_name} has no column 'demand', and these are numeric: {candidates}. Rename the "
            "one with the demands, or remove them if every demand is 1"
        )
    else:
        amounts = np.ones(len(table.endpoints))
    rows: list[int] = np.flatnonzero(amounts).tolist()
    if all(table.endpoints[row][0] == table.endpoints[row][1] for row in rows):
        raise InputError(f"{file_name} has no demand between two different nodes")
    # The table may use any one of the network's naming schemes: take the best match.
    used_names = {name for endpoints in table.endpoints for name in endpoints}
    schemes = [network.node_names, *network.node_aliases]
    node_names = min(schemes, key=lambda names: len(used_names.difference(names)))
    demands = Demands(_index_endpoints(table, node_names)[rows], amounts[rows])
    pair = find_unreachable_pair(network, demands.endpoints)
    if pair is not None:
        message = _format_unreachable(network, *table.endpoints[rows[pair]])
        raise InputError(f"{table.locations[rows[pair]]}: {message}")
    return demands


def _format_unreachable(network: Network, source: str, target: str) -> str:
    condition = " without passing through a zone" if network.zones else ""
    return f"no path leads from {source!r} to {target!r}{condition}"


def require_connected(file_name: str, network: Network) -> None:
    """Raise `InputError` unless every pair of nodes has a path, as generated demands require.

    Paths to and from one hub that is not a zone suffice.
    """
    nodes = np.arange(network.node_count)
    through_nodes = np.setdiff1d(nodes, network.zones)
    for hub in through_nodes[:1] if len(through_nodes) else nodes:
        outgoing = np.column_stack([np.full_like(nodes, hub), nodes])
        pairs = np.concatenate([outgoing, outgoing[:, ::-1]])
        pair = find_unreachable_pair(network, pairs)
        if pair is not None:
            names = [network.node_names[node] for node in pairs[pair]]
            message = _format_unreachable(network, *names)
            raise InputError(f"{file_name}: {message}, so the demands must come from a file")
