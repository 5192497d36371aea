"""Place rectangles on a page, each in one of the sizes that it can take."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, product

from dumpgraph.layout.flow.graph import Size
from dumpgraph.layout.geometry import Rect

type SizeOptions = Callable[[], Iterable[Size]]
"""Yields the sizes of one item, the preferred one first. Later ones may be costly to compute."""

GAP = 7.0
_TOLERANCE = 0.01
_MAX_FIRST_SIZES = 3
_MAX_STRETCH = 0.6
_MAX_FILL = 1.05
"""Of the page by the preferred sizes. Beyond it, no order or other size is worth trying."""


def pack_items(items: Sequence[SizeOptions], page: Size) -> list[tuple[int, Rect]] | None:
    """Return the index of a size and a frame for each of `items`, the first at the origin. None if they do not fit."""
    sizes = [next(iter(item())) for item in items]
    if sum(map(math.prod, sizes[1:])) > _MAX_FILL * math.prod(page):
        return None
    rest = range(1, len(items))
    orders = (rest, sorted(rest, key=lambda index: -sizes[index][1]), sorted(rest, key=lambda index: -sizes[index][0]))
    first_fits = ((number, size) for number, size in enumerate(items[0]()) if size[0] <= page[0] and size[1] <= page[1])
    for number, size in islice(first_fits, _MAX_FIRST_SIZES):
        for fills_columns, order in product((False, True), orders):
            placed = {0: (number, Rect(0, 0, *size))}
            for index in order:
                frames = [frame for _, frame in placed.values()]
                if (entry := place_item(items[index], frames, page, fills_columns=fills_columns)) is None:
                    break
                placed[index] = entry
            else:
                return [placed[index] for index in range(len(items))]
    return None


def place_item(
    item: SizeOptions, frames: Sequence[Rect], page: Size, *, fills_columns: bool = False
) -> tuple[int, Rect] | None:
    """Return the first size of `item` that fits beside `frames`, in its topmost or else its leftmost position."""
    for number, size in enumerate(item()):
        for frame in _iterate_positions(size, frames, page, fills_columns=fills_columns):
            if _is_free(frame, frames):
                return number, frame
    return None


def align_frames(frames: Sequence[Rect], fixed: Iterable[Rect]) -> list[Rect]:
    """Stretch each of `frames` a little, to end level with another one that starts level with it."""
    result = list(frames)
    obstacles = list(fixed)
    for position, frame in enumerate(result):
        others = [*obstacles, *result[:position], *result[position + 1 :]]
        for bottom in sorted(box.bottom for box in result if box.top == frame.top):
            stretched = result[position]._replace(bottom=bottom)
            if 0 < bottom - frame.bottom <= _MAX_STRETCH * frame.height and _is_free(stretched, others):
                result[position] = stretched
        for right in sorted(box.right for box in result if box.left == frame.left):
            stretched = result[position]._replace(right=right)
            if 0 < right - frame.right <= _MAX_STRETCH * frame.width and _is_free(stretched, others):
                result[position] = stretched
    return result


def _iterate_positions(size: Size, frames: Sequence[Rect], page: Size, *, fills_columns: bool) -> Iterator[Rect]:
    width, height = size
    tops = sorted(top for top in {0, *(box.bottom + GAP for box in frames)} if top + height <= page[1])
    lefts = sorted(left for left in {0, *(box.right + GAP for box in frames)} if left + width <= page[0])
    corners = product(lefts, tops) if fills_columns else ((left, top) for top, left in product(tops, lefts))
    return (Rect(left, top, left + width, top + height) for left, top in corners)


def _is_free(frame: Rect, others: Iterable[Rect]) -> bool:
    margin = GAP - _TOLERANCE
    padded = Rect(frame.left - margin, frame.top - margin, frame.right + margin, frame.bottom + margin)
    return not any(map(padded.intersects, others))
