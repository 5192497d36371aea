"""Compose the text of headings, nodes and clusters."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from dumpgraph.diagram.coloring import Coloring
from dumpgraph.diagram.elements import Appearance, Font, Heading, Line, Span
from dumpgraph.diagram.numbers import format_headline, format_parameters
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.parameters import count_unused_parameters
from dumpgraph.diagram.theme import Theme
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.shapes import Tensor, Total, format_dims

_SEPARATOR = " · "


class Fonts(NamedTuple):
    """The fonts of a diagram."""

    heading: Font
    subtitle: Font
    legend: Font
    title: Font
    symbol: Font
    repeat_count: Font
    note: Font
    name: Font


def create_fonts(theme: Theme) -> Fonts:
    """Return the fonts in the colours of `theme`."""
    return Fonts(
        heading=Font(13, theme.text, is_bold=True),
        subtitle=Font(10, theme.muted),
        legend=Font(8, theme.text),
        title=Font(11, theme.text, is_bold=True),
        symbol=Font(13, theme.text),
        repeat_count=Font(12, theme.text, is_bold=True),
        note=Font(9, theme.muted),
        name=Font(9, theme.muted, is_italic=True),
    )


def create_heading(graph: Graph, coloring: Coloring, fonts: Fonts, macs: Total, options: Options) -> Heading:
    """Return the name and the totals of `graph`, which has `macs`, with the legend of `coloring`."""
    title = graph.name if options.title is None else options.title
    lines: list[Line] = [((title, fonts.heading),)] if title else []
    shows_totals = options.title != "" and options.counts
    if coloring.subtitle or shows_totals:
        lines.append(((coloring.subtitle or format_headline(graph, macs), fonts.subtitle),))
    if shows_totals and not coloring.subtitle and (unused := format_parameters([count_unused_parameters(graph)])):
        lines.append(((f"includes {unused} that no layer uses", fonts.note),))
    if options.dims and any(tensor.assumed for layer in graph.layers if not layer.inputs for tensor in layer.outputs):
        lines.append((("~ depends on a guessed input size", fonts.note),))
    legend = [(style, (text, fonts.legend)) for style, text in coloring.legend]
    has_title = legend and coloring.legend_title
    return Heading(lines, legend, ((coloring.legend_title, fonts.note._replace(size=8)),) if has_title else ())


def wrap_spans(paragraphs: Iterable[Iterable[Span]], max_length: int, separator_font: Font) -> list[Line]:
    """Fill lines of at most `max_length` characters with whole spans. Each of `paragraphs` starts a line."""
    lines: list[Line] = []
    for paragraph in paragraphs:
        free_length = 0
        for span in paragraph:
            if len(span[0]) + len(_SEPARATOR) > free_length:
                lines.append((span,))
                free_length = max_length - len(span[0])
            else:
                lines[-1] += (_SEPARATOR, separator_font), span
                free_length -= len(span[0]) + len(_SEPARATOR)
    return lines


def remove_spans(caption: Sequence[Line], is_removed: Callable[[Span], bool]) -> tuple[Line, ...]:
    """Return a node's `caption` without some spans and their separators. Its first line stays as it is."""
    lines = [caption[0]]
    for line in caption[1:]:
        kept = [span for span in line if span[0] != _SEPARATOR and not is_removed(span)]
        if kept:
            lines.append((kept[0], *(each for span in kept[1:] for each in (line[1], span))))
    return tuple(lines)


def derive_note_font(appearance: Appearance, theme: Theme) -> Font:
    """Return the font for one more note in a node."""
    return Font(
        min([appearance.title_font.size, *(font.size for line in appearance.caption for _, font in line)]), theme.muted
    )


def merge_labels(labels: Iterable[str]) -> str:
    """Return `Linear 64–256` for `labels` that differ only in their numbers."""
    distinct = list(dict.fromkeys(labels))
    if len(distinct) == 1:
        return distinct[0]
    token_lists = [re.split(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)", label) for label in distinct]
    if len({tuple(tokens[::2]) for tokens in token_lists}) > 1:
        return " / ".join(distinct[:2] + (["…"] if len(distinct) > 2 else []))
    pieces = [
        tokens[0] if len(set(tokens)) == 1 else f"{min(tokens, key=float)}–{max(tokens, key=float)}"
        for tokens in zip(*token_lists, strict=True)
    ]
    return re.sub(r"(\d+–\d+)(?=×)|(?<=×)(\d+–\d+)", r"(\g<0>)", "".join(pieces))


def format_dims_range(tensors: Sequence[Tensor], separator: str = "×") -> str:
    """Return the dims of `tensors`, with a range where they differ: `(64–224)×56×56`."""
    shapes = list(dict.fromkeys(tensor.dims for tensor in tensors))
    prefix = "~" if any(tensor.assumed for tensor in tensors) else ""
    known_shapes = [dims for dims in shapes if dims is not None]
    if len(shapes) == 1 or len(known_shapes) < len(shapes) or len(set(map(len, known_shapes))) > 1:
        texts = [format_dims(dims, separator) for dims in shapes[:2]]
        return prefix + ", ".join([*texts, "..."] if len(shapes) > 2 else texts)
    dash = "-" if separator.isascii() else "–"
    axes = []
    for sizes in zip(*known_shapes, strict=True):
        numbers = [size for size in sizes if isinstance(size, int)]
        if len(set(sizes)) == 1:
            axes.append(format_dims(sizes[:1]))
        else:
            axes.append(f"({min(numbers)}{dash}{max(numbers)})" if len(numbers) == len(sizes) else "?")
    return prefix + separator.join(axes)
