"""Stand symbols in for the numbers that differ between the copies of a panel: `Conv 1×1, 4C`."""

from collections.abc import Iterable, Sequence
from enum import Enum

from dumpgraph.ir.shapes import Dim, format_dims

type Values = tuple[Dim, ...]
"""One value for each copy of a panel."""

type Vector = tuple[Quantity, Values]

_MAX_FACTOR = 16


class Quantity(Enum):
    """What a number measures. The value lists its symbols."""

    WIDTH = "CDE"
    WINDOW = "K"
    STRIDE = "S"
    DILATION = "R"
    GROUPS = "G"


class SymbolTable:
    """The symbols of one panel."""

    def __init__(self, vectors: Iterable[Vector], nested_vectors: Iterable[Vector] = ()) -> None:
        """The narrowest of `nested_vectors`, which belong to blocks inside the panel, may be the unit of the widths."""
        self.values: dict[str, Values] = {}
        self._texts: dict[tuple[Quantity, Values], str] = {}
        varying = _sort_varying(vectors)
        widths = [values for quantity, values in varying if quantity is Quantity.WIDTH]
        units = [values for quantity, values in _sort_varying(nested_vectors) if quantity is Quantity.WIDTH]
        if widths and units and _find_factor(widths[0], units[0]):
            self.values[Quantity.WIDTH.value[0]] = units[0]
        for quantity, values in varying:
            if text := self._express_values(quantity, values):
                self._texts[quantity, values] = text

    def format_values(self, quantity: Quantity, values: Values) -> str:
        """Return the number if `values` agree, else their symbol, else their range."""
        return self._texts.get((quantity, values)) or format_range(values)

    def _express_values(self, quantity: Quantity, values: Values) -> str:
        for symbol, base in self.values.items():
            is_comparable = symbol in (Quantity.WIDTH if quantity is Quantity.GROUPS else quantity).value
            if is_comparable and (factor := _find_factor(values, base)):
                return symbol if factor == 1 else f"{factor}{symbol}"
        symbol = next((each for each in quantity.value if each not in self.values), "")
        if symbol:
            self.values[symbol] = values
        return symbol


def _list_numbers(values: Values) -> list[int]:
    return [value for value in values if isinstance(value, int) and value > 0]


def _sort_varying(vectors: Iterable[Vector]) -> list[Vector]:
    """The smallest comes first, so that the others are its multiples."""
    varying = [
        each for each in dict.fromkeys(vectors) if len(each[1]) == len(_list_numbers(each[1])) and len(set(each[1])) > 1
    ]
    return sorted(varying, key=lambda each: (each[0] is Quantity.GROUPS, sum(_list_numbers(each[1]))))


def _find_factor(values: Values, base: Values) -> int | None:
    """Return the small integer that `values` are of `base` in every copy."""
    [(factor, remainder), *others] = set(map(divmod, _list_numbers(values), _list_numbers(base), strict=True))
    return factor if not others and not remainder and factor <= _MAX_FACTOR else None


def format_range(values: Sequence[Dim]) -> str:
    """Return the one value among `values`, or both of two, or the range of more."""
    distinct = list(dict.fromkeys(values))
    numbers = [value for value in distinct if isinstance(value, int)]
    if len(distinct) > 2 and len(numbers) == len(distinct):
        return f"{min(numbers)}–{max(numbers)}"
    return " or ".join(format_dims((value,)) for value in distinct[:2]) + (" …" if len(distinct) > 2 else "")
