import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from simcli.routing.network import find_unreachable_pair
from tests.routing.helpers import make_network

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=8)


@given(PAIRS, PAIRS, st.booleans())
def test_the_first_unreachable_pair_is_found(edges, pairs, directed):
    network = make_network([*edges, (5, 5)], directed=directed)
    graph = nx.empty_graph(6, nx.DiGraph if directed else nx.Graph)
    graph.add_edges_from(edges)
    unreachable_indices = (row for row, pair in enumerate(pairs) if not nx.has_path(graph, *pair))
    assert find_unreachable_pair(network, make_network(pairs).endpoints) == next(
        unreachable_indices, None
    )
