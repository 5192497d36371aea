"""Write a layout as a TikZ picture, whose text is set in the fonts of the document that inputs it."""

import re
import unicodedata
from collections.abc import Iterator

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.elements import Font, Span
from dumpgraph.diagram.options import Options
from dumpgraph.ir.graph import Graph
from dumpgraph.layout.fonts import measure_line
from dumpgraph.layout.geometry import Layout, Point
from dumpgraph.renderers.figure import lay_out_figure
from dumpgraph.renderers.primitives import NO_COLOR, Box, Curve, Pen, Polygon, Primitive, Text, list_primitives
from dumpgraph.text import escape_control_characters

_MAX_SIDE = 16_000
"""In points. No length in TeX reaches 16,384."""
_TEXT_SLACK = 4
_COMMANDS = {
    **{char: f"\\{char}" for char in "#$%&{}"},
    "_": r"\textunderscore{}",
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"{\ttfamily\char34}",
    " ": r"\ ",
    "–": r"\textendash{}",
    "…": r"\dots{}",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "←": r"$\leftarrow$",
    "→": r"$\rightarrow$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "−": "$-$",
}
_GREEK_CAPITALS = {"gamma", "delta", "theta", "lambda", "xi", "pi", "sigma", "upsilon", "phi", "psi", "omega"}
_GREEK_LETTERS = {
    *_GREEK_CAPITALS,
    *["alpha", "beta", "epsilon", "zeta", "eta", "iota", "kappa", "mu", "nu", "rho", "tau", "chi"],
}
_PROLOGUE = r"""% Written by dumpgraph. \input this file in a document that loads tikz, or compile it by itself.
\ifdefined\tikzpicture\let\dumpgraphend\relax\else
\documentclass{article}\usepackage{tikz}\usepackage[papersize={SIZE},margin=0pt]{geometry}
\pagestyle{empty}\def\dumpgraphend{\end{document}}\begin{document}\noindent\fi
\begin{tikzpicture}[x=1bp,y=-1bp,every node/.style={inner sep=0pt,outer sep=0pt}]
% A line is condensed if the document's font would take more than its width, #1.
\def\dumpgraphfit#1#2{\sbox0{#2}\ifdim\wd0>#1\resizebox{#1}{\height}{\usebox0}\else\usebox0\fi}
\def\dumpgraphspan#1#2#3{{\fontsize{#1bp}{#1bp}\selectfont\color[HTML]{#2}#3}}
% pdfLaTeX gets the code point, #2, of a character that it has no definition for.
\def\dumpgraphchar#1#2{\ifdefined\Umathchar#1\else\ifcsname u8:\detokenize{#1}\endcsname#1\else[U+#2]\fi\fi}"""


def render_tikz(graph: Graph, options: Options) -> bytes:
    """Return the figure of `graph` as LaTeX source."""
    layout = lay_out_figure(graph, options)
    if max(layout.page_size) > _MAX_SIDE:
        message = f"the figure is {layout.width:,} x {layout.height:,} pt, which is too large for TeX"
        raise create_error(message, SourceLocation(), "leave out --detail, or use -f pdf")
    return "\n".join(_write_lines(layout)).encode()


def _write_lines(layout: Layout) -> Iterator[str]:
    width, height = layout.page_size
    yield _PROLOGUE.replace("SIZE", f"{width + 1}bp,{height + 1}bp")
    yield rf"\useasboundingbox (0,0) rectangle ({width},{height});"
    primitives = [primitive for _, group in list_primitives(layout) for primitive in group]
    pens = (each.pen for each in primitives if not isinstance(each, Text))
    for color in sorted({color for pen in pens for color in pen[:2]} - {NO_COLOR}):
        yield rf"\definecolor{{{_name_color(color)}}}{{HTML}}{{{color[1:].upper()}}}"
    yield from map(_format_primitive, primitives)
    yield "\\end{tikzpicture}\\dumpgraphend%\n"


def _name_color(color: str) -> str:
    return color.replace("#", "dumpgraph")


def _format_point(point: Point) -> str:
    return f"({point.real:.2f},{point.imag:.2f})"


def _format_pen(pen: Pen) -> str:
    dashes = ",dash pattern=on 5bp off 4bp" if pen.is_dashed else ""
    return f"fill={_name_color(pen.fill)},draw={_name_color(pen.stroke)},line width={pen.width:.2f}bp{dashes}"


def _format_primitive(primitive: Primitive) -> str:
    if isinstance(primitive, Text):
        line, origin, is_centered = primitive
        text = "".join(_format_span(span) for span in line)
        content = rf"\dumpgraphfit{{{measure_line(line) + _TEXT_SLACK:.2f}bp}}{{{text}}}"
        return rf"\node[anchor={'base' if is_centered else 'base west'}] at {_format_point(origin)} {{{content}}};"
    style = _format_pen(primitive.pen)
    match primitive:
        case Box(bounds, None, _):
            path = f"{_format_point(bounds.center)} ellipse ({bounds.width / 2:.2f} and {bounds.height / 2:.2f})"
        case Box(bounds, radius, _):
            style += f",rounded corners={radius:.2f}bp"
            path = f"{_format_point(complex(*bounds[:2]))} rectangle {_format_point(complex(*bounds[2:]))}"
        case Curve(points, _):
            first, *rest = map(_format_point, points)
            segments = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
            path = first + "".join(
                f" -- {end}" if b == end else f" .. controls {a} and {b} .. {end}" for a, b, end in segments
            )
        case Polygon(points, _):
            path = " -- ".join([*map(_format_point, points), "cycle"])
    return rf"\path[{style}] {path};"


def _format_span(span: Span) -> str:
    text, font = span
    content = _format_face(font) + "".join(map(_escape_character, escape_control_characters(text)))
    return rf"\dumpgraphspan{{{font.size:.2f}}}{{{font.color[1:].upper()}}}{{{content}}}"


def _format_face(font: Font) -> str:
    return r"\bfseries " if font.is_bold else r"\itshape " if font.is_italic else ""


def _escape_character(char: str) -> str:
    if char in _COMMANDS:
        return _COMMANDS[char]
    if letter := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(char, "")):
        name = letter[2].lower().replace("lamda", "lambda")
        if name in (_GREEK_LETTERS if letter[1] == "SMALL" else _GREEK_CAPITALS):
            return f"$\\{name if letter[1] == 'SMALL' else name.title()}$"
    if not char.isascii():
        return rf"\dumpgraphchar{{{char}}}{{{ord(char):04X}}}"
    return f"{char}{{}}" if char in "-'`,!?" else char  # or two would form a ligature
