"""Write a layout as PNG or PDF: Graphviz draws its primitives as xdot operations, and computes no position."""

import math
import re
from collections.abc import Iterable, Iterator
from io import BytesIO

lazy from pypdf import PdfWriter

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import FONT
from dumpgraph.ir.graph import Graph
from dumpgraph.layout.fonts import get_face, has_glyphs, measure_line, measure_span
from dumpgraph.layout.geometry import Layout, Point, Rect
from dumpgraph.layout.graphviz import SIZE_HINT, run_graphviz
from dumpgraph.renderers.figure import lay_out_figure, lay_out_pages
from dumpgraph.renderers.primitives import NO_COLOR, Box, Curve, Pen, Polygon, Primitive, Text, list_primitives
from dumpgraph.text import escape_control_characters

_MAX_DPI = 192
_MIN_DPI = 96
_MAX_SIDE_PIXELS = 32_000  # Cairo's limit
_MAX_PIXELS = 200_000_000
_ARC_CONTROL = 0.4477
"""The distance from a corner to the control points of a quarter circle, relative to its radius."""


def render_png(graph: Graph, options: Options) -> bytes:
    """Return the figure of `graph` as a PNG file."""
    return write_png(lay_out_figure(graph, options), options)


def render_pdf(graph: Graph, options: Options) -> bytes:
    """Return the figure of `graph` as a PDF file."""
    pages = [write_pdf(layout, options) for layout in lay_out_pages(graph, options)]
    if len(pages) == 1:
        return pages[0]
    writer = PdfWriter()
    for page in pages:
        writer.append(BytesIO(page))
    writer.write(output := BytesIO())
    return output.getvalue()


def write_png(layout: Layout, options: Options) -> bytes:
    """Return `layout` as a PNG file. Raise DumpgraphError if that would be too large at a legible resolution."""
    width, height = (side / 72 for side in layout.page_size)
    dpi = int(min(_MAX_DPI, _MAX_SIDE_PIXELS / max(width, height), math.sqrt(_MAX_PIXELS / (width * height))))
    if dpi < _MIN_DPI:
        message = (
            f"a readable PNG would have {width * _MIN_DPI:,.0f} x {height * _MIN_DPI:,.0f} pixels, which is too large"
        )
        raise create_error(message, SourceLocation(), f"use -f svg or -f pdf, or {SIZE_HINT}")
    return _draw_layout(layout, "png", dpi, options.layout_seconds)


def write_pdf(layout: Layout, options: Options) -> bytes:
    """Return `layout` as a PDF file without a date."""
    data = _draw_layout(layout, "pdf", 72, options.layout_seconds)
    # Spaces of the same length, because a PDF lists the offsets of its objects.
    return re.sub(rb"/CreationDate \(D:[^)]*\)", lambda date: b" " * len(date[0]), data)


def _draw_layout(layout: Layout, output_format: str, dpi: int, timeout: float) -> bytes:
    width, height = layout.page_size
    primitives = (primitive for _, group in list_primitives(layout) for primitive in group)
    operations = " ".join(each for primitive in primitives for each in _write_operations(primitive, height))
    corners = f'node [shape=point style=invis width=0] a [pos="0,0"] b [pos="{width},{height}"]'
    page = f'bb="0,0,{width},{height}" viewport="{width},{height}" pad=0 margin=0 dpi={dpi}'
    return run_graphviz(
        f'graph {{ graph [{page} notranslate=true bgcolor="{layout.diagram.theme.background}"] {corners} }}',
        engine="nop2",
        output_format=output_format,
        timeout=timeout,
        attributes={"_background": operations},
        uses_system_fonts=not has_glyphs(operations),
    )


def _format_string(text: str) -> str:
    return f"{len(text.encode())} -{text}"


def _write_operations(primitive: Primitive, page_height: float) -> Iterator[str]:
    def format_point(point: Point) -> str:
        return f"{point.real:.2f} {page_height - point.imag:.2f}"

    def format_points(points: Iterable[Point]) -> str:
        texts = list(map(format_point, points))
        return f"{len(texts)} {' '.join(texts)}"

    if not isinstance(primitive, Text):
        yield _format_pen(primitive.pen)
    match primitive:
        case Box(bounds, None, _):
            yield f"E {format_point(bounds.center)} {bounds.width / 2:.2f} {bounds.height / 2:.2f}"
        case Box(bounds, radius, pen):
            yield f"{'B' if pen.fill == NO_COLOR else 'b'} {format_points(_trace_box(bounds, radius or 0))}"
        case Curve(points, _):
            yield f"B {format_points(points)}"
        case Polygon(points, _):
            yield f"P {format_points(points)}"
        case Text(line, origin, is_centered):
            start = origin - measure_line(line) / 2 if is_centered else origin
            for text, font in line:
                width = measure_span((text, font))
                yield f"c {_format_string(font.color)} F {font.size:g} {_format_string(f'{FONT} {get_face(font)}')}"
                escaped = _format_string(escape_control_characters(text))
                yield f"T {format_point(start + width / 2)} 0 {width:.2f} {escaped}"
                start += width


def _format_pen(pen: Pen) -> str:
    stroke, fill = (_format_string("#00000000" if color == NO_COLOR else color) for color in (pen.stroke, pen.fill))
    dashes = _format_string("dashed" if pen.is_dashed else "solid")
    return f"c {stroke} C {fill} S {dashes} S {_format_string(f'setlinewidth({pen.width:g})')}"


def _trace_box(bounds: Rect, radius: float) -> Iterator[Point]:
    """Yield the Bézier control points of the outline, clockwise from the left end of the top side."""
    left, top, right, bottom = bounds
    position = complex(left + radius, top)
    yield position
    corners = complex(right, top), complex(right, bottom), complex(left, bottom), complex(left, top)
    for corner, direction in zip(corners, (1, 1j, -1, -1j), strict=True):
        incoming = radius * direction
        outgoing = incoming * 1j
        yield from (position, corner - incoming, corner - incoming)
        position = corner + outgoing
        yield from (corner - _ARC_CONTROL * incoming, corner + _ARC_CONTROL * outgoing, position)
