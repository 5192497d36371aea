"""Tensor types, and sizes that may be unknown."""

import math
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

type Dim = int | str | None
"""A size, the name of a symbolic size, or None where it is unknown."""
type Dims = tuple[Dim, ...] | None
"""None where even the rank is unknown."""

UNKNOWN_DTYPE = "undefined"


class Tensor(NamedTuple):
    """The type of a layer's output."""

    dims: Dims
    dtype: str = "float32"
    assumed: bool = False
    """The dims depend on a guessed input size."""

    def format_dims(self, separator: str = "x") -> str:
        """Return the dims as every output shows them: `~` marks a guess."""
        text = format_dims(self.dims, separator)
        return f"~{text}" if self.assumed else text


class Total(NamedTuple):
    """A sum, and how far it can be trusted."""

    value: int
    complete: bool = True
    """False if unknown terms are left out, which makes `value` a lower bound."""
    assumed: bool = False


def sum_terms(terms: Iterable[tuple[int | None, bool]]) -> Total:
    """Add up `(value, assumed)` pairs. A value of None is unknown."""
    total = 0
    complete = True
    any_assumed = False
    for value, assumed in terms:
        if value is None:
            complete = False
        elif value:
            total += value
            any_assumed |= assumed
    return Total(total, complete, any_assumed)


def sum_if_known(counts: Iterable[int | None]) -> int | None:
    """Return the sum of `counts`, or None if one is None."""
    total = 0
    for count in counts:
        if count is None:
            return None
        total += count
    return total


def format_dims(dims: Dims, separator: str = "x") -> str:
    """Return `3x224x224`, with `?` for what is unknown."""
    if dims is None:
        return "?"
    if str in map(type, dims):
        separator = f" {separator} "
    return separator.join(["?" if dim is None else str(dim) for dim in dims]) or "scalar"


def count_elements(dims: Dims) -> int | None:
    """Return the product of `dims`, or None unless every dim is a number."""
    if dims is None:
        return None
    sizes = [dim for dim in dims if isinstance(dim, int)]
    return math.prod(sizes) if len(sizes) == len(dims) else None


@cache
def count_bits(dtype: str) -> int | None:
    """Return the width of one element of `dtype` (`float32`, `float8_e4m3fn`, `bool`), or None if it has none."""
    if width := re.search(r"\d+", dtype):
        return int(width[0][:4])
    return 8 if dtype == "bool" else None


def count_bytes(dims: Dims, dtype: str) -> int | None:
    """Return the size of a dense tensor, or None if it is unknown."""
    element_count = count_elements(dims)
    bit_count = count_bits(dtype)
    return None if element_count is None or bit_count is None else (element_count * bit_count + 7) // 8


def is_real_valued(tensor: Tensor) -> bool:
    """Return whether the dtype of `tensor` is neither an integer nor a boolean."""
    return not tensor.dtype.startswith(("int", "uint", "bool"))
