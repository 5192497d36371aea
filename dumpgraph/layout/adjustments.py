"""Correct the geometry that Graphviz returns."""

from bisect import bisect_left
from itertools import pairwise

from dumpgraph.layout.geometry import Layout, Rect

_CLEARANCE = 4
_LABEL_MARGIN = 8
_ARROW_LENGTH = 7
_MAX_STRAIGHTENED_LENGTH = 80


def straighten_edges(layout: Layout) -> None:
    """In a nested cluster, Graphviz bends an edge around its own label although both fit. Undo that in place."""
    bounds = {placed.node.id: placed.bounds for placed in layout.nodes}
    for edge in layout.edges:
        source = bounds[edge.source]
        target = bounds[edge.target]
        x = source.center.real
        is_vertical = abs(x - target.center.real) <= 1 and 0 < target.top - source.bottom < _MAX_STRAIGHTENED_LENGTH
        if edge.label_bounds is None or not is_vertical:
            continue
        bend = x - min(point.real for point in edge.sample_points())
        if bend > _CLEARANCE and not any(map(Rect(x, source.bottom, x, target.top).intersects, bounds.values())):
            start = complex(x, source.bottom)
            end = complex(x, target.top)
            if edge.arrow_tip is not None:
                edge.arrow_tip = end
                end -= _ARROW_LENGTH * 1j
            edge.points = [start, start, end, end]
            edge.label_bounds = edge.label_bounds.translate(bend)


def place_cluster_labels(layout: Layout) -> None:
    """Graphviz routes edges through a cluster's label, so move each label, in place, to a gap between them."""
    if not layout.clusters:
        return
    points = sorted((point.imag, point.real) for edge in layout.edges for point in edge.sample_points())
    for placed in layout.clusters:
        left, top, right, _ = placed.bounds
        label = placed.label_bounds
        band = points[bisect_left(points, (top,)) : bisect_left(points, (label.bottom,))]
        stops = [left + _LABEL_MARGIN - _CLEARANCE, *sorted(x for _, x in band if left < x < right), right]
        gaps = [(start + _CLEARANCE, end - start - 2 * _CLEARANCE) for start, end in pairwise(stops)]
        start, _ = max(gaps, key=lambda gap: min(gap[1], label.width))
        placed.label_bounds = label.translate(min(start, right - label.width - _CLEARANCE) - label.left)
