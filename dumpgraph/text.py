"""Escape, quote and suggest the user's text for messages, terminals and CI logs."""

import re
from collections.abc import Iterable
from itertools import pairwise
lazy import difflib
lazy import heapq

MAX_QUOTE_LENGTH = 200
_MAX_COMPARED_NAMES = 2000
_SHORTLIST_LENGTH = 50


def escape_control_characters(text: str) -> str:
    """Replace unprintable characters with Python escapes, so that a terminal or a renderer does not act on them."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def escape_log_commands(text: str) -> str:
    """Escape what a CI runner would execute: `::name` at the start of a line, and `##[name` or `##vso[` anywhere."""
    if "::" in text:
        text = re.sub(r"(?m)^( *):(?=:)", r"\1\\x3a", text)
    if "##" in text:
        text = re.sub(r"(?i)##(vso)?\[", r"##\1\\x5b", text)
    return text


def escape_json_log_commands(document: str) -> str:
    """Escape `##` in the JSON text `document`, where it can occur only inside strings."""
    return document.replace("##", "#\\u0023")


def quote_text(text: str) -> str:
    """Return `text` in double quotes, truncated to `MAX_QUOTE_LENGTH`."""
    return f'"{text}"' if len(text) <= MAX_QUOTE_LENGTH else f'"{text[:MAX_QUOTE_LENGTH]}..."'


def format_count(count: int, noun: str) -> str:
    """Return `1 layer` or `1,200 layers`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def find_close_match(word: str, names: Iterable[str]) -> str | None:
    """Return the member of `names` that `word` is probably a misspelling of."""
    if len(word) > MAX_QUOTE_LENGTH:
        return None
    lowered = word.lower()
    bigrams = set(pairwise(lowered))
    by_lowered = {name.lower(): name for name in names if abs(len(name) - len(word)) <= max(4, len(word) // 2)}
    candidates: Iterable[str] = by_lowered
    if len(by_lowered) > _MAX_COMPARED_NAMES:  # difflib is slow, so it sees only a shortlist
        candidates = heapq.nsmallest(_SHORTLIST_LENGTH, by_lowered, lambda name: len(bigrams ^ set(pairwise(name))))
    matches = difflib.get_close_matches(lowered, candidates, n=1, cutoff=0.75)
    return by_lowered[matches[0]] if matches else None


def format_close_match(match: str | None) -> str:
    """Return `; did you mean "match"?`, or an empty string for None."""
    return "" if match is None else f"; did you mean {quote_text(match)}?"


def format_suggestion(word: str, names: Iterable[str]) -> str:
    """Return the end of a message that suggests the member of `names` closest to `word`, if there is one."""
    return format_close_match(find_close_match(word, names))
