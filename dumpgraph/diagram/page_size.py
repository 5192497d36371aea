"""The sizes that `--page` accepts."""

import re
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.text import format_suggestion, quote_text

MIN_FONT_SIZE = 7
_POINTS_PER_UNIT = {"in": 72, "mm": 72 / 25.4}
_SIDE_RANGE_INCHES = (2, 100)


class PageSize(NamedTuple):
    """The largest size of a figure, and its smallest text, in points."""

    width: float
    height: float
    min_font_size: float = MIN_FONT_SIZE


_NAMED_SIZES = {
    "letter": PageSize(6.5 * 72, 9 * 72),
    "column": PageSize(3.3 * 72, 9 * 72),
    "slide": PageSize(13.3 * 72, 7.5 * 72, min_font_size=12),
}


def parse_page_size(text: str) -> PageSize:
    """Return the size named `text`, or given as `WxHin` or `WxHmm`."""
    name = str(text).strip().lower()
    if name in _NAMED_SIZES:
        return _NAMED_SIZES[name]
    match = re.fullmatch(r"(\d*\.?\d+) ?[x×] ?(\d*\.?\d+) ?(in|mm)", name)
    if match is None:
        hint = f"expected {', '.join(_NAMED_SIZES)}, or a size such as 5x4in or 160x240mm"
        raise create_error(
            f"there is no page size {quote_text(name)}{format_suggestion(name, _NAMED_SIZES)}", SourceLocation(), hint
        )
    width, height = (float(side) * _POINTS_PER_UNIT[match[3]] for side in match.groups()[:2])
    minimum, maximum = _SIDE_RANGE_INCHES
    if not all(minimum * 72 <= side <= maximum * 72 for side in (width, height)):
        raise create_error(f"the page is {name}, but each side must be from {minimum} to {maximum} in")
    return PageSize(width, height)
