"""The input and the result of a flow layout. Data flows towards greater y."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dumpgraph.layout.geometry import Rect

type Position = tuple[float, float]
type Size = tuple[float, float]
type FlowEdge = tuple[int, int]
"""The indices of an edge's source and target."""

NODE_GAP = 7.0
"""Between neighbouring nodes of one rank, and between a node and an edge that passes it."""
LANE_GAP = 5.0
"""Between parallel edges."""
ARROW_GAP = 9.0
"""The length of an edge's last segment."""
LABEL_OFFSET = 3.0


def create_bounds(center_x: float, top: float, size: Size) -> Rect:
    """Return the rectangle of `size` that hangs from the point (`center_x`, `top`)."""
    return Rect(center_x - size[0] / 2, top, center_x + size[0] / 2, top + size[1])


def enclose_points(points: Iterable[Position]) -> Rect:
    """Return the bounding box of `points`."""
    xs, ys = zip(*points, strict=True)
    return Rect(min(xs), min(ys), max(xs), max(ys))


class FlowNode(NamedTuple):
    """A node to place."""

    size: Size
    weight: float = 1
    """The main path is the path with the greatest total."""
    label_size: Size = (0, 0)
    """Of the text beside the edges that leave the node."""
    is_round: bool = False


class FlowGraph(NamedTuple):
    """Nodes are sorted so that every edge leads to a greater index. No edge occurs twice."""

    nodes: Sequence[FlowNode]
    edges: Sequence[FlowEdge]

    def extract_subgraph(self, indices: Sequence[int]) -> FlowGraph:
        """Return the nodes at the sorted `indices`, with the edges among them."""
        local = {index: position for position, index in enumerate(indices)}
        edges = [(local[source], local[target]) for source, target in self.edges if source in local and target in local]
        return FlowGraph([self.nodes[index] for index in indices], edges)


class FlowLayout(NamedTuple):
    """Where the nodes, their labels and the edges of a `FlowGraph` go."""

    nodes: dict[int, Rect]
    labels: dict[int, Rect]
    routes: dict[FlowEdge, list[Position]]

    def compute_bounds(self) -> Rect:
        """Return the bounding box of everything."""
        boxes = (*self.nodes.values(), *self.labels.values())
        corners = (corner for box in boxes for corner in ((box.left, box.top), (box.right, box.bottom)))
        return enclose_points((*corners, *(point for route in self.routes.values() for point in route)))

    def transform_points(self, function: Callable[[float, float], Position]) -> FlowLayout:
        """Return the layout with `function` applied to each point. It may translate, mirror or transpose."""

        def transform_bounds(box: Rect) -> Rect:
            return enclose_points((function(box.left, box.top), function(box.right, box.bottom)))

        return FlowLayout(
            {index: transform_bounds(box) for index, box in self.nodes.items()},
            {index: transform_bounds(box) for index, box in self.labels.items()},
            {edge: [function(*point) for point in route] for edge, route in self.routes.items()},
        )

    def translate(self, offset: complex) -> FlowLayout:
        """Return the layout moved by `offset`."""
        return self.transform_points(lambda x, y: (x + offset.real, y + offset.imag))

    def add_layout(self, other: FlowLayout, indices: Sequence[int]) -> None:
        """Add `other`, which is the layout of the subgraph of `indices`."""
        self.nodes.update({indices[index]: box for index, box in other.nodes.items()})
        self.labels.update({indices[index]: box for index, box in other.labels.items()})
        self.routes.update({(indices[a], indices[b]): route for (a, b), route in other.routes.items()})

    def move_to(self, left: float, top: float) -> FlowLayout:
        """Return the layout with its bounding box at (`left`, `top`)."""
        bounds = self.compute_bounds()
        return self.translate(complex(left - bounds.left, top - bounds.top))


def list_predecessors(graph: FlowGraph) -> list[list[int]]:
    """Return the sources of each node's incoming edges."""
    predecessors: list[list[int]] = [[] for _ in graph.nodes]
    for source, target in graph.edges:
        predecessors[target].append(source)
    return predecessors


def find_heaviest_path(graph: FlowGraph, predecessors: Sequence[Sequence[int]], available: Iterable[int]) -> list[int]:
    """Return the path through `available` nodes with the greatest total weight."""
    totals: dict[int, float] = {}
    previous: dict[int, int | None] = {}
    for index in sorted(available):
        candidates = sorted(each for each in predecessors[index] if each in totals)
        top_total = max(map(totals.__getitem__, candidates), default=0)
        ties = [each for each in candidates if totals[each] == top_total]
        previous[index] = best = ties[(len(ties) - 1) // 2] if ties else None  # the others go to both its sides
        totals[index] = graph.nodes[index].weight + (0 if best is None else totals[best])
    path = [max(totals, key=totals.__getitem__)]
    while (before := previous[path[-1]]) is not None:
        path.append(before)
    return path[::-1]


def find_components(node_count: int, edges: Iterable[FlowEdge]) -> list[list[int]]:
    """Return the sorted indices of each connected component, the largest first."""
    components = {index: [index] for index in range(node_count)}
    for source, target in edges:
        if components[source] is not components[target]:
            components[source] += components[target]
            components |= dict.fromkeys(components[target], components[source])
    distinct = {id(component): sorted(component) for component in components.values()}
    return sorted(distinct.values(), key=lambda component: (-len(component), component))


def simplify_route(points: Iterable[Position]) -> list[Position]:
    """Return the orthogonal route `points` without repeated points and without those inside a straight segment."""
    route: list[Position] = []
    for point in points:
        if len(route) > 1 and any(
            abs(route[-2][axis] - point[axis]) + abs(route[-1][axis] - point[axis]) < 1e-6 for axis in (0, 1)
        ):
            route.pop()
        if not route or abs(route[-1][0] - point[0]) + abs(route[-1][1] - point[1]) > 1e-6:
            route.append(point)
    return route
