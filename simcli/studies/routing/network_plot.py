"""The plot of a replayed routing: the network, with each edge coloured by its utilisation."""

from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
lazy import networkx as nx

from simcli.arrays import Floats
from simcli.report.canvas import Canvas
from simcli.report.style import escape_mathtext, get_sequential_colors, styled
from simcli.routing.network import Network

MAX_LABELLED_NODES = 40
MAX_ARROWS = 300
MAX_KAMADA_KAWAI_NODES = 300
MAX_SPRING_NODES = 1500  # forces between all pairs of more nodes would take too long


def plot_network(
    network: Network, loads: Floats, routed_loads: Floats, directory: Path, style: Path | None
) -> None:
    """Write network.png and network.pdf, with the fractional `loads` beside the `routed_loads`."""
    positions = _compute_layout(network) if network.positions is None else network.positions
    curves = _compute_edge_curves(network, positions)
    utilisations = np.array([loads, routed_loads]) / network.capacities
    titles = [
        f"{name}, congestion {utilisation.max():.4g}"
        for name, utilisation in zip(("Fractional flow", "Single paths"), utilisations, strict=True)
    ]
    line_width = float(np.clip(25 / np.sqrt(len(curves)), 0.25, 2.2))
    with styled(style):
        canvas = Canvas(Figure())
        axes = canvas.create_panels(titles, "", "", square=True)
        norm = Normalize(0, utilisations.max())
        cmap = LinearSegmentedColormap.from_list("", get_sequential_colors(16))
        for ax, utilisation in zip(axes, utilisations, strict=True):
            order = np.argsort(utilisation, kind="stable")
            widths = line_width * (0.3 + norm(utilisation[order]))
            lines = LineCollection(
                list(curves[order]), linewidths=widths, norm=norm, cmap=cmap, zorder=1
            )
            lines.set_array(utilisation[order])
            ax.add_collection(lines)
            if network.directed and len(curves) <= MAX_ARROWS:
                colours = lines.to_rgba(utilisation)
                for edge in np.delete(np.arange(len(curves)), list(network.undirected_edges)):
                    arrow = {
                        "arrowstyle": "-|>",
                        "color": colours[edge],
                        "shrinkA": 0,
                        "shrinkB": 0,
                    }
                    start, end = curves[edge, 5:7]
                    ax.annotate("", end, start, arrowprops=arrow, size=6 * line_width, zorder=1)
            ax.plot(*positions.T, "o", color="0.2", markersize=1.5 * line_width, mew=0)
            if len(positions) <= MAX_LABELLED_NODES:
                box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "0.5", "lw": 0.4}
                for name, (x, y) in zip(network.node_names, positions, strict=True):
                    label = escape_mathtext(name[:16])
                    ax.text(x, y, label, ha="center", va="center", size="small", bbox=box)
            ax.set_aspect("equal")
            ax.margins(0.07)
            ax.set_axis_off()
        canvas.figure.colorbar(lines, ax=axes, label="Load / capacity", shrink=0.8, aspect=30)
        canvas.save_figure(directory, "network")


def _compute_layout(network: Network) -> Floats:
    """Return positions of shape (nodes, 2)."""
    graph = nx.empty_graph(network.node_count)
    graph.add_edges_from(network.endpoints.tolist())
    if len(graph) <= MAX_KAMADA_KAWAI_NODES and nx.is_connected(graph):
        layout = nx.kamada_kawai_layout(graph)
    elif len(graph) <= MAX_SPRING_NODES:
        layout = nx.spring_layout(graph, seed=0, method="force")
    else:
        layout = nx.circular_layout(graph)
    return np.array([layout[node] for node in range(len(graph))])


def _compute_edge_curves(network: Network, positions: Floats) -> Floats:
    """Return (edges, 11, 2) points along each edge from its tail. Parallel edges curve apart."""
    node_pairs = [(min(edge), max(edge)) for edge in network.endpoints.tolist()]
    multiplicities = Counter(node_pairs)
    ranks = Counter[tuple[int, int]]()
    curvatures = []
    for pair in node_pairs:
        curvatures.append((ranks[pair] - (multiplicities[pair] - 1) / 2) / multiplicities[pair])
        ranks[pair] += 1
    t = np.linspace(0, 1, 11)[:, None]
    tails, heads = positions[network.endpoints.T][:, :, None]
    normals = np.diff(positions[np.array(node_pairs)], axis=1)[..., ::-1] * [1, -1]
    offsets = np.array(curvatures)[:, None, None] * 1.5 * t * (1 - t) * normals
    curves: Floats = tails + t * (heads - tails) + offsets
    return curves
