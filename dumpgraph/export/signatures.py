"""Recognize the JSON, HTML, Markdown and TeX files that any release of dumpgraph wrote."""

import re
from collections.abc import Callable
from pathlib import Path
lazy import json

_JSON_KEY_SETS = (
    frozenset({"format_version", "layers", "weights", "scored", "totals"}),
    frozenset({"diff_version", "same", "changes", "consequences"}),
    frozenset({"displayTimeUnit", "traceEvents", "truncated"}),
)
_HTML_HEAD = rb"""\W*<!DOCTYPE html>\s*<html[^>]*>\s*<head>(\s*<meta [^>]*>){2}\s*<meta [^>]*"default-src 'none';"""


def _is_generated_json(data: bytes) -> bool:
    try:
        document = json.loads(data)
    except ValueError, RecursionError:
        return False
    return isinstance(document, dict) and any(keys <= document.keys() for keys in _JSON_KEY_SETS)


def _is_generated_html(data: bytes) -> bool:
    return re.match(_HTML_HEAD, data) is not None and b'<div class="figure" data-detail=' in data


_RECOGNIZERS: dict[str, Callable[[bytes], bool]] = {
    ".json": _is_generated_json,
    ".html": _is_generated_html,
    ".md": lambda data: data.startswith((b"| Change | Layer | Type | Detail |", b"No difference in the architecture.")),
    ".tex": lambda data: data.startswith(b"% Written by dumpgraph."),
}


def is_foreign_file(path: Path) -> bool:
    """Return whether `path` is a non-empty file of a type that people write by hand, and not ours."""
    is_generated = _RECOGNIZERS.get(path.suffix.lower())
    return is_generated is not None and path.stat().st_size > 0 and not is_generated(path.read_bytes())
