"""Arithmetic on dims that may be unknown, so that each rule is written once for both cases."""

import math
from collections.abc import Callable, Iterable

from dumpgraph.ir.shapes import Dims, format_dims

_MAX_FORMATTED_AXES = 16


class Unknown:
    """An unknown size. Arithmetic propagates it, and every comparison is false, so no check rejects it."""

    def _absorb_size(self, other: Size) -> Unknown:
        return UNKNOWN

    def _compare_sizes(self, other: Size) -> bool:
        return False

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _absorb_size
    __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _absorb_size
    __lt__ = __le__ = __gt__ = __ge__ = _compare_sizes

    def __str__(self) -> str:
        return "?"


type Size = int | Unknown
type Shape = tuple[Size, ...]

UNKNOWN = Unknown()
"""One dim."""
UNKNOWN_DIMS = Unknown()
"""Any number of dims."""
UNRANKED: Shape = (UNKNOWN_DIMS,)


def is_ranked(shape: Shape) -> bool:
    """Return whether the number of axes of `shape` is known."""
    return UNKNOWN_DIMS not in shape


multiply_sizes: Callable[[Iterable[Size]], Size] = math.prod
"""`math.prod`, which also works with `Unknown`."""


def sizes_differ(first: Size, second: Size) -> bool:
    """Return whether both sizes are known and unequal."""
    return first < second or first > second


def shapes_differ(first: Shape, second: Shape) -> bool:
    """Return whether the shapes are known to differ in rank or in a size."""
    return (
        is_ranked(first)
        and is_ranked(second)
        and (len(first) != len(second) or any(map(sizes_differ, first, second, strict=False)))
    )


def replace_axis(shape: Shape, axis: int, size: Size) -> Shape:
    """Return `shape` with `size` at `axis`."""
    return (*shape[:axis], size, *shape[axis + 1 :])


def get_known_size(size: Size) -> int | None:
    """Return `size`, or None if it is unknown."""
    return size if isinstance(size, int) else None


def convert_to_dims(shape: Shape) -> Dims:
    """Return `shape` as the IR represents it."""
    return None if UNKNOWN_DIMS in shape else tuple([size if isinstance(size, int) else None for size in shape])


def format_shape(shape: Iterable[Size]) -> str:
    """Return `shape` for a message, truncated if it has many axes."""
    dims = convert_to_dims(tuple(shape))
    if dims is None or len(dims) <= _MAX_FORMATTED_AXES:
        return format_dims(dims)
    return f"{format_dims(dims[:_MAX_FORMATTED_AXES])}x..."
