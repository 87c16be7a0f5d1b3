import re

import networkx as nx
import pytest

from simcli.errors import InputError
from simcli.routing.io.loaders import load_demands, load_network, require_connected
from tests.routing.helpers import load_edges

REFERENCE_CSV = "source,target,capacity\nNA,007,2.5\n007,São Paulo,1200\n7,NA,0.125\n"
EDGES = [("NA", "007", 2.5), ("007", "São Paulo", 1200), ("7", "NA", 0.125)]


@pytest.mark.parametrize(
    "text",
    [
        REFERENCE_CSV,
        REFERENCE_CSV.replace(",", ";").replace(".", ","),
        REFERENCE_CSV.replace(",", ";").replace(".", ",").replace("1200", "1.200,0"),
        REFERENCE_CSV.replace(",", ";"),
        REFERENCE_CSV.replace(",", "\t"),
        REFERENCE_CSV.replace(",", " , "),
        REFERENCE_CSV.replace("1200", '"1,200"'),
        REFERENCE_CSV.replace("1200", "1.2E+03"),
        "\ufeff" + REFERENCE_CSV.replace("\n", "\r\n"),
        REFERENCE_CSV.replace("\n", "\r"),
        REFERENCE_CSV.replace("\n", "\n\n,,\n"),
        REFERENCE_CSV.replace("5\n", "5,\n"),
        REFERENCE_CSV.replace("source,target,capacity", "SOURCE,Target,Capacity (Gbit/s)"),
        REFERENCE_CSV.replace("São ", "Sa\u0303o\u00a0"),
        'Our "backbone, 2024\n\n' + REFERENCE_CSV,
        ",capacity,target,source,note\n0,2.5,007,NA,a\n1,1200,São Paulo,007,\n2,.125,NA,7,b",
    ],
)
def test_csv_dialects_give_the_same_edges(text):
    assert load_edges(text) == EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("source,capacity\na,1", "net.csv, row 1: the header has no column target"),
        ("", "no column source or target"),
        ("source,target\n", "net.csv has no rows"),
        ("source,target,Target\na,b,c", "row 1: there are two columns called target"),
        ("source,target,capcity\na,b,2", "these are numeric: 'capcity'"),
        ("title\nsource,target\n\na,b\nc,", "net.csv, row 5: the target is missing"),
        ("source,target,capacity\na,b,0\nb,c,0", "every edge is closed"),
        ("source,target,capacity\na,b,-2", "row 2: the capacity must be 0 or between"),
        ("source,target,capacity\na,b,", "row 2: the capacity is missing"),
        (
            "source,target,capacity\na,b,inf",
            "row 2: the capacity must be a number like 1500 or 1.5, got 'inf'",
        ),
        (
            "source,target,capacity\na,b,1e30",
            "row 2: the capacity must be 0 or between 1e-18 and 1e+18, got 1e+30",
        ),
        ("source,target,capacity\na,b,2,5", "row 2: there are more cells than headings"),
        ("source,target\na,b\na,b,,,,,,,c", "line 3"),
        ('source,target,capacity\na,b,"1,500"', "row 2: in the capacity '1,500', ',' may mark"),
        ("source;target;capacity\na;b;1.500", "write 1,500 or 1500"),
        (
            "source;target;capacity\na;b;1,5\nb;c;2.5",
            "row 3: the capacity must be a number like 1500 or 1,5, got '2.5'",
        ),
        ("source,target\na,b\nb,a\nb,c\nc,b", "lists most edges in both directions"),
        ("source,target,capacity\na,b,10\nb,a,2\nb,c,5\nc,b,1\nc,a,3", "Set `directed: true`"),
        ("source,target,capacity\na,b,10\nb,a,0", "Set `directed: true`"),
        (
            "source,target\nOslo,a\na,oslo",
            "row 3: 'oslo' looks like the node 'Oslo' of net.csv, row 2",
        ),
        ("source,target\nMALMÖ,a\na,Malmö", "'Malmö' looks like the node 'MALMÖ'"),
        ("source,target\nOslo.,a\na,\uff2fslo", "looks like the node 'Oslo.'"),
        ("source,target\n1,2.0\n2,3.0", "'2' looks like the node '2.0'"),
        ("source,target\na,b\nb\u200b,c", "looks like the node 'b'"),
        ("source,target,speed\na,b,10 Gbps", "these are numeric: 'speed'"),
        ("source,target,Capacity (2020),Capacity (2030)\na,b,1,2", "two columns called capacity"),
    ],
)
def test_an_invalid_table_is_rejected_with_its_file_row_and_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_edges(text)


def test_the_capacity_key_selects_a_column_or_sets_a_constant():
    text = "source,target,Capacity (2020),Capacity (2030),Lanes (n)\na,b,1,2,3\nb,c,4,5,6"
    for capacity, expected in [("capacity (2030)", [2, 5]), ("lanes", [3, 6]), (1, [1, 1])]:
        assert [edge[2] for edge in load_edges(text, capacity=capacity)] == expected
    with pytest.raises(InputError, match=r"no column or edge attribute 'lane', and these .*Lanes"):
        load_edges(text, capacity="lane")


