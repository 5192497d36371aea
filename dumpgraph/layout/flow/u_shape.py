"""Lay out a path with nested skip edges as a U: down on the left, up on the right, and the skips across."""

from collections import defaultdict

from dumpgraph.layout.flow.checks import find_defects
from dumpgraph.layout.flow.graph import (
    ARROW_GAP,
    LABEL_OFFSET,
    LANE_GAP,
    NODE_GAP,
    FlowEdge,
    FlowGraph,
    FlowLayout,
    Position,
    create_bounds,
    find_components,
    find_heaviest_path,
    list_predecessors,
    simplify_route,
)
from dumpgraph.layout.flow.layered import lay_out_ranks
from dumpgraph.layout.geometry import Rect

_MIN_SKIP_LENGTH = 36.0


def lay_out_u_shape(graph: FlowGraph, min_skip_count: int = 2) -> FlowLayout | None:
    """Return the layout if at least `min_skip_count` nested skips span a plain part of the main path, else None."""
    path = find_heaviest_path(graph, list_predecessors(graph), range(len(graph.nodes)))
    skips = [edge for edge in graph.extract_subgraph(path).edges if edge[1] - edge[0] > 1]
    rungs = max((_select_rungs(skips, turn) for turn in range(len(path))), key=len)
    if len(rungs) < min_skip_count:
        return None
    start, stop = rungs[0]
    for source, target in skips:  # a skip that overlaps an end extends the U
        if source < stop and target > start:
            start, stop = min(start, source), max(stop, target)
    core = path[start : stop + 1]
    outer_edges = [edge for edge in graph.edges if not set(edge) <= set(core)]
    components = find_components(len(graph.nodes), outer_edges)
    head, tail = (next(each for each in components if end in each) for end in (core[0], core[-1]))
    if head == tail or len({*head, *core, *tail}) < len(graph.nodes) or len({*head, *tail} & set(core)) > 2:
        return None
    if any(source == core[0] or target == core[-1] for source, target in outer_edges):
        return None

    # What comes before and after the U stands on its two ends.
    head_layout = lay_out_ranks(graph.extract_subgraph(head))
    tail_layout = lay_out_ranks(graph.extract_subgraph(tail)).transform_points(lambda x, y: (x, -y))
    head_anchor = head_layout.nodes[head.index(core[0])]
    tail_anchor = tail_layout.nodes[tail.index(core[-1])]
    if any(
        box.bottom > anchor.top and box is not anchor
        for each, anchor in ((head_layout, head_anchor), (tail_layout, tail_anchor))
        for box in each.nodes.values()
    ):
        return None
    clearance = (
        head_layout.compute_bounds().right
        - head_anchor.center.real
        + tail_anchor.center.real
        - tail_layout.compute_bounds().left
    )
    core_layout = _lay_out_core(
        graph.extract_subgraph(core), [(a - start, b - start) for a, b in rungs], clearance + NODE_GAP
    )
    layout = FlowLayout({}, {}, {})
    layout.add_layout(core_layout, core)
    layout.add_layout(head_layout.translate(core_layout.nodes[0].center - head_anchor.center), head)
    layout.add_layout(tail_layout.translate(core_layout.nodes[len(core) - 1].center - tail_anchor.center), tail)
    return None if any(find_defects(layout)) else layout  # skips may meet at a round node


