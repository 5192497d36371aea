"""Assign each node a rank, and each path and long edge a straight vertical track."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from dumpgraph.layout.flow.graph import (
    LABEL_OFFSET,
    LANE_GAP,
    NODE_GAP,
    FlowEdge,
    FlowGraph,
    find_heaviest_path,
    list_predecessors,
)

_OPPOSITE_SIDE_COST = 1000
_LEFT_SIDE_COST = 12


class Placement(NamedTuple):
    """Horizontal positions and ranks, by node index."""

    ranks: list[int]
    centers: list[float]
    lanes: dict[FlowEdge, float]
    """Where each edge runs between the ranks of its ends."""


@dataclass(slots=True, eq=False)
class _Track:
    """A path, or else a lane for the long edges of one source. Slot 2r is rank r, and slot 2r + 1 lies below it."""

    nodes: list[int]
    edges: list[FlowEdge]
    extents: dict[int, tuple[float, float]] = field(default_factory=dict)
    """By slot: the width to the left and to the right of the track's line."""
    x: float = 0


def place_tracks(graph: FlowGraph) -> Placement:
    """Return a placement in which the heaviest path is at x = 0, and no track touches another."""
    predecessors = list_predecessors(graph)
    paths = []
    available = set(range(len(graph.nodes)))
    while available:
        paths.append(find_heaviest_path(graph, predecessors, available))
        available.difference_update(paths[-1])
    ranks = _assign_ranks(graph, predecessors, paths[0])
    tracks = _create_tracks(graph, paths, ranks)
    owners = {index: track for track in tracks for index in track.nodes}
    for track in tracks:
        _measure_track(graph, track, ranks)

    def get_nesting_key(track: _Track) -> tuple[int, bool]:
        """Short tracks go nearest to the main path, and a lane goes beside the paths that it connects."""
        ends = () if track.nodes else (owners[index] for edge in track.edges for index in edge)
        return max(len(each.extents) for each in (track, *ends) if each is not tracks[0]), not track.nodes

    skyline = {
        side: defaultdict(lambda: -LANE_GAP, {slot: each[side] for slot, each in tracks[0].extents.items()})
        for side in (0, 1)
    }
    main_nodes = {ranks[index]: index for index in paths[0]}
    neighbors = defaultdict(set)
    for source, target in graph.edges:
        neighbors[source].add(target)
        neighbors[target].add(source)
    for track in sorted(tracks[1:], key=get_nesting_key):
        connected = {owners[other] for index in track.nodes for other in neighbors[index]}
        connected.update(owners[index] for edge in track.edges for index in edge)
        is_side_input = bool(track.nodes) and not predecessors[track.nodes[0]]
        precedes_main = bool(track.nodes) and track.nodes[0] < main_nodes.get(ranks[track.nodes[0]], 0)
        _place_track(track, skyline, [each.x for each in connected], prefers_left=is_side_input or precedes_main)
    centers = [owners[index].x for index in range(len(graph.nodes))]
    return Placement(ranks, centers, {edge: track.x for track in tracks for edge in track.edges})


def _assign_ranks(graph: FlowGraph, predecessors: list[list[int]], main_path: list[int]) -> list[int]:
    """Nodes come as early as they can, except those of side inputs, which wait until they are needed."""
    ranks: list[int] = []
    follows_main_path = set(main_path)
    for index, sources in enumerate(predecessors):
        ranks.append(max((ranks[source] + 1 for source in sources), default=0))
        if not follows_main_path.isdisjoint(sources):
            follows_main_path.add(index)
    latest: dict[int, int] = {}
    for index in reversed(range(len(ranks))):
        if index not in follows_main_path:
            ranks[index] = latest.get(index, ranks[index])
        for source in predecessors[index]:
            latest[source] = min(latest.get(source, ranks[index]), ranks[index] - 1)
    first_rank = min(ranks)
    return [rank - first_rank for rank in ranks]


def _create_tracks(graph: FlowGraph, paths: list[list[int]], ranks: list[int]) -> list[_Track]:
    tracks = [_Track(path, list(pairwise(path))) for path in paths]
    remaining = dict.fromkeys(graph.edges)
    for track in tracks:
        for edge in track.edges:
            del remaining[edge]
    # A side path's line continues to the nearest node that feeds it, and to the nearest that it feeds.
    for track in tracks[1:]:
        for end, index in ((1, track.nodes[0]), (0, track.nodes[-1])):
            candidates = [edge for edge in remaining if edge[end] == index]
            if candidates:
                track.edges.append(nearest := min(candidates, key=lambda edge: ranks[edge[1]] - ranks[edge[0]]))
                del remaining[nearest]
    lanes: dict[int, list[FlowEdge]] = defaultdict(list)
    for source, target in remaining:
        if ranks[target] - ranks[source] > 1:
            lanes[source].append((source, target))
    return tracks + [_Track([], edges) for edges in lanes.values()]


def _measure_track(graph: FlowGraph, track: _Track, ranks: list[int]) -> None:
    for source, target in track.edges:  # the target's own slot too, so that the edge can enter from the side
        track.extents |= dict.fromkeys(range(2 * ranks[source] + 1, 2 * ranks[target] + 1), (0, 0))
    for index in track.nodes:
        node = graph.nodes[index]
        half_width = node.size[0] / 2 + NODE_GAP - LANE_GAP
        track.extents[2 * ranks[index]] = half_width, half_width
        track.extents.setdefault(2 * ranks[index] - 1, (0, 0))
        track.extents[2 * ranks[index] + 1] = 0, node.label_size[0] and node.label_size[0] + LABEL_OFFSET


def _place_track(
    track: _Track, skyline: dict[int, defaultdict[int, float]], neighbor_xs: list[float], *, prefers_left: bool
) -> None:
    """Put `track` outside all placed ones, on side 0 (left) or 1 (right)."""

    def get_distance(side: int) -> float:
        return max(skyline[side][slot] + LANE_GAP + extent[1 - side] for slot, extent in track.extents.items())

    def get_cost(side: int) -> float:
        opposite_count = sum(x < 0 if side else x > 0 for x in neighbor_xs)
        return get_distance(side) + _OPPOSITE_SIDE_COST * opposite_count + _LEFT_SIDE_COST * (side == prefers_left)

    side = min((0, 1), key=get_cost)
    # The main path may not reach these ranks, but the two sides must stay apart.
    distance = max(get_distance(side), LANE_GAP / 2 + max(extent[1 - side] for extent in track.extents.values()))
    track.x = distance if side else -distance
    for slot, extent in track.extents.items():
        skyline[side][slot] = distance + extent[side]
