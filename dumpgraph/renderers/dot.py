"""Write a diagram as DOT, for the user's own Graphviz."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from dumpgraph.diagram.building import build_diagram
from dumpgraph.diagram.elements import (
    Appearance,
    Cluster,
    Diagram,
    DiagramNode,
    EdgeStyle,
    Font,
    Heading,
    Line,
    Shape,
    iterate_nodes,
    join_spans,
)
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import FONT, NodeStyle
from dumpgraph.ir.graph import Graph
from dumpgraph.layout.spacing import format_graph_attributes, get_cluster_label_width, get_cluster_margin
from dumpgraph.renderers.markup import escape_xml
lazy from dumpgraph.layout.fonts import measure_lines
lazy from dumpgraph.layout.routing import route_edges

_SHAPE_ATTRIBUTES = {
    Shape.BOX: "",
    Shape.ELLIPSE: " shape=ellipse",
    Shape.CIRCLE: " shape=circle fixedsize=true width=0.26 height=0.26",
    Shape.POINT: " shape=point width=0.05 height=0.05",
    Shape.TEXT: ' shape=plain style=""',
}
_NODE_FONT_SIZE = 11


def render_dot(graph: Graph, options: Options) -> bytes:
    """Return `graph` as a DOT file, by default with every layer."""
    diagram = build_diagram(graph, options, "full")
    return _write_lbann_dot(diagram) if options.style == "lbann" else write_dot(diagram)


def write_dot(diagram: Diagram) -> bytes:
    """Return `diagram` as a DOT file."""
    theme = diagram.theme
    font = f'fontname="{FONT}"'
    lines = [
        "digraph model {",
        f'graph [{font} bgcolor="{theme.background}" pad=0.25 {format_graph_attributes(diagram)}'
        f" labelloc=t label=<{_format_heading(diagram.heading)}>]",
        f'node [{font} fontsize={_NODE_FONT_SIZE} fontcolor="{theme.text}" shape=box style="rounded,filled"'
        ' margin="0.14,0.06" height=0.3]',
        f'edge [{font} fontsize={diagram.edge_font.size} fontcolor="{diagram.edge_font.color}" color="{theme.line}"'
        " arrowsize=0.6]",
    ]

    @cache
    def format_edge(label: str, style: EdgeStyle) -> str:
        attributes = [
            f"label={_quote_string(f'  {label}')}" if label else "",
            f'color="{style.color}"' if style.color != theme.line else "",
            f"penwidth={style.width:g}" if style.width != 1 else "",
            "style=dashed" if style.is_dashed else "",
        ]
        return " ".join(filter(None, attributes))

    if diagram.is_folded:
        segments, junctions = route_edges(diagram)
        lines += _format_items(diagram, junctions)
        for each in segments:
            attributes = format_edge(each.label, each.style) + each.format_attributes()
            lines.append(f"{each.source} -> {each.target} [{attributes.strip()}]")
    else:  # it needs no routing, and may have 100,000 edges
        lines += _format_items(diagram, {})
        lines += [f"{edge.source} -> {edge.target} [{format_edge(edge.label, edge.style)}]" for edge in diagram.edges]
    lines.append("}\n")
    return "\n".join(lines).encode()


def _format_items(diagram: Diagram, junctions: Mapping[str, Sequence[DiagramNode]]) -> list[str]:
    lines = []
    format_appearance = cache(
        lambda appearance: _format_appearance(appearance, diagram.theme.text, is_folded=diagram.is_folded)
    )

    def append_items(items: Iterable[DiagramNode | Cluster]) -> None:
        for item in items:
            if isinstance(item, Cluster):
                lines.append(f"subgraph {item.id} {{\n{_format_cluster(item)}")
                append_items([*junctions.get(item.id, ()), *item.items])
                lines.append("}")
                continue
            prefix, suffix = format_appearance(item.appearance)
            lines.append(f"{item.id} [label=<{prefix}{_escape_markup(item.title) or ' '}{suffix}]")

    append_items(diagram.items)
    return lines


def _format_appearance(appearance: Appearance, text_color: str, *, is_folded: bool) -> tuple[str, str]:
    """Return the text before a node's title, and that after it."""
    font = appearance.title_font
    prefix, suffix = ("<b>", "</b>") if font == Font(_NODE_FONT_SIZE, text_color, is_bold=True) else _format_font(font)
    lines = list(map(_format_line, appearance.caption))
    caption = "<br/>".join(lines)
    if is_folded and len(lines) > 1:  # a table spaces its lines better, but slows down the layout of a large graph
        prefix = f'<table border="0" cellspacing="1" cellpadding="0"><tr><td>{prefix}'
        caption = "</td></tr><tr><td>".join(lines) + "</td></tr></table>"
    width = f" penwidth={appearance.border_width:g}" if appearance.border_width != 1 else ""
    return prefix, f"{suffix}{caption}> {_format_style(appearance.style)}{_SHAPE_ATTRIBUTES[appearance.shape]}{width}"


