"""Find what is wrong with a layout. The tests and the model zoo use this."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from dumpgraph.layout.flow.graph import FlowLayout, enclose_points
from dumpgraph.layout.geometry import Rect

_TOLERANCE = 0.01


def find_defects(layout: FlowLayout) -> Iterator[str]:
    """Yield each overlap of nodes and labels, each edge through one, and each pair of edges that share a segment."""
    boxes = {f"node {index}": box for index, box in layout.nodes.items()}
    boxes |= {f"label {index}": box for index, box in layout.labels.items()}
    for (name, box), (other_name, other) in combinations(boxes.items(), 2):
        if _grow_bounds(box, -_TOLERANCE).intersects(other):
            yield f"{name} overlaps {other_name}"
    segments = [(edge, enclose_points(ends)) for edge, route in layout.routes.items() for ends in pairwise(route)]
    for edge, segment in segments:
        if min(segment.right - segment.left, segment.bottom - segment.top) > _TOLERANCE:
            yield f"edge {edge} is not orthogonal"
        yield from (
            f"edge {edge} crosses {name}"
            for name, box in boxes.items()
            if _grow_bounds(box, -_TOLERANCE).intersects(segment)
        )
    for (edge, segment), (other_edge, other) in combinations(segments, 2):
        width = min(segment.right, other.right) - max(segment.left, other.left)
        height = min(segment.bottom, other.bottom) - max(segment.top, other.top)
        if (
            edge[0] != other_edge[0]
            and edge[1] != other_edge[1]
            and min(width, height) > -0.5
            and max(width, height) > 1
        ):
            yield f"edges {edge} and {other_edge} share a segment"


def _grow_bounds(box: Rect, margin: float) -> Rect:
    return Rect(box.left - margin, box.top - margin, box.right + margin, box.bottom + margin)