def _lay_out_core(graph: FlowGraph, rungs: list[FlowEdge], min_distance: float) -> FlowLayout:
    """Lay out a path whose other edges are skips, in two columns at least `min_distance` apart."""
    count = len(graph.nodes)
    skips = [edge for edge in graph.edges if edge[1] - edge[0] > 1]
    turn = sum(rungs[-1]) // 2 + 1
    left, right = range(turn), range(count - 1, turn - 1, -1)

    jogging = [edge for edge in skips if edge not in rungs]
    inner_left = max(
        max(graph.nodes[index].size[0] / 2, graph.nodes[index].label_size[0] + LABEL_OFFSET) for index in left
    )
    gap = max(_MIN_SKIP_LENGTH, 2 * (ARROW_GAP + NODE_GAP) + LANE_GAP * len(jogging))
    right_x = max(min_distance, inner_left + gap + max(graph.nodes[index].size[0] for index in right) / 2)
    layout = FlowLayout({}, {}, {})
    y = _stack_rows(graph, layout, (left, right), (0, right_x), rungs)

    for index in range(count - 1):
        source, target = layout.nodes[index], layout.nodes[index + 1]
        if index + 1 < turn:
            route = [(0.0, source.bottom), (0.0, target.top)]
        elif index >= turn:
            route = [(right_x, source.top), (right_x, target.bottom)]
        else:
            route = [(0.0, source.bottom), (0.0, y), (right_x, y), (right_x, target.bottom)]
        layout.routes[index, index + 1] = route
    _route_skips(
        graph,
        layout,
        skips,
        {edge: inner_left + NODE_GAP + ARROW_GAP + LANE_GAP * lane for lane, edge in enumerate(jogging)},
        turn,
    )
    return layout


def _select_rungs(skips: list[FlowEdge], turn: int) -> list[FlowEdge]:
    """Return strictly nested `skips` that pass the node at `turn`, the outermost first."""
    rungs: list[FlowEdge] = []
    for edge in sorted(skips, key=lambda edge: (edge[1] - edge[0], edge)):
        if edge[0] < turn < edge[1] and (not rungs or (edge[0] < rungs[-1][0] and rungs[-1][1] < edge[1])):
            rungs.append(edge)
    return rungs[::-1]


def _stack_rows(
    graph: FlowGraph, layout: FlowLayout, columns: tuple[range, range], xs: tuple[float, float], rungs: list[FlowEdge]
) -> float:
    """Place the nodes of both `columns` from the top, with the ends of each rung level. Return the y below them."""
    bottoms = [0.0, 0.0]
    pending = [list(reversed(column)) for column in columns]

    def get_spacing(index: int) -> float:
        return max(ARROW_GAP + 1, graph.nodes[index].label_size[1] + 4)

    def place_node(side: int, top: float | None = None) -> None:
        index = pending[side].pop()
        node = graph.nodes[index]
        top = bottoms[side] + side * get_spacing(index) if top is None else top
        box = layout.nodes[index] = create_bounds(xs[side], top, node.size)
        if node.label_size[0]:
            label_top = box.top - 1 - node.label_size[1] if side else box.bottom + 1
            label_left = xs[side] + LABEL_OFFSET
            layout.labels[index] = Rect(
                label_left, label_top, label_left + node.label_size[0], label_top + node.label_size[1]
            )
        bottoms[side] = box.bottom + (1 - side) * get_spacing(index)

    for rung in rungs:
        for side, end in enumerate(rung):
            while pending[side][-1] != end:
                place_node(side)
        half_heights = [graph.nodes[end].size[1] / 2 for end in rung]
        middle = max(bottoms[side] + side * get_spacing(rung[side]) + half_heights[side] for side in (0, 1))
        for side in (0, 1):
            place_node(side, middle - half_heights[side])
    for side in (0, 1):
        while pending[side]:
            place_node(side)
    return max(bottoms[0], bottoms[1] + ARROW_GAP + 1)


def _route_skips(
    graph: FlowGraph, layout: FlowLayout, skips: list[FlowEdge], lanes: dict[FlowEdge, float], turn: int
) -> None:
    """Route each skip through the gap between the columns. One that is not a rung changes height in its lane."""
    ends: dict[int, list[FlowEdge]] = defaultdict(list)
    for edge in lanes:
        for index in edge:
            ends[index].append(edge)

    def get_port(index: int, edge: FlowEdge) -> Position:
        box = layout.nodes[index]
        y = box.center.imag
        if edge in lanes and not graph.nodes[index].is_round:
            other = edge[0] + edge[1] - index
            direction = 1 if layout.nodes[other].center.imag > y else -1
            y += direction * (box.bottom - box.top) / 2 * (1 + ends[index].index(edge)) / (1 + len(ends[index]))
        return box.right if index < turn else box.left, y

    for edge in skips:
        start, end = (get_port(index, edge) for index in edge)
        lane = lanes.get(edge, start[0])
        layout.routes[edge] = simplify_route([start, (lane, start[1]), (lane, end[1]), end])
