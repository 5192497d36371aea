"""Count the multiply-adds of an Einstein sum."""

import math
from collections.abc import Sequence


def count_einsum_macs(equation: str, operands: Sequence[Sequence[int]]) -> int:
    """Contract the dims `operands` in pairs from the left. A pair that sums over no shared index has no MACs."""
    terms, arrow, result = equation.replace(" ", "").partition("->")
    if not arrow:
        result = "." + "".join(letter for letter in terms if terms.count(letter) == 1)
    index_sizes = [_get_index_sizes(term, dims) for term, dims in zip(terms.split(","), operands, strict=True)]
    macs = 0
    left = index_sizes[0]
    for next_position, right in enumerate(index_sizes[1:], 2):
        combined = {index: max(left.get(index, 1), right.get(index, 1)) for index in left | right}
        remaining = {
            index: size
            for index, size in combined.items()
            if index[0] in result or any(index in later for later in index_sizes[next_position:])
        }
        if (left.keys() & right.keys()) - remaining.keys():
            macs += math.prod(combined.values())
        left = remaining
    return macs


def _get_index_sizes(term: str, dims: Sequence[int]) -> dict[str, int]:
    """An axis of the ellipsis is named `.1`, `.2` and so on, from the right."""
    before, _, after = term.partition("...")
    unnamed = [f".{axis}" for axis in range(len(dims) - len(before) - len(after), 0, -1)]
    return dict(zip([*before, *unnamed, *after], dims, strict=True))
