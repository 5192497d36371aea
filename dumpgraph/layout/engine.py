"""Compute the layout of a diagram. Graphviz gets only sizes, and so no text of the user's."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from dumpgraph.diagram.elements import Cluster, Diagram, DiagramNode, Shape, iterate_clusters, iterate_nodes
from dumpgraph.layout.adjustments import place_cluster_labels, straighten_edges
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import Layout, PlacedCluster, PlacedEdge, PlacedNode, Point, Rect
from dumpgraph.layout.graphviz import run_graphviz
from dumpgraph.layout.heading import place_heading
from dumpgraph.layout.routing import Routing, Segment, route_edges
from dumpgraph.layout.spacing import (
    MAX_LABEL_WIDTH,
    format_graph_attributes,
    get_cluster_label_width,
    get_cluster_margin,
)

_PAGE_MARGIN = 18
_HEADING_GAP = 8
_NODE_PADDING = 10.5, 5
_EDGE_LABEL_PADDING = 4
_FIXED_DIAMETERS = {Shape.CIRCLE: 19, Shape.POINT: 3.6}

type _Size = tuple[float, float]


def compute_layout(diagram: Diagram, timeout: float) -> Layout:
    """Return the geometry of `diagram`. Raise DumpgraphError if Graphviz takes more than `timeout` seconds."""
    routing = route_edges(diagram)
    nodes = [*iterate_nodes(diagram.items), *(node for each in routing.junctions.values() for node in each)]
    sizes = {node.id: _measure_node(node) for node in nodes}
    source = "\n".join(_write_source(diagram, routing, sizes))
    result = json.loads(run_graphviz(source, engine="dot", output_format="json0", timeout=timeout))
    objects = {each["name"]: each for each in result.get("objects", ())}
    edge_objects = {int(each["id"]): each for each in result.get("edges", ())}

    *_, graph_width, graph_height = map(float, result["bb"].split(","))
    heading = place_heading(diagram.heading)
    content_width = max([graph_width, *(2 * placed.bounds.right for placed in heading)])
    width = math.ceil(content_width + 2 * _PAGE_MARGIN)
    heading = [placed._replace(bounds=placed.bounds.translate(complex(width / 2, _PAGE_MARGIN))) for placed in heading]
    graph_bottom = (heading[-1].bounds.bottom + _HEADING_GAP if heading else _PAGE_MARGIN) + graph_height

    def parse_point(text: str) -> Point:
        x, y = map(float, text.split(","))
        return complex(x + (width - graph_width) / 2, graph_bottom - y)

    layout = Layout(
        diagram=diagram,
        width=width,
        height=math.ceil(graph_bottom + _PAGE_MARGIN),
        heading=heading,
        clusters=[_place_cluster(each, objects[each.id], parse_point) for each in iterate_clusters(diagram.items)],
        nodes=[
            PlacedNode(each, Rect.from_center(parse_point(objects[each.id]["pos"]), *sizes[each.id])) for each in nodes
        ],
        edges=[
            _place_edge(diagram, segment, edge_objects[index], parse_point)
            for index, segment in enumerate(routing.segments)
        ],
    )
    straighten_edges(layout)
    place_cluster_labels(layout)
    return layout


def _measure_node(node: DiagramNode) -> _Size:
    shape = node.appearance.shape
    if shape in _FIXED_DIAMETERS:
        return _FIXED_DIAMETERS[shape], _FIXED_DIAMETERS[shape]
    width, height = measure_lines(node.lines)
    if shape is Shape.ELLIPSE:
        return (width + 8) * math.sqrt(2), (height + 2) * math.sqrt(2)
    x_padding, y_padding = (2, 1) if shape is Shape.TEXT else _NODE_PADDING
    return width + 2 * x_padding, height + 2 * y_padding


def _measure_edge_label(diagram: Diagram, segment: Segment) -> _Size:
    return measure_lines([((segment.label, diagram.edge_font),)])


def _format_empty_label(width: float, height: float) -> str:
    size = f'fixedsize="true" width="{min(math.ceil(width), MAX_LABEL_WIDTH)}" height="{math.ceil(height)}"'
    return f'label=<<table border="0" cellspacing="0" cellpadding="0" {size}><tr><td></td></tr></table>>'


def _write_source(diagram: Diagram, routing: Routing, sizes: Mapping[str, _Size]) -> Iterator[str]:
    def write_items(items: Iterable[DiagramNode | Cluster]) -> Iterator[str]:
        for item in items:
            if isinstance(item, DiagramNode):
                width, height = sizes[item.id]
                shape = "box" if item.appearance.shape in (Shape.BOX, Shape.TEXT) else "ellipse"
                yield f"{item.id} [shape={shape} width={width / 72:.4f} height={height / 72:.4f}]"
                continue
            width, height = measure_lines(item.lines)
            label = _format_empty_label(get_cluster_label_width(width), height)
            yield f"subgraph {item.id} {{ graph [{label} labeljust=l labelloc=t margin={get_cluster_margin(item)}]"
            yield from write_items([*routing.junctions.get(item.id, ()), *item.items])
            yield "}"

    yield f'digraph {{ graph [{format_graph_attributes(diagram)}] node [label="" fixedsize=true] edge [arrowsize=0.6]'
    yield from write_items(diagram.items)
    for index, segment in enumerate(routing.segments):
        label = ""
        if segment.label:
            width, height = _measure_edge_label(diagram, segment)
            label = _format_empty_label(width + 2 * _EDGE_LABEL_PADDING, height)
        yield f"{segment.source} -> {segment.target} [id={index} {label}{segment.format_attributes()}]"
    yield "}"


def _place_cluster(
    cluster: Cluster, attributes: Mapping[str, str], parse_point: Callable[[str], Point]
) -> PlacedCluster:
    numbers = attributes["bb"].split(",")
    bottom_left = parse_point(",".join(numbers[:2]))
    top_right = parse_point(",".join(numbers[2:]))
    bounds = Rect(bottom_left.real, top_right.imag, top_right.real, bottom_left.imag)
    return PlacedCluster(
        cluster, bounds, Rect.from_center(parse_point(attributes["lp"]), *measure_lines(cluster.lines))
    )


def _place_edge(
    diagram: Diagram, segment: Segment, attributes: Mapping[str, str], parse_point: Callable[[str], Point]
) -> PlacedEdge:
    words = attributes["pos"].split()
    arrow_tip = parse_point(words.pop(0)[2:]) if words[0].startswith(("s,", "e,")) else None
    points = list(map(parse_point, words))
    label_bounds = None
    if segment.label:
        label_bounds = Rect.from_center(parse_point(attributes["lp"]), *_measure_edge_label(diagram, segment))
    if segment.is_reversed:
        return PlacedEdge(segment.target, segment.source, segment.style, points[::-1], arrow_tip, "", None)
    return PlacedEdge(segment.source, segment.target, segment.style, points, arrow_tip, segment.label, label_bounds)
