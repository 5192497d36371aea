"""Unique names, and what names have in common."""

import re
from collections.abc import Iterable, Sequence


class UniqueNames:
    """Hands out `relu`, then `relu#2`, `relu#3`. LBANN has no `separator` before the number."""

    def __init__(self, taken: Iterable[str] = (), *, separator: str = "#") -> None:
        self._use_counts = dict.fromkeys(taken, 1)
        self._separator = separator

    def claim(self, base_name: str) -> str:
        """Return `base_name`, with a number if it is taken."""
        name = base_name
        while name in self._use_counts:
            self._use_counts[base_name] += 1
            name = f"{base_name}{self._separator}{self._use_counts[base_name]}"
        self._use_counts[name] = 1
        return name


def is_generated_name(name: str) -> bool:
    """Return whether a front end numbered the layer, so that `name` says nothing about it."""
    return re.fullmatch(r"layer\d+|[a-z]*module\d+(_instance\d+)?", name) is not None


def find_common_prefix(names: Sequence[str]) -> str:
    """Return the longest string that all of `names` start with."""
    first, last = min(names), max(names)
    return next((first[:index] for index, char in enumerate(first) if char != last[index]), first)


def find_common_words(names: Iterable[str]) -> str:
    """Return the whole words that all of `names` start with, ignoring generated names."""
    chosen_names = [name for name in names if not is_generated_name(name)]
    return re.sub(r"[^_./\- ]*$", "", find_common_prefix(chosen_names)) if len(chosen_names) > 1 else ""
