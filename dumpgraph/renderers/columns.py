"""Align rows of text in columns, and fit them to a terminal."""

import re
import sys
import unicodedata
from collections.abc import Sequence
lazy import shutil

from dumpgraph.text import escape_log_commands

_MAX_COLUMN_WIDTH = 80
_MIN_COLUMN_WIDTH = 8
_SEPARATOR = "  "


def get_terminal_width() -> int | None:
    """Return the width of stdout, or None for a pipe or a file, where nothing is truncated."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _count_extra_cells(text: str) -> int:
    """Return the number of terminal cells that `text` occupies, minus its length."""
    return sum((unicodedata.east_asian_width(char) in "WF") - bool(unicodedata.combining(char)) for char in text)


def _measure_leading_dims(text: str) -> int:
    """Return the length of the dims at the start of `text`. Truncated dims would read as other dims."""
    match = re.match(r"[~?\d(][\d?x()-]*(?: |$)", text)
    return match.end() if match else 0


def _truncate_cell(text: str, width: int) -> str:
    """Remove the middle of `text`, because long names usually differ at their ends."""
    if len(text) <= width:
        return text
    dims_length = _measure_leading_dims(text)
    if dims_length + len("(..x)") > width:
        return text[:dims_length].rstrip()
    head_length = max(len(text) - len(text.lstrip()), dims_length + 1, (width - 2) // 3)
    return (text[:head_length] + ".." + text[head_length + 2 - width :])[:width]


def align_columns(
    header: Sequence[str], rows: Sequence[Sequence[str]], numeric_count: int, width: int | None = None
) -> list[str]:
    """Return the lines of a table. The last `numeric_count` columns are right-aligned and never truncated."""
    text_count = len(header) - numeric_count
    rows = [(escape_log_commands(row[0]), *row[1:]) if "::" in row[0] else row for row in rows]
    widths = [min(max(map(len, column)), _MAX_COLUMN_WIDTH) for column in zip(header, *rows, strict=True)]
    rows = [header, *rows]
    if width is not None:
        min_widths = [
            max(_MIN_COLUMN_WIDTH, *(_measure_leading_dims(row[column]) for row in rows))
            for column in range(text_count)
        ]
        for _ in range(sum(widths) + len(_SEPARATOR) * (len(widths) - 1) - width):
            if shrinkable := [column for column in range(text_count) if widths[column] > min_widths[column]]:
                widths[max(shrinkable, key=widths.__getitem__)] -= 1
        rows = [(*map(_truncate_cell, row[:text_count], widths, strict=False), *row[text_count:]) for row in rows]

    def create_template(sizes: Sequence[int]) -> str:
        return _SEPARATOR.join(
            f"%{'-' if column < text_count else ''}{max(size, 1)}s" for column, size in enumerate(sizes)
        )

    ascii_template = create_template(widths)
    lines = [(ascii_template % tuple(row)).rstrip() for row in rows]
    for row_index, line in enumerate(lines):
        if not line.isascii():
            sizes = [size - _count_extra_cells(cell) for size, cell in zip(widths, rows[row_index], strict=True)]
            lines[row_index] = (create_template(sizes) % tuple(rows[row_index])).rstrip()
    lines.insert(1, _SEPARATOR.join("-" * size for size in widths))
    return lines
