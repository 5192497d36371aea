"""Write a layout as SVG, with its size in points and its text as text."""

from functools import cache

from dumpgraph.diagram.elements import Font
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import FONT
from dumpgraph.ir.graph import Graph
from dumpgraph.layout.fonts import measure_line
from dumpgraph.layout.geometry import Layout, Point
from dumpgraph.renderers.figure import lay_out_figure
from dumpgraph.renderers.markup import escape_xml
from dumpgraph.renderers.primitives import Box, Curve, Pen, Polygon, Primitive, Text, list_primitives


def render_svg(graph: Graph, options: Options) -> bytes:
    """Return the figure of `graph` as an SVG file."""
    return write_svg(lay_out_figure(graph, options))


def write_svg(layout: Layout) -> bytes:
    """Return `layout` as an SVG file."""
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{format_svg_element(layout)}'.encode()


def format_svg_element(layout: Layout) -> str:
    """Return the `svg` element. It has no ids, so that several can share a page."""
    width, height = layout.page_size
    size = f'width="{width}pt" height="{height}pt" viewBox="0 0 {width} {height}"'
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONT}, Helvetica, Arial, sans-serif">']
    for placed, primitives in list_primitives(layout):
        elements = "".join(map(_format_primitive, primitives))
        is_layer_node = placed is not None and placed.node.copies
        lines.append(
            f'<g class="node" data-node="{placed.node.id}">{elements}</g>' if placed and is_layer_node else elements
        )
    return "\n".join([*lines, "</svg>\n"])


def _format_length(value: float) -> str:
    return f"{round(value, 2) + 0:.8g}"


def _format_point(point: Point) -> str:
    return f"{_format_length(point.real)},{_format_length(point.imag)}"


def _format_lengths(**lengths: float) -> str:
    return " ".join(f'{name}="{_format_length(value)}"' for name, value in lengths.items())


@cache
def _format_pen(pen: Pen) -> str:
    width = f' stroke-width="{_format_length(pen.width)}"' if pen.width != 1 else ""
    dashes = ' stroke-dasharray="5,4"' if pen.is_dashed else ""
    return f'fill="{pen.fill}" stroke="{pen.stroke}"{width}{dashes}'


@cache
def _format_font(font: Font) -> str:
    face = ' font-weight="bold"' if font.is_bold else ' font-style="italic"' if font.is_italic else ""
    return f'font-size="{_format_length(font.size)}" fill="{font.color}"{face}'


def _format_primitive(primitive: Primitive) -> str:
    match primitive:
        case Box(bounds, None, pen):
            center = bounds.center
            lengths = _format_lengths(cx=center.real, cy=center.imag, rx=bounds.width / 2, ry=bounds.height / 2)
            return f"<ellipse {lengths} {_format_pen(pen)}/>"
        case Box(bounds, radius, pen):
            lengths = _format_lengths(
                x=bounds.left, y=bounds.top, width=bounds.width, height=bounds.height, rx=radius or 0
            )
            return f"<rect {lengths} {_format_pen(pen)}/>"
        case Curve(points, pen):
            return (
                f'<path d="M{_format_point(points[0])}C{" ".join(map(_format_point, points[1:]))}" {_format_pen(pen)}/>'
            )
        case Polygon(points, pen):
            return f'<polygon points="{" ".join(map(_format_point, points))}" {_format_pen(pen)}/>'
        case Text(line, origin, is_centered):
            # With its length stated, a line fits its node in a viewer that substitutes another font.
            lengths = _format_lengths(x=origin.real, y=origin.imag, textLength=measure_line(line))
            anchor = ' text-anchor="middle"' if is_centered else ""
            start = f'<text xml:space="preserve" {lengths} lengthAdjust="spacingAndGlyphs"{anchor}'
            if len(line) == 1:
                return f"{start} {_format_font(line[0][1])}>{escape_xml(line[0][0])}</text>"
            spans = "".join(f"<tspan {_format_font(font)}>{escape_xml(text)}</tspan>" for text, font in line)
            return f"{start}>{spans}</text>"
    raise TypeError(primitive)
