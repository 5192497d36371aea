"""Wrap a long layout into columns, below nodes that every path passes through."""

from itertools import pairwise

from dumpgraph.layout.flow.graph import NODE_GAP, FlowLayout, Position, simplify_route

_GUTTER = 1.5 * NODE_GAP


def wrap_layout(layout: FlowLayout, column_count: int, min_node_count: int = 1) -> FlowLayout | None:
    """Return the ranked `layout` in `column_count` columns of similar height, or None if one is too short."""
    cuts = _find_cuts(layout)
    bounds = layout.compute_bounds()
    chosen: dict[int, float] = {}
    for number in range(1, column_count):
        ideal = bounds.top + (bounds.bottom - bounds.top) * number / column_count
        remaining = [index for index, y in cuts.items() if y > max(chosen.values(), default=bounds.top)]
        if not remaining:
            return None
        best = min(remaining, key=lambda index: abs(cuts[index] - ideal))
        chosen[best] = cuts[best]

    wrapped = FlowLayout({}, {}, {})
    lead_in: list[Position] = []
    left = 0.0
    for (entry, top), (last, bottom) in pairwise([(None, bounds.top), *chosen.items(), (None, bounds.bottom + 1)]):
        nodes = {index: box for index, box in layout.nodes.items() if top <= box.top < bottom}
        routes = {edge: route for edge, route in layout.routes.items() if edge[1] in nodes}
        entering = [edge for edge in routes if edge[0] == entry]
        routes |= {edge: [(routes[edge][0][0], top), *routes[edge][1:]] for edge in entering}
        if len(nodes) < min_node_count:
            return None
        labels = {index: box for index, box in layout.labels.items() if index in nodes}
        column = FlowLayout(nodes, labels, routes).move_to(left, 0)
        _, _, right, column_bottom = column.compute_bounds()
        column.routes.update({edge: simplify_route([*lead_in, *column.routes[edge]]) for edge in entering})
        wrapped.add_layout(column, range(len(layout.nodes)))
        if last is not None:
            x = column.nodes[last].center.real
            turn = column_bottom + NODE_GAP / 2 + 1
            gutter = right + _GUTTER / 2
            lead_in = [(x, column.nodes[last].bottom), (x, turn), (gutter, turn), (gutter, 0)]
        left = right + _GUTTER
    return wrapped


def _find_cuts(layout: FlowLayout) -> dict[int, float]:
    """Return the nodes that are alone in their rank and that no edge passes, each with the y below its label."""
    cuts = {}
    for index, box in layout.nodes.items():
        is_alone = all(
            each.bottom <= box.top or each.top >= box.bottom for each in layout.nodes.values() if each is not box
        )
        passing = (
            source
            for source, target in layout.routes
            if layout.nodes[source].top < box.bottom <= layout.nodes[target].top
        )
        if is_alone and box.height and set(passing) == {index}:
            cuts[index] = layout.labels.get(index, box).bottom
    return cuts
