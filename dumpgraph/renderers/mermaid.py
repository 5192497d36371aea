"""Write a diagram as a Mermaid flowchart, which GitHub and GitLab render in Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.building import build_diagram
from dumpgraph.diagram.elements import Cluster, DiagramNode, Line, Shape, iterate_nodes, join_spans
from dumpgraph.diagram.options import Options
from dumpgraph.ir.graph import Graph
from dumpgraph.text import escape_control_characters

# Mermaid's default limits, beyond which it draws an error.
_MAX_EDGES = 500
_MAX_CHARACTERS = 50_000
_BORDERLESS_SHAPES = (Shape.TEXT, Shape.POINT)


def render_mermaid(graph: Graph, options: Options) -> bytes:
    """Return the figure of `graph`. Raise DumpgraphError if Mermaid would not render it."""
    diagram = build_diagram(graph, options)
    text_color = diagram.theme.text
    lines = [f"flowchart {diagram.direction}", *_format_items(diagram.items, text_color)]
    for edge in diagram.edges:
        arrow = "-.->" if edge.style.is_dashed else "==>" if edge.style.width > 1 else "-->"
        label = f'|"{_escape_text(edge.label)}"|' if edge.label else ""
        lines.append(f"{edge.source} {arrow}{label} {edge.target}")
    ids_by_style = defaultdict(list)
    for node in iterate_nodes(diagram.items):
        style = ("none", "none") if node.appearance.shape in _BORDERLESS_SHAPES else node.appearance.style
        ids_by_style[style].append(node.id)
    for class_index, ((fill, border), node_ids) in enumerate(ids_by_style.items()):
        lines.append(f"classDef group{class_index} fill:{fill},stroke:{border},color:{text_color}")
        lines.append(f"class {','.join(node_ids)} group{class_index}")
    text = "\n  ".join(lines) + "\n"
    if options.title:
        text = f'---\ntitle: "{_escape_text(options.title)}"\n---\n{text}'
    if len(diagram.edges) > _MAX_EDGES or len(text) > _MAX_CHARACTERS:
        message = f"the figure has {len(diagram.edges):,} edges and {len(text):,} characters, more than Mermaid renders"
        raise create_error(message, SourceLocation(), "show less with --detail outline or --focus, or use -f svg")
    return text.encode()


def _format_items(items: Iterable[DiagramNode | Cluster], text_color: str) -> Iterator[str]:
    for item in items:
        if isinstance(item, Cluster):
            title = " · ".join(" ".join(join_spans(line).split()) for line in item.lines)
            yield f'subgraph {item.id}["{_escape_text(title) or " "}"]'
            yield from (f"  {line}" for line in _format_items(item.items, text_color))
            yield "end"
            dashes = ",stroke-dasharray:5 4" if item.is_repeat else ""
            yield f"style {item.id} fill:{item.style.fill},stroke:{item.style.border},color:{text_color}{dashes}"
        else:
            label = "<br>".join(map(_format_line, item.lines)) or " "
            yield f'{item.id}(("{label}"))' if item.appearance.shape is Shape.CIRCLE else f'{item.id}("{label}")'


def _format_line(line: Line) -> str:
    return "".join(f"<b>{_escape_text(text)}</b>" if font.is_bold else _escape_text(text) for text, font in line)


def _escape_text(text: str) -> str:
    """Write all but plain words as entities, so that nothing is read as HTML, Markdown or a directive."""
    return re.sub(
        r"[^\w ,.()×·–?≥-]|(?<![^\W_])_|_(?![^\W_])|^-|(?<=^\d)\.(?= )",
        lambda match: f"#{ord(match[0])};",
        escape_control_characters(text),
    )