def test_a_capacity_of_0_closes_an_edge_and_keeps_its_nodes():
    network = load_network("net.csv", b"source,target,capacity\na,b,2\nb,c,0")
    assert (network.node_names, network.endpoints.tolist()) == (["a", "b", "c"], [[0, 1]])
    with pytest.raises(InputError, match="no path leads from 'a' to 'c'"):
        load_demands("d.csv", b"source,target\na,c", network)


def test_one_reciprocal_pair_among_other_edges_is_a_parallel_edge():
    assert len(load_edges("source,target\na,b\nb,a\nb,c")) == 3


def test_encodings_other_than_utf8_are_rejected():
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_network("net.csv", REFERENCE_CSV.encode("cp1252"))


@pytest.mark.parametrize("graph_class", [nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("suffix", ["graphml", "gml"])
def test_graph_files_keep_names_capacities_directions_and_parallel_edges(graph_class, suffix):
    graph = graph_class()
    graph.add_weighted_edges_from([("NA", "007", 2.5), ("NA", "007", 4.0)], "Capacity")
    text = "\n".join(getattr(nx, f"generate_{suffix}")(graph))
    assert load_edges(text, f"net.{suffix}") == [("NA", "007", 2.5), ("NA", "007", 4)]
    assert load_network(f"net.{suffix}", text.encode()).directed == graph.is_directed()


GML = """graph [ node [ id 5 label "Åre" ] node [ id 6 label "Oslo" ]
    edge [ source 5 target 6 capacity 2 ] edge [ source 5 target 6 capacity 3 ] ]"""


def test_demands_may_identify_nodes_by_label_or_by_id():
    network = load_network("net.GML", GML.encode())
    for pair in ("Oslo,Åre", "6,5"):
        demands = load_demands("d.csv", f"source,target\n{pair}".encode(), network)
        assert demands.endpoints.tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("text", "name", "directed", "message"),
    [
        (GML.replace("capacity 3", ""), "n.gml", None, "'Åre' to 'Oslo': the capacity is missing"),
        (GML.replace("y 3", "y -1"), "n.gml", None, "the capacity must be 0 or between"),
        (GML, "n.gml", True, "declares undirected edges"),
        (GML[:-9], "n.gml", None, "n.gml is not valid GML"),
        ("<graphml", "n.graphml", None, "n.graphml is not valid GraphML"),
    ],
)
def test_an_invalid_graph_file_is_rejected(text, name, directed, message):
    with pytest.raises(InputError, match=message):
        load_edges(text, name, directed)


DIRECTED_PATH = load_network("net.csv", b"source,target\nOslo,Bergen\nBergen,Bodo", directed=True)


def test_demands_keep_duplicates_and_equal_endpoints_and_drop_zeros():
    text = b"source,target,demand\nOslo,Bodo,2\nBodo,Oslo,0\nOslo,Bodo,3\nBodo,Bodo,1"
    demands = load_demands("d.csv", text, DIRECTED_PATH)
    assert demands.endpoints.tolist() == [[0, 2], [0, 2], [2, 2]]
    assert demands.amounts.tolist() == [2, 3, 1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("Oslo,Bodo,1\noslo,Bodo,1", "d.csv, row 3: the network has no node 'oslo' (did you mean"),
        ("Bodo,Oslo,0\nBodo,Oslo,1", "d.csv, row 3: no path leads from 'Bodo' to 'Oslo'"),
        ("Oslo,Bodo,-1", "d.csv, row 2: the demand must be 0 or between"),
        ("Oslo,Oslo,1\nOslo,Bodo,0", "d.csv has no demand between two different nodes"),
    ],
)
def test_invalid_demands_are_rejected_with_their_file_row_and_cause(rows, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_demands("d.csv", f"source,target,demand\n{rows}".encode(), DIRECTED_PATH)


def test_generated_demands_require_a_strongly_connected_network():
    with pytest.raises(InputError, match="no path leads from 'Bergen' to 'Oslo'"):
        require_connected("net.csv", DIRECTED_PATH)


@pytest.mark.parametrize(
    ("column", "directed", "expected"),
    [
        (("Type", "Directed", "Directed"), None, (True, [])),
        (("Type", "Undirected", "Undirected"), None, (False, [])),
        (("TYPE", " directed", "UNDIRECTED"), None, (True, [1])),
        (("Edge kind", "Undirected", "Directed"), None, (True, [0])),
        (("directed", "TRUE", "false"), None, (True, [1])),
        (("directed", "1", "1"), None, (True, [])),
        (("Type", "Directed", "Mutual"), False, (False, [])),
        (("Type", "Directed", "Undirected"), True, (True, [])),
        (("Type", "road", "rail"), None, (False, [])),
        (("Label", "directed", "produced"), None, (False, [])),
    ],
)
def test_a_direction_column_applies_unless_the_config_sets_directed(column, directed, expected):
    text = "Source,Target,{},Id\na,b,{},0\nb,c,{},1".format(*column)
    network = load_network("net.csv", text.encode(), directed)
    assert (network.directed, list(network.undirected_edges)) == expected


@pytest.mark.parametrize("value", ["", "Mutual", "Directd"])
def test_an_unknown_direction_is_rejected_with_its_row(value):
    with pytest.raises(InputError, match=f"row 3: .* Directed or Undirected, got '{value}'"):
        load_edges(f"Source,Target,Type\na,b,Directed\nb,c,{value}")
