"""Reduce a layout to the shapes and text that SVG, PNG and PDF all draw."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dumpgraph.diagram.elements import Line, Shape
from dumpgraph.layout.fonts import get_line_metrics, measure_lines
from dumpgraph.layout.geometry import STACK_OFFSET, Layout, PlacedEdge, PlacedNode, Point, Rect

NO_COLOR = "none"
_ARROW_LENGTH = 6
_ARROW_ASPECT = 0.35


class Pen(NamedTuple):
    """How a shape is filled and outlined."""

    fill: str
    stroke: str
    width: float = 1
    is_dashed: bool = False


class Box(NamedTuple):
    """A rectangle with rounded corners, or with a `radius` of None the ellipse inside it."""

    bounds: Rect
    radius: float | None
    pen: Pen


class Curve(NamedTuple):
    """Cubic Bézier segments."""

    points: Sequence[Point]
    pen: Pen


class Polygon(NamedTuple):
    """A closed path of straight segments."""

    points: Sequence[Point]
    pen: Pen


class Text(NamedTuple):
    """A line whose baseline starts at `origin`, or is centred on it."""

    line: Line
    origin: Point
    is_centered: bool


type Primitive = Box | Curve | Polygon | Text


def list_primitives(layout: Layout) -> Iterator[tuple[PlacedNode | None, list[Primitive]]]:
    """Yield the primitives in points, from back to front, in groups, each with the node that it draws."""
    yield None, [Box(Rect(0, 0, *layout.page_size), 0, Pen(layout.diagram.theme.background, NO_COLOR))]
    for node, primitives in _draw_elements(layout):
        yield node, primitives if layout.scale == 1 else [_scale_primitive(each, layout.scale) for each in primitives]


def _scale_primitive(primitive: Primitive, factor: float) -> Primitive:
    if isinstance(primitive, Text):
        line = tuple((text, font._replace(size=round(font.size * factor, 2))) for text, font in primitive.line)
        return Text(line, primitive.origin * factor, primitive.is_centered)
    pen = primitive.pen._replace(width=primitive.pen.width * factor)
    if isinstance(primitive, Box):
        return Box(
            Rect(*(each * factor for each in primitive.bounds)), primitive.radius and primitive.radius * factor, pen
        )
    return type(primitive)([point * factor for point in primitive.points], pen)


def _draw_elements(layout: Layout) -> Iterator[tuple[PlacedNode | None, list[Primitive]]]:
    for lines, bounds, style in layout.heading:
        swatch = [Box(bounds, 0, Pen(*style))] if style else []
        yield None, [*swatch, *_place_lines(lines, bounds)]
    for placed in layout.clusters:
        cluster = placed.cluster
        pen = Pen(*cluster.style, width=1 if cluster.is_repeat else 0.6, is_dashed=cluster.is_repeat)
        texts = _place_lines(cluster.lines, placed.label_bounds, is_centered=False)
        yield None, [Box(placed.bounds, layout.corner_radius, pen), *texts]
    for edge in layout.edges:
        yield None, list(_draw_edge(layout, edge))
    for node in layout.nodes:
        yield node, list(_draw_node(node, layout.corner_radius))


def _place_lines(lines: Sequence[Line], bounds: Rect, *, is_centered: bool = True) -> Iterator[Text]:
    top = bounds.center.imag - measure_lines(lines)[1] / 2
    for line in lines:
        height, baseline = get_line_metrics(line)
        yield Text(line, complex(bounds.center.real if is_centered else bounds.left, top + baseline), is_centered)
        top += height


def _draw_node(placed: PlacedNode, corner_radius: float) -> Iterator[Primitive]:
    appearance = placed.node.appearance
    bounds = placed.bounds
    if appearance.shape is not Shape.TEXT:
        radius = min(corner_radius, bounds.height / 3) if appearance.shape is Shape.BOX else None
        pen = Pen(*appearance.style, width=appearance.border_width, is_dashed=appearance.is_dashed)
        if appearance.is_stacked:
            yield Box(bounds._replace(left=bounds.left + STACK_OFFSET, top=bounds.top + STACK_OFFSET), radius, pen)
            bounds = bounds._replace(right=bounds.right - STACK_OFFSET, bottom=bounds.bottom - STACK_OFFSET)
        yield Box(bounds, radius, pen)
    yield from _place_lines(placed.node.lines, bounds)


def _draw_edge(layout: Layout, edge: PlacedEdge) -> Iterator[Primitive]:
    style = edge.style
    yield Curve(edge.points, Pen(NO_COLOR, style.color, style.width, style.is_dashed))
    if edge.arrow_tip is not None and (offset := edge.arrow_tip - edge.points[-1]):
        direction = offset / abs(offset)
        base = edge.points[-1]
        tip = base + min(_ARROW_LENGTH, abs(offset)) * direction
        side = _ARROW_ASPECT * (tip - base) * 1j
        yield Polygon([base + side, tip, base - side], Pen(style.color, style.color, style.width))
    if edge.label_bounds is not None:
        yield from _place_lines([((edge.label, layout.diagram.edge_font),)], edge.label_bounds)
