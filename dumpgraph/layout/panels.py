"""Lay out one panel, in each of the shapes that it can take."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from dumpgraph.diagram.elements import DiagramNode, Shape
from dumpgraph.diagram.panels.panel_set import Panel, PanelSet
from dumpgraph.layout.flow.graph import FlowGraph, FlowLayout, FlowNode, Size, find_components
from dumpgraph.layout.flow.layered import lay_out_ranks
from dumpgraph.layout.flow.u_shape import lay_out_u_shape
from dumpgraph.layout.flow.wrapping import wrap_layout
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import STACK_OFFSET

FRAME_PADDING = 5.0
_CIRCLE_DIAMETER = 10.0
_COMPONENT_GAP = 12.0
_MAX_SEPARATE_COMPONENTS = 4
_WIDTH_STEP = 4


class _Spacing(NamedTuple):
    padding_x: float
    padding_y: float
    max_widening: float


class _Limits(NamedTuple):
    min_u_skips: int
    min_column_nodes: int
    max_columns: int


_OVERVIEW_LIMITS = _Limits(min_u_skips=2, min_column_nodes=3, max_columns=6)
_PANEL_LIMITS = _Limits(min_u_skips=3, min_column_nodes=5, max_columns=4)
_SPACING = _Spacing(5, 2.2, 26)
_DENSE_SPACING = _Spacing(2.5, 1.2, 8)


class PanelShape(NamedTuple):
    """A layout of a panel, inside a frame whose top left corner is the origin."""

    layout: FlowLayout
    width: float
    height: float
    is_u_shaped: bool


def iterate_panel_shapes(panel: Panel, panel_set: PanelSet) -> Iterator[PanelShape]:
    """Yield the layouts of `panel`: the plain one first, and then wrapped into ever more columns."""
    label_font = panel_set.fonts.note
    direction = panel_set.options.direction
    is_sideways = direction == "LR"
    sizes = _measure_nodes(panel.nodes, _DENSE_SPACING if panel_set.is_dense else _SPACING, equalizes=not is_sideways)
    nodes = []
    for position, (node, size) in enumerate(zip(panel.nodes, sizes, strict=True)):
        label_size = measure_lines([((panel.labels[position], label_font),)]) if position in panel.labels else (0, 0)
        if is_sideways:
            size, label_size = size[::-1], label_size[::-1]
        nodes.append(FlowNode(size, node.appearance.importance, label_size, node.appearance.shape is not Shape.BOX))
    graph = FlowGraph(tuple(nodes), tuple(panel.edges))
    header_width, header_height = measure_lines(panel.cluster.lines)
    padding = FRAME_PADDING if panel.cluster.lines else 1
    limits = _PANEL_LIMITS if panel.cluster.lines else _OVERVIEW_LIMITS
    if is_sideways:  # a row holds few nodes
        limits = limits._replace(min_column_nodes=1, max_columns=2 * limits.max_columns)
    for column_count in range(limits.max_columns + 1):
        layout = _lay_out_graph(graph, column_count, limits)
        if layout is not None:
            layout = layout.transform_points(
                lambda x, y: (y, x) if is_sideways else (x, -y if direction == "BT" else y)
            )
            bounds = layout.compute_bounds()
            width = max(bounds.right - bounds.left, header_width)
            top = padding + header_height + (2 if header_height else 0)
            layout = layout.move_to(padding + (width - bounds.right + bounds.left) / 2, top)
            yield PanelShape(layout, width + 2 * padding, top + bounds.bottom - bounds.top + padding, column_count == 0)


def split_components(overview: Panel) -> list[Panel]:
    """Return the connected components of `overview` if it has only a few, so that they can be placed apart."""
    components = find_components(len(overview.nodes), overview.edges)
    panels = []
    for indices in components if len(components) <= _MAX_SEPARATE_COMPONENTS else ():
        positions = {index: position for position, index in enumerate(indices)}
        edges = [(positions[source], positions[target]) for source, target in overview.edges if source in positions]
        labels = {positions[index]: text for index, text in overview.labels.items() if index in positions}
        panels.append(Panel(overview.cluster, [overview.nodes[index] for index in indices], edges, labels))
    return panels or [overview]


def _measure_nodes(nodes: list[DiagramNode], spacing: _Spacing, *, equalizes: bool) -> list[Size]:
    """Boxes of similar widths get the same one."""
    sizes = []
    for node in nodes:
        width, height = measure_lines(node.lines)
        if node.appearance.shape is Shape.CIRCLE:
            width = height = _CIRCLE_DIAMETER
        elif node.appearance.shape is Shape.BOX:
            offset = STACK_OFFSET if node.appearance.is_stacked else 0
            width = -((width + 2 * spacing.padding_x + 2 * offset) // -_WIDTH_STEP) * _WIDTH_STEP
            height += 2 * spacing.padding_y + offset
        sizes.append((width, height))
    boxes = [position for position, node in enumerate(nodes) if node.appearance.shape is Shape.BOX and equalizes]
    common_width = 0.0
    for position in sorted(boxes, key=lambda position: -sizes[position][0]):
        if not 0 <= common_width - sizes[position][0] <= spacing.max_widening:
            common_width = sizes[position][0]
        sizes[position] = common_width, sizes[position][1]
    return sizes


@lru_cache(maxsize=512)
def _lay_out_graph(graph: FlowGraph, column_count: int, limits: _Limits) -> FlowLayout | None:
    """Lay out the largest component in `column_count` columns, or for 0 as a U. The others go beside it."""
    main, *others = (
        (indices, graph.extract_subgraph(indices)) for indices in find_components(len(graph.nodes), graph.edges)
    )
    if column_count == 0:
        layout = lay_out_u_shape(main[1], limits.min_u_skips)
    else:
        layout = (
            wrap_layout(lay_out_ranks(main[1]), column_count, limits.min_column_nodes)
            if column_count > 1
            else lay_out_ranks(main[1])
        )
    if layout is None:
        return None
    merged = FlowLayout({}, {}, {})
    _, _, right, bottom = (layout := layout.move_to(0, 0)).compute_bounds()
    placed = [(main[0], layout)]
    left, top = right + _COMPONENT_GAP, 0.0
    other_layouts = [(indices, lay_out_ranks(component)) for indices, component in others]
    boxes = [each.compute_bounds() for _, each in other_layouts]
    bottom = max(bottom, math.sqrt(sum((box.width + _COMPONENT_GAP) * (box.height + _COMPONENT_GAP) for box in boxes)))
    for indices, other_layout in other_layouts:
        layout = other_layout.move_to(left, top)
        if top and layout.compute_bounds().bottom > bottom:
            layout = layout.move_to(left := right + _COMPONENT_GAP, 0)
        placed.append((indices, layout))
        right = max(right, layout.compute_bounds().right)
        top = layout.compute_bounds().bottom + _COMPONENT_GAP
    for indices, layout in placed:
        merged.add_layout(layout, indices)
    return merged