def _format_cluster(cluster: Cluster) -> str:
    rows = "".join(f'<tr><td align="left">{_format_line(line)}</td></tr>' for line in cluster.lines)
    width = get_cluster_label_width(measure_lines(cluster.lines)[0])
    label = f'<table border="0" cellspacing="0" cellpadding="0" width="{width}">{rows}</table>'
    stroke = 'style="rounded,dashed,filled" penwidth=1' if cluster.is_repeat else "style=rounded penwidth=0.6"
    placement = f"labeljust=l labelloc=t margin={get_cluster_margin(cluster)}"
    return f"graph [label=<{label}> {_format_style(cluster.style)} {stroke} {placement}]"


def _format_heading(heading: Heading) -> str:
    rows = list(map(_format_line, heading.lines))
    if heading.legend:
        cells = "".join(
            f'<td border="1" color="{style.border}" bgcolor="{style.fill}" cellpadding="3">{_format_line((span,))}</td>'
            for style, span in heading.legend
        )
        padding = "<td></td>" * 3  # these take up the space under a wide title
        rows.append(f'<table border="0" cellspacing="3" cellpadding="0"><tr>{padding}{cells}{padding}</tr></table>')
    if heading.legend_title:
        rows.append(_format_line(heading.legend_title))
    body = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="1">{body}<tr><td height="6"></td></tr></table>'


def _format_style(style: NodeStyle) -> str:
    return f'fillcolor="{style.fill}" color="{style.border}"'


def _format_font(font: Font) -> tuple[str, str]:
    start, end = ("<b>", "</b>") if font.is_bold else ("<i>", "</i>") if font.is_italic else ("", "")
    return f'<font point-size="{font.size}" color="{font.color}">{start}', f"{end}</font>"


def _format_line(line: Line) -> str:
    return "".join((_escape_markup(text) or " ").join(_format_font(font)) for text, font in line)


def _escape_markup(text: str) -> str:
    r"""Return `text` for an HTML-like label, where Graphviz would still expand `\N`."""
    if text.isidentifier() and text.isascii():
        return text
    return escape_xml(text).replace("\\", "\\\\")


def _quote_string(*lines: str) -> str:
    """Return a quoted label. Graphviz decodes entities in these too."""
    return '"' + "\\n".join([_escape_markup(line).replace('"', '\\"') for line in lines]) + '"'


def _write_lbann_dot(diagram: Diagram) -> bytes:
    """Return the DOT that LBANN's own callback writes."""
    format_label = cache(lambda label: label if re.fullmatch(r"\d+", label) else _quote_string(label))
    lines = ["digraph G {"]
    for node in iterate_nodes(diagram.items):
        label = _quote_string(node.title, join_spans(node.appearance.caption[1]))
        shape = node.appearance.shape.name.lower()
        lines.append(f'{node.id} [color="{node.appearance.style.fill}", label={label}, shape={shape}, style=filled];')
    lines += [f"{edge.source}->{edge.target}  [label={format_label(edge.label)}];" for edge in diagram.edges]
    return "\n".join([*lines, "}\n"]).encode()
