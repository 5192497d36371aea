"""Prototext as written, before any schema is applied."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class NumberList(NamedTuple):
    """A span of `text` that holds many numbers. It is parsed only on demand."""

    text: str
    start: int
    end: int
    value_count: int

    def split_tokens(self) -> list[str]:
        """Return the text of each number."""
        return re.sub(r"\w+:|,", " ", self.text[self.start : self.end]).split()


class NamedBlock(NamedTuple):
    """A `layer` or `weights` block whose leading names are already read.

    Blocks whose remaining text is equal share one `body`, which has the lines of the first of them.
    """

    name: str
    parents: Sequence[str]
    children: Sequence[str]
    weights: Sequence[str]
    body: Block
    line: int


class NamedBlocks(NamedTuple):
    """Consecutive blocks of one field."""

    blocks: list[NamedBlock]


class Field(NamedTuple):
    """One occurrence of a field."""

    name: str
    value: str | Block | NumberList | NamedBlocks
    """A scalar is its token, with any quotes and escapes still in it."""
    line: int
    is_list_item: bool = False
    """Written inside `[...]`, which only a repeated field may be."""


type Block = list[Field]
