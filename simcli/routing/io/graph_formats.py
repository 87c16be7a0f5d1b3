"""Readers of networks in GML and GraphML."""

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from simcli.errors import InputError
from simcli.routing.io.pair_table import PairTable, ParsedNetwork, parse_direction
from simcli.routing.io.text_table import Column, decode_text, normalize_heading, normalize_text

_GML_TOKEN = re.compile(
    r"""
    (?P<string>"[^"]*") | (?P<comment>\#.*)
    | (?P<graph_start>\bgraph\s*\[)
    | (?<![\w.]) (?P<mantissa>\d+) (?=[eE][-+]?\d)
    | (?<=\s) (?P<nonfinite>[-+]?(?:Inf|inf|NaN|nan)) (?=[\s\]])
    """,
    re.VERBOSE,
)


def read_gml(file_name: str, content: bytes) -> ParsedNetwork:
    """An edge's `directed` attribute overrides the graph's."""
    text = decode_text(file_name, content)
    graph = _parse_gml(file_name, text)
    directed = graph.is_directed()
    if not directed and any(value for *_, value in graph.edges(data="directed")):
        # An undirected networkx graph does not record which endpoint is the source.
        graph = _parse_gml(file_name, text, "directed 1")
    return _convert_graph(file_name, graph, directed, prefer_labels=True)


def _parse_gml(file_name: str, text: str, graph_attributes: str = "") -> Any:
    """Translate `text` to the dialect of networkx, and parse it. Line numbers are preserved."""

    def translate_token(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "comment":  # networkx takes a quotation mark in it for the start of a string
                return ""
            case "string":  # networkx accepts line breaks in only some positions
                return " ".join(token[0].splitlines()) + "\n" * token[0].count("\n")
            case "graph_start":  # most programs write parallel edges without this flag
                return f"{token[0]} multigraph 1 {graph_attributes} "
            case "mantissa":  # networkx reads `1e+10` as `1 e +10`
                return f"{token[0]}.0"
            case _:
                return f'"{token[0]}"'

    try:
        return nx.parse_gml(_GML_TOKEN.sub(translate_token, text), label=None)
    except Exception as error:  # the parser raises errors of many types
        raise InputError(f"{file_name} is not valid GML: {error}") from None


def read_graphml(file_name: str, content: bytes) -> ParsedNetwork:
    """Flatten nested graphs. The reader of networkx drops their edges, and some parallel edges."""
    root = _parse_graphml(file_name, content)
    key_names = {}
    defaults = {}
    for key in root.iterfind("{*}key"):
        key_names[key.get("id")] = key.get("attr.name") or key.get("id", "")
        if key.get("for", "all") in ("edge", "all") and key.findtext("{*}default"):
            defaults[key_names[key.get("id")]] = key.findtext("{*}default")
    edges = []
    directions = []  # None if neither the edge nor its graph states one
    for subgraph in root.iterfind(".//{*}graph"):
        for edge in subgraph.iterfind("{*}edge"):
            value = edge.get("directed") or subgraph.get("edgedefault")
            edges.append(edge)
            directions.append(parse_direction(value, file_name) if value else None)
    if any(directions) and None in directions:
        raise InputError(f"{file_name} has directed edges and edges of no type: set edgedefault")
    graph = nx.MultiDiGraph() if any(directions) else nx.MultiGraph()
    linked_ids = {edge.get(end) for edge in edges for end in ("source", "target")}
    for node in root.iterfind(".//{*}graph/{*}node"):
        if node.get("id") is None:
            raise InputError(f"{file_name}: a node has no id")
        if node.get("id") in linked_ids or node.find("{*}graph") is None:  # not a mere container
            graph.add_nodes_from([(node.get("id"), _read_attributes(file_name, node, key_names))])
    for edge, directed in zip(edges, directions, strict=True):
        endpoints = (edge.get("source"), edge.get("target"))
        attributes = defaults | _read_attributes(file_name, edge, key_names)
        for node_id in endpoints:
            if node_id not in graph:
                location = _format_location(file_name, *endpoints)
                raise InputError(f"{location}: the file declares no node {node_id!r}")
        graph.add_edges_from([(*endpoints, None, attributes | {"directed": directed})])
    return _convert_graph(file_name, graph, None, prefer_labels=False)


def _parse_graphml(file_name: str, content: bytes) -> Element:
    """Return the root element of a document that holds exactly one graph, without hyperedges."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, ValueError, LookupError) as error:  # or an unknown encoding
        raise InputError(f"{file_name} is not valid GraphML: {error}") from None
    tag = root.tag.rpartition("}")[2]
    if tag != "graphml":
        raise InputError(f"{file_name}: the root element must be <graphml>, got <{tag}>")
    graph_count = len(root.findall("{*}graph"))
    if graph_count != 1:
        raise InputError(f"{file_name} must contain exactly one graph, got {graph_count}")
    if root.find(".//{*}hyperedge") is not None:
        raise InputError(f"{file_name} has a hyperedge, but an edge must have two endpoints")
    return root


def _read_attributes(
    file_name: str, element: Element, key_names: Mapping[str | None, str]
) -> dict[str, str]:
    """Return the <data> values of `element` by name. `key_names` maps key ids to names."""
    attributes = {}
    for data in element.iterfind("{*}data"):
        if data.get("key") not in key_names:
            raise InputError(f"{file_name}: the file declares no key {data.get('key')!r}")
        if label := data.findtext(".//{*}NodeLabel"):  # yEd's extension
            attributes["label"] = label
        elif data.text and data.text.strip():
            attributes[key_names[data.get("key")]] = data.text
    return attributes


def _format_location(file_name: str, source: str | None, target: str | None) -> str:
    return f"{file_name}, the edge from {source!r} to {target!r}"


def _convert_graph(
    file_name: str, graph: Any, directed: bool | None, prefer_labels: bool
) -> ParsedNetwork:
    """Convert a networkx `graph`. `directed` applies to edges without an attribute of that name.

    Nodes are identified by id, and also by `label` or `name` if that attribute is unique.
    """
    ids = [normalize_text(node) for node in graph]
    if len(set(ids)) < len(ids):
        raise InputError(f"{file_name} has two nodes whose ids differ only in spaces or quotes")
    nodes = [
        {normalize_heading(key): value for key, value in attributes.items()}
        for attributes in graph.nodes.values()
    ]
    candidates = (
        [normalize_text(node[key]) for node in nodes if key in node] for key in ("label", "name")
    )
    labels = [candidate for candidate in candidates if len(set(candidate)) == len(ids)]
    names, *aliases = [*labels, ids] if prefer_labels else [ids, *labels]

    name_by_node = dict(zip(graph, names, strict=True))
    endpoints = [(name_by_node[tail], name_by_node[head]) for tail, head in graph.edges()]
    locations = [_format_location(file_name, *edge) for edge in endpoints]
    rows = [attributes for *_, attributes in graph.edges(data=True)]
    values = [row.pop("directed", directed) for row in rows]
    directions = None
    if any(value is not None for value in values):
        directions = [
            value is not None and parse_direction(value, location)
            for value, location in zip(values, locations, strict=True)
        ]
    columns = [
        Column(key, [str(row.get(key, "")).strip() for row in rows])
        for key in dict.fromkeys(key for row in rows for key in row)
    ]
    table = PairTable(file_name, columns, locations, endpoints=endpoints)
    return ParsedNetwork(table, names, directions, aliases)
