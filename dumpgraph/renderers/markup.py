"""Escape the user's text for SVG and for Graphviz's HTML-like labels."""

from dumpgraph.text import escape_control_characters


def escape_xml(text: str) -> str:
    """Return `text` for the content of an element. A CI runner would execute `##[`, so `##` is escaped too."""
    # Importing `html` for this takes 2 % of a small model's whole run.
    escaped = escape_control_characters(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return escaped.replace("##", "#&#35;")
