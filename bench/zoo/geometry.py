"""Check a laid-out page from its geometry alone."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from dumpgraph.diagram.elements import Shape
from dumpgraph.diagram.page_size import PageSize
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import Layout, Rect
from dumpgraph.renderers.primitives import Text, list_primitives

_TOLERANCE = 0.05


def fits_page(layout: Layout, page: PageSize) -> bool:
    """Return whether `layout` is no larger than `page`, and has no text that is too small for it."""
    texts = (each for _, group in list_primitives(layout) for each in group if isinstance(each, Text))
    min_font_size = min(font.size for text in texts for _, font in text.line)
    width, height = layout.page_size
    return width <= page.width and height <= page.height and min_font_size >= page.min_font_size


def find_overlaps(layout: Layout) -> Iterator[str]:
    """Yield every overlap of nodes, texts and frames, every edge through one, and whatever leaves the page."""
    boxes = [(f"node {each.node.title!r}", each.bounds) for each in layout.nodes if each.node.lines]
    boxes += [(f"label {each.label!r}", each.label_bounds) for each in layout.edges if each.label_bounds]
    boxes += [(f"title of {each.cluster.id}", each.label_bounds) for each in layout.clusters]
    boxes += [("heading", each.bounds) for each in layout.heading]
    boxes = [(name, _shrink_bounds(bounds)) for name, bounds in boxes]
    frames = [(each.cluster.id, each.bounds) for each in layout.clusters]
    for group in (boxes, frames):
        yield from (f"{a} overlaps {b}" for (a, one), (b, other) in combinations(group, 2) if one.intersects(other))
    for name, bounds in boxes:
        if not _contains_bounds(Rect(0, 0, layout.width, layout.height), bounds):
            yield f"{name} leaves the page"
        yield from (
            f"{name} crosses {id_}"
            for id_, box in frames
            if box.intersects(bounds) and not _contains_bounds(box, bounds)
        )
    for edge in layout.edges:
        for start, end in pairwise(edge.points):
            xs, ys = sorted((start.real, end.real)), sorted((start.imag, end.imag))
            segment = Rect(xs[0], ys[0], xs[1], ys[1])
            yield from (f"an edge crosses {name}" for name, bounds in boxes if bounds.intersects(segment))
    for node, bounds in layout.nodes:
        if node.appearance.shape is Shape.BOX and not _contains_bounds(
            bounds, Rect.from_center(bounds.center, *measure_lines(node.lines))
        ):
            yield f"the text of node {node.title!r} overflows"


def _shrink_bounds(box: Rect) -> Rect:
    return Rect(box.left + _TOLERANCE, box.top + _TOLERANCE, box.right - _TOLERANCE, box.bottom - _TOLERANCE)


def _contains_bounds(outer: Rect, inner: Rect) -> bool:
    return (
        outer.left <= inner.left
        and outer.top <= inner.top
        and inner.right <= outer.right
        and inner.bottom <= outer.bottom
    )
