"""Helpers for the tests of diagrams."""

from xml.etree import ElementTree

from dumpgraph import Options, render
from dumpgraph.diagram.building import build_diagram
from dumpgraph.diagram.elements import Shape, iterate_clusters, iterate_nodes, join_spans
from dumpgraph.renderers.figure import lay_out_figure


def build_test_diagram(graph, detail="compact", **options):
    return build_diagram(graph, Options(detail=detail, **options))


def list_nodes(diagram):
    """Return the nodes that stand for layers."""
    return [node for node in iterate_nodes(diagram.items) if node.copies]


def list_titles(diagram):
    return [node.summary.title for node in list_nodes(diagram)]


def list_repeat_counts(diagram):
    """Return the counts of the repeats that are clusters, and then of those that are nodes."""
    items = [*iterate_clusters(diagram.items), *list_nodes(diagram)]
    return [item.summary.repeat_count for item in items if item.summary.repeat_count > 1]


def get_text(diagram):
    items = [*iterate_clusters(diagram.items), *list_nodes(diagram)]
    return "\n".join(join_spans(line) for item in items for line in item.lines)


def list_node_texts(graph, **options):
    """Return the text of each node of the laid-out figure that is no port, with ` | ` between its lines."""
    nodes = (each.node for each in lay_out_figure(graph, Options(**options)).nodes)
    return [" | ".join(map(join_spans, node.lines)) for node in nodes if node.appearance.shape is not Shape.TEXT]


def list_page_texts(graph, **options):
    """Return every line of text in the SVG figure."""
    svg = ElementTree.fromstring(render(graph, "svg", Options(**options)))
    return ["".join(element.itertext()) for element in svg.iter("{http://www.w3.org/2000/svg}text")]
