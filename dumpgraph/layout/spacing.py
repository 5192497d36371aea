"""The spacing of a diagram, for the layout and for the DOT format."""

from dumpgraph.diagram.elements import Cluster, Diagram

MAX_LABEL_WIDTH = 65535
"""Graphviz's limit, in points."""


def format_graph_attributes(diagram: Diagram) -> str:
    """Return the DOT attributes for the direction and the spacing of `diagram`."""
    if not diagram.is_folded:
        return f"rankdir={diagram.direction} ranksep=0.2 nodesep=0.35"
    spacing = "ranksep=0.22 nodesep=0.25" if diagram.direction == "LR" else "ranksep=0.16 nodesep=0.3"
    return f"rankdir={diagram.direction} {spacing} newrank=true"


def get_cluster_margin(cluster: Cluster) -> int:
    """Return the space in points between the border of `cluster` and its items."""
    return 10 if cluster.is_repeat else 8


def get_cluster_label_width(text_width: float) -> int:
    """Return the width to reserve, so that the text fits beside an edge that comes down the middle of its cluster."""
    return min(round(2 * text_width) + 28, MAX_LABEL_WIDTH)
