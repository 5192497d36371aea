"""Lay out the title and the legend."""

import math
from collections.abc import Sequence

from dumpgraph.diagram.elements import Heading
from dumpgraph.layout.fonts import measure_lines
from dumpgraph.layout.geometry import PlacedText, Rect

_GAP = 3
_SWATCH_PADDING = 10, 6


def place_heading(heading: Heading, max_width: float = math.inf) -> list[PlacedText]:
    """Return the heading centred on x = 0, from y = 0 downwards. The legend wraps at `max_width`."""
    placed: list[PlacedText] = []

    def append_row(entries: Sequence[PlacedText]) -> None:
        top = placed[-1].bounds.bottom + _GAP if placed else 0
        left = (_GAP - sum(entry.bounds.width + _GAP for entry in entries)) / 2
        for entry in entries:
            placed.append(entry._replace(bounds=entry.bounds.translate(complex(left, top))))
            left += entry.bounds.width + _GAP

    if heading.lines:
        append_row([PlacedText(heading.lines, Rect(0, 0, *measure_lines(heading.lines)))])
    swatches: list[PlacedText] = []
    for style, span in heading.legend:
        width, height = map(sum, zip(measure_lines([(span,)]), _SWATCH_PADDING, strict=True))
        if sum(each.bounds.width + _GAP for each in swatches) + width > max_width:
            append_row(swatches)
            swatches = []
        swatches.append(PlacedText([(span,)], Rect(0, 0, width, height), style))
    append_row(swatches)
    if heading.legend_title:
        append_row([PlacedText([heading.legend_title], Rect(0, 0, *measure_lines([heading.legend_title])))])
    return placed
