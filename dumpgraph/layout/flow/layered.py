"""Lay out any acyclic graph in ranks. Edges turn only in the channels between ranks, so none crosses a node."""

from collections import defaultdict
from typing import NamedTuple

from dumpgraph.layout.flow.graph import (
    ARROW_GAP,
    LABEL_OFFSET,
    LANE_GAP,
    FlowEdge,
    FlowGraph,
    FlowLayout,
    create_bounds,
    enclose_points,
    simplify_route,
)
from dumpgraph.layout.flow.tracks import place_tracks
from dumpgraph.layout.geometry import Rect

_CORNER_CLEARANCE = 6.0
_FORK_GAP = 4.0
_SWAP_OFFSET = 2.5
"""Keeps two edges apart that trade places in one channel."""


class _Jog(NamedTuple):
    """A horizontal segment in a channel. Those of one source may overlap."""

    is_arrival: bool
    source: int
    start: float
    end: float


def lay_out_ranks(graph: FlowGraph) -> FlowLayout:
    """Return the layout of `graph`, with its main path at x = 0."""
    return _Router(graph).lay_out()


class _Router:
    def __init__(self, graph: FlowGraph) -> None:
        self._graph = graph
        self._ranks, self._centers, lanes = place_tracks(graph)
        self._lanes = {edge: lanes.get(edge, self._centers[edge[0]]) for edge in graph.edges}
        self._members: dict[int, list[int]] = defaultdict(list)
        for index, rank in enumerate(self._ranks):
            self._members[rank].append(index)
        self._side_edges = self._select_side_edges(lanes)
        self._entries = self._assign_entries()

    def lay_out(self) -> FlowLayout:
        jogs: dict[int, set[_Jog]] = defaultdict(set)
        for edge in self._graph.edges:
            for rank, jog in self._list_jogs(edge):
                jogs[rank].add(jog)
        layout = FlowLayout({}, {}, {})
        jog_ys: dict[tuple[int, _Jog], float] = {}
        y = 0.0
        for rank in range(max(self._ranks) + 1):
            nodes = {index: self._graph.nodes[index] for index in self._members[rank]}
            height = max((node.size[1] for node in nodes.values()), default=0)
            for index, node in nodes.items():
                layout.nodes[index] = create_bounds(self._centers[index], y + (height - node.size[1]) / 2, node.size)
                if node.label_size[0]:
                    left = self._centers[index] + LABEL_OFFSET
                    layout.labels[index] = Rect(
                        left, y + height + 1, left + node.label_size[0], y + height + 1 + node.label_size[1]
                    )
            label_height = max((node.label_size[1] for node in nodes.values()), default=0)
            y += height + label_height
            if levels := _assign_levels(jogs[rank]):
                jog_ys |= {(rank, jog): y + _FORK_GAP + level * LANE_GAP for jog, level in levels.items()}
                y += _FORK_GAP + max(levels.values()) * LANE_GAP + ARROW_GAP - 1
            else:
                y += max(ARROW_GAP + 1 - label_height, 4)
        for edge in self._graph.edges:
            source, target = (layout.nodes[index] for index in edge)
            points = [(source.center.real, source.bottom)]
            for rank, jog in self._list_jogs(edge):
                points += [(jog.start, jog_ys[rank, jog]), (jog.end, jog_ys[rank, jog])]
            if edge in self._side_edges:
                lane, middle = self._lanes[edge], target.center.imag
                points += [(lane, middle), (target.right if lane > target.right else target.left, middle)]
            else:
                points.append((self._entries[edge], target.top))
            layout.routes[edge] = simplify_route(points)
        return layout

    def _list_jogs(self, edge: FlowEdge) -> list[tuple[int, _Jog]]:
        """Return the horizontal segments of `edge`, each with the rank above its channel."""
        source, target = edge
        start, lane = self._centers[source], self._lanes[edge]
        end = lane if edge in self._side_edges else self._entries[edge]
        if self._ranks[target] - self._ranks[source] == 1:
            jogs = [(self._ranks[source], _Jog(lane == start, source, start, end))]
        else:
            jogs = [
                (self._ranks[source], _Jog(is_arrival=False, source=source, start=start, end=lane)),
                (self._ranks[target] - 1, _Jog(is_arrival=True, source=source, start=lane, end=end)),
            ]
        return [(rank, jog) for rank, jog in jogs if abs(jog.start - jog.end) > 1e-6]

    def _select_side_edges(self, lanes: dict[FlowEdge, float]) -> set[FlowEdge]:
        """Return the edges that enter their target from the side, because no other node is in the way."""
        incoming: dict[int, list[FlowEdge]] = defaultdict(list)
        for edge in self._graph.edges:
            incoming[edge[1]].append(edge)
        side_edges = set()
        for target, edges in incoming.items():
            center = self._centers[target]
            half_width = self._graph.nodes[target].size[0] / 2
            others = [self._centers[index] for index in self._members[self._ranks[target]] if index != target]
            for sign in (-1, 1) if len(edges) > 1 else ():
                candidates = [
                    edge for edge in edges if edge in lanes and sign * (lanes[edge] - center) > half_width + LANE_GAP
                ]
                if candidates:
                    edge = max(candidates, key=lambda edge: sign * lanes[edge])
                    span = enclose_points([(center, 0), (lanes[edge], 0)])
                    if not any(span.left < x < span.right for x in others):
                        side_edges.add(edge)
                        others += [lanes[edge]]
        # Two edges would meet between neighbouring targets.
        spans = {edge: sorted((self._centers[edge[1]], lanes[edge])) for edge in side_edges}
        return {
            edge
            for edge, (left, right) in spans.items()
            if not any(
                other < edge
                and self._ranks[other[1]] == self._ranks[edge[1]]
                and other[0] != edge[0]
                and left < end
                and start < right
                for other, (start, end) in spans.items()
            )
        }

    def _assign_entries(self) -> dict[FlowEdge, float]:
        """Return where each edge meets the top of its target: straight below its lane if possible."""
        incoming: dict[int, list[FlowEdge]] = defaultdict(list)
        for edge in self._graph.edges:
            if edge not in self._side_edges:
                incoming[edge[1]].append(edge)
        entries = {}
        for target, edges in incoming.items():
            node = self._graph.nodes[target]
            center = self._centers[target]
            reach = 0 if node.is_round else max(node.size[0] / 2 - _CORNER_CLEARANCE, 0)
            taken: list[float] = []
            for edge in sorted(edges, key=lambda edge: abs(self._lanes[edge] - center)):
                offset = self._lanes[edge] - center
                if abs(offset) > reach:
                    sign = 1 if offset > 0 else -1
                    outermost = max((sign * each for each in taken), default=-2 * LANE_GAP)
                    offset = sign * min(max(outermost + 2 * LANE_GAP, 0), reach)
                    if not offset and self._has_departure(center, self._ranks[target] - 1, target):
                        offset = sign * _SWAP_OFFSET
                taken.append(offset)
                entries[edge] = center + offset
        return entries

    def _has_departure(self, x: float, rank: int, target: int) -> bool:
        """Return whether an edge to another node than `target` comes down at `x` into the channel below `rank`."""
        return any(
            edge[1] != target
            and self._ranks[edge[0]] <= rank < self._ranks[edge[1]]
            and x == (self._centers[edge[0]] if self._ranks[edge[0]] == rank else lane)
            and self._centers[edge[1]] != x
            for edge, lane in self._lanes.items()
        )


def _assign_levels(jogs: set[_Jog]) -> dict[_Jog, int]:
    """Return a level for each of `jogs`, such that those of different sources do not touch."""

    def get_order(jog: _Jog) -> tuple[object, ...]:
        # A line forks before another merges into it. The rest of the order lets nested jogs pass each other.
        merges = any(other.start == jog.end and other.source != jog.source for other in jogs)
        return merges, jog.is_arrival, -jog.start if jog.end > jog.start else jog.start, jog.source, jog.end

    levels: dict[_Jog, int] = {}
    for jog in sorted(jogs, key=get_order):
        left, right = sorted((jog.start, jog.end))
        siblings = [level for other, level in levels.items() if (other.source, other.start) == (jog.source, jog.start)]
        occupied = [
            level
            for other, level in levels.items()
            if other.source != jog.source
            and left - LANE_GAP < max(other.start, other.end)
            and min(other.start, other.end) < right + LANE_GAP
        ]
        levels[jog] = next((level for level in siblings if level not in occupied), max(occupied, default=-1) + 1)
    return levels
