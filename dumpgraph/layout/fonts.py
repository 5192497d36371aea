"""Measure text with the advance widths in the packaged TrueType font. All lengths are in points."""

import struct
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import font_roboto

from dumpgraph.diagram.elements import Font, Line, Span
from dumpgraph.diagram.theme import FONT
from dumpgraph.text import escape_control_characters

FONT_PATHS = {face: Path(font_roboto.font_directory, f"{FONT}-{face}.ttf") for face in ("Regular", "Bold", "Italic")}
_LINE_SPACING = 1.3
_BASELINE = 0.99
"""The distance from the top of a line, in em."""


def get_face(font: Font) -> str:
    """Return the key of `font` in `FONT_PATHS`."""
    return "Bold" if font.is_bold else "Italic" if font.is_italic else "Regular"


class _FontFile:
    """The `hmtx` table and the format 4 `cmap` of a TrueType file."""

    def __init__(self, face: str) -> None:
        self._data = data = FONT_PATHS[face].read_bytes()
        self._tables = dict(struct.iter_unpack(">4s4xI4x", data[12 : 12 + 16 * self._read_word(4)]))
        cmap = self._tables[b"cmap"]
        subtables = dict(struct.iter_unpack(">4sI", data[cmap + 4 : cmap + 4 + 8 * self._read_word(cmap + 2)]))
        self._subtable = cmap + subtables[b"\0\3\0\1"]  # Windows, Unicode BMP
        self._last_codes = struct.unpack_from(
            f">{self._read_word(self._subtable + 6) // 2}H", data, self._subtable + 14
        )

    def _read_word(self, offset: int) -> int:
        return int.from_bytes(self._data[offset : offset + 2])

    def find_advance(self, code: int) -> float | None:
        """Return the width in em of the character `code`, or None if the font lacks it."""
        segment_count = len(self._last_codes)
        segment_index = bisect_left(self._last_codes, code)
        # The arrays of first codes, deltas and range offsets follow that of the last codes.
        offsets = [self._subtable + 16 + 2 * (array * segment_count + segment_index) for array in (1, 2, 3)]
        first_code, delta, range_offset = map(self._read_word, offsets)
        if code < first_code or code >= 0xFFFF:
            return None
        glyph = self._read_word(offsets[2] + range_offset + 2 * (code - first_code)) if range_offset else code
        if not glyph:
            return None
        metric_index = min((glyph + delta) & 0xFFFF, self._read_word(self._tables[b"hhea"] + 34) - 1)
        return self._read_word(self._tables[b"hmtx"] + 4 * metric_index) / self._read_word(self._tables[b"head"] + 18)


_load_font_file = cache(_FontFile)


@cache
def _measure_character(face: str, character: str) -> float:
    return _load_font_file(face).find_advance(ord(character)) or (0 if unicodedata.combining(character) else 1)


def has_glyphs(text: str) -> bool:
    """Return whether the packaged font has every character of `text`."""
    return all(_load_font_file("Regular").find_advance(ord(character)) is not None for character in set(text))


def measure_span(span: Span) -> float:
    """Return the width of `span` as it is drawn. A character that the font lacks counts as 1 em."""
    text, font = span
    face = get_face(font)
    return font.size * sum([_measure_character(face, character) for character in escape_control_characters(text)])


def measure_line(line: Line) -> float:
    """Return the width of `line`."""
    return sum(map(measure_span, line))


def get_line_metrics(line: Line) -> tuple[float, float]:
    """Return the height of `line`, and the distance from its top to its baseline."""
    size = max(font.size for _, font in line)
    return _LINE_SPACING * size, _BASELINE * size


def measure_lines(lines: Sequence[Line]) -> tuple[float, float]:
    """Return the width and the height of `lines`."""
    return max(map(measure_line, lines), default=0), sum(get_line_metrics(line)[0] for line in lines)
