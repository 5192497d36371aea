"""Decide whether two subscripts of one tensor select common elements."""

from collections.abc import Sequence

type Region = tuple[range, ...]
"""The selected indices of each axis."""


def find_region(index: object, shape: Sequence[int]) -> Region | None:
    """Return what `index` selects in a tensor of `shape`, or None unless it consists of integers and slices."""
    items = [item for item in (index if isinstance(index, tuple) else (index,)) if item is not None]
    if not all(item is ... or type(item) is int or _is_constant_slice(item) for item in items):
        return None
    position = items.index(...) if ... in items else len(items)
    explicit = [item for item in items if item is not ...]
    explicit[position:position] = [slice(None)] * (len(shape) - len(explicit))
    return tuple(
        range(size)[item] if type(item) is slice else range(item % size, item % size + 1)
        for item, size in zip(explicit, shape, strict=True)
    )


def _is_constant_slice(item: object) -> bool:
    return type(item) is slice and all(type(each) in (int, type(None)) for each in (item.start, item.stop, item.step))


def are_disjoint(first: Region | None, second: Region | None) -> bool:
    """Return whether both regions are known and certainly share no element."""
    if first is None or second is None or len(first) != len(second):
        return False
    return any(
        a.stop <= b.start or b.stop <= a.start or (a.step == b.step and (a.start - b.start) % a.step != 0)
        for a, b in zip(first, second, strict=True)
    )
