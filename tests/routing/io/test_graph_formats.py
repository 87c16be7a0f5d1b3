import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simcli.errors import InputError
from simcli.routing.io.loaders import load_network
from tests.routing.helpers import load_edges


def format_gml(*edges, preamble=""):
    links = "\n".join(f"edge [ source 0 target 1 {edge} ]" for edge in edges)
    return f'{preamble}\ngraph\n[ node [ id 0 label "1e5" ] node [ id 1 label "b" ]\n{links}\n]'


@given(st.floats(1e-18, 1e18), st.sampled_from(["g", ".0e", ".0E", ".3e", ".17g"]))
def test_gml_numbers_in_printf_formats_are_parsed(value, style):
    text = format(value, style)
    assert load_edges(format_gml(f"capacity {text}"), "n.gml") == [("1e5", "b", float(text))]


def test_gml_from_igraph_keeps_its_capacities():
    preamble = 'Creator "a graph [ in text"\n# graph [ in a comment\nVersion 1'
    text = format_gml(
        "capacity 1e+10 cost Inf", "capacity 4e-05 cost NaN", "capacity 0", preamble=preamble
    )
    assert [edge[2] for edge in load_edges(text, "n.gml")] == [1e10, 0.00004]


TOPOLOGY_ZOO_GML = format_gml(
    'LinkSpeed "8" LinkSpeedUnits "M" LinkSpeedRaw 8000000.0', 'id "e1" key 1'
)


def test_another_capacity_attribute_must_be_selected_and_its_missing_values_filled():
    with pytest.raises(InputError, match=r"these are numeric: 'LinkSpeed', 'LinkSpeedRaw'\. "):
        load_edges(TOPOLOGY_ZOO_GML, "n.gml")
    with pytest.raises(InputError, match="1 of 2 edges have no 'LinkSpeedRaw'"):
        load_edges(TOPOLOGY_ZOO_GML, "n.gml", capacity="LinkSpeedRaw")
    for default, expected in [(5, [8e6, 5]), (0, [8e6])]:
        edges = load_edges(
            TOPOLOGY_ZOO_GML, "n.gml", capacity="LinkSpeedRaw", default_capacity=default
        )
        assert [edge[2] for edge in edges] == expected
    assert [edge[2] for edge in load_edges(TOPOLOGY_ZOO_GML, "n.gml", capacity=1)] == [1, 1]


def format_graphml(body, scope='for="edge"'):
    return f"""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
    <key id="c" {scope} attr.name="capacity" attr.type="double"><default>40</default></key>
    <graph edgedefault="undirected"><node id="a"/><node id="b"/>{body}</graph></graphml>"""


EDGE = '<edge id="e" source="a" target="b"/>'
ARC = '<edge source="b" target="a" directed="true"/>'
EDGE_WITH_CAPACITY = '<edge id="e" source="b" target="a"><data key="c"> 1e2 </data></edge>'
NESTED_GRAPH = f"""<node id="g"><graph><node id="c"/><edge source="b" target="c"/>
    {EDGE_WITH_CAPACITY}</graph></node>"""


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (format_graphml(EDGE, 'for="all"'), [("a", "b", 40)]),
        (format_graphml(EDGE, ""), [("a", "b", 40)]),
        (format_graphml(EDGE + EDGE_WITH_CAPACITY), [("a", "b", 40), ("a", "b", 100)]),
        (format_graphml(NESTED_GRAPH), [("a", "b", 100), ("b", "c", 40)]),
    ],
)
def test_graphml_keeps_defaults_parallel_edges_and_nested_graphs(text, edges):
    assert load_edges(text, "n.graphml") == edges
    network = load_network("n.graphml", text.encode())
    assert "g" not in network.node_names


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_graphml('<edge source="a" target="z"/>'), "the file declares no node 'z'"),
        (format_graphml(EDGE_WITH_CAPACITY.replace('"c"', '"k"')), "the file declares no key 'k'"),
        (format_graphml(EDGE + ARC).replace(' edgedefault="undirected"', ""), "set edgedefault"),
        (format_graphml(f"{EDGE}</graph><graph>"), "exactly one graph, got 2"),
        (format_graphml(f"{EDGE}<hyperedge/>"), "has a hyperedge"),
        (
            format_graphml(EDGE_WITH_CAPACITY.replace("1e2", "NaN")),
            "the capacity must be a number like 1500 or 1.5, got 'NaN'",
        ),
        (format_graphml(""), "has no edges"),
        ("<network><links/></network>", "must be <graphml>, got <network>"),
    ],
)
def test_invalid_graphml_is_rejected_with_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_edges(text, "n.graphml")


@pytest.mark.parametrize(
    "fragment",
    [
        '# 19" racks',
        '  # a "b" c" d ] [',
        'x 1 # 19" racks',
        'x "#1" # 19" racks',
        '# form\ffeed "',
        'comment "two\n\n# lines" x 1',
        'comment "\nedge [ source 0 target 1 ]\n"',
    ],
)
@pytest.mark.parametrize("line_index", range(6))
def test_gml_comments_and_multiline_strings_hide_no_edge(fragment, line_index):
    lines = ["graph [", "node [ id 0 ] node [ id 1 ]", "edge [ source 0 target 1 capacity 2 ]"]
    lines += ['edge [ source 0 target 1 capacity 3 label "x"', "] ]"]
    lines.insert(line_index, fragment)
    assert load_edges("\n".join(lines), "n.gml") == [("0", "1", 2), ("0", "1", 3)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("n.graphml", format_graphml(EDGE + ARC)),
        ("n.gml", format_gml("", "] edge [ source 1 target 0 directed 1", "directed 0")),
    ],
)
def test_an_edge_can_override_the_direction_of_its_graph(name, text):
    network = load_network(name, text.encode())
    assert network.directed
    assert np.delete(network.endpoints, network.undirected_edges, axis=0).tolist() == [[1, 0]]
