"""One page that works offline: the figures, the data of every layer, and the script that browses them."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib import resources
from string import Template

from dumpgraph.diagram.building import build_diagram
from dumpgraph.diagram.elements import Diagram, iterate_nodes
from dumpgraph.diagram.folded import build_marked_hierarchy
from dumpgraph.diagram.numbers import format_exact_total, format_headline
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import THEMES, Theme
from dumpgraph.ir.graph import Graph, Weights
from dumpgraph.ir.layers import Op
from dumpgraph.ir.operands import format_setting
from dumpgraph.ir.shapes import Tensor
from dumpgraph.layout.engine import compute_layout
from dumpgraph.layout.geometry import Layout
from dumpgraph.renderers.figure import lay_out_figure
from dumpgraph.renderers.svg import format_svg_element
from dumpgraph.renderers.table import list_total_rows, list_unused_rows
from dumpgraph.renderers.tree import TREE_HEADER, list_tree_rows
from dumpgraph.text import escape_control_characters

_SCREEN_SIZE = "11x100in"


def render_html(graph: Graph, options: Options) -> bytes:
    """Return the page of `graph`, which opens on `options.detail`."""
    hierarchy = build_marked_hierarchy(graph, options)
    layouts: dict[str, Layout] = {}
    for detail in dict.fromkeys([options.detail or "panels", "compact", "outline"]):
        if detail == "panels":  # a page scrolls, so every panel is open
            layouts[detail] = lay_out_figure(graph, replace(options, page=options.page or _SCREEN_SIZE), hierarchy)
        else:
            diagram = build_diagram(
                graph,
                replace(options, detail=detail, page=None, all_pages=False),
                hierarchy=hierarchy,
                is_main_view=not layouts,
            )
            layouts[detail] = compute_layout(diagram, options.layout_seconds)
    diagrams = {detail: layout.diagram for detail, layout in layouts.items()}
    figures = {detail: format_svg_element(layout) for detail, layout in layouts.items()}
    script = _read_asset("page.js")
    page = Template(_read_asset("page.html")).substitute(
        name=_escape_text(options.title or graph.name),
        headline=_escape_text(format_headline(graph, graph.macs())),
        style=_format_color_rules(options.theme) + _read_asset("page.css"),
        switch="".join(f'<button type="button" data-detail="{detail}">{detail.title()}</button>' for detail in figures),
        figures="".join(
            f'<div class="figure" data-detail="{name}" hidden>{svg}</div>' for name, svg in figures.items()
        ),
        summary="".join(_format_summary(graph, diagrams["compact"])),
        data=json.dumps(_collect_data(graph, diagrams), separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode()


def _read_asset(name: str) -> str:
    return resources.files(__name__).joinpath(name).read_text("utf-8")


def _escape_text(text: str) -> str:
    return html.escape(escape_control_characters(text))


def _list_colors(theme: Theme) -> list[str]:
    styles = (theme.plain, theme.fault, *theme.categorical, *theme.sequential)
    base_colors = (*theme.cluster_fills, theme.background, theme.text, theme.muted, theme.line)
    return [*(color for style in styles for color in style), *base_colors]


def _format_variables(theme: Theme) -> str:
    colors = {
        "page": theme.background,
        "text": theme.text,
        "muted": theme.muted,
        "line": theme.line,
        "panel": theme.cluster_fills[0],
        "accent": theme.categorical[0].border,
    }
    variables = "".join(f"--{name}:{color};" for name, color in colors.items())
    return f":root{{{variables}color-scheme:{'dark' if theme is THEMES['dark'] else 'light'}}}"


def _format_color_rules(theme_name: str) -> str:
    """The default theme follows the reader's preference, by mapping each light colour to its dark counterpart."""
    variables = _format_variables(THEMES[theme_name])
    if theme_name != "light":
        return variables
    pairs = dict(zip(_list_colors(THEMES["light"]), _list_colors(THEMES["dark"]), strict=True))
    rules = "".join(
        f'svg [{name}="{light}"]{{{name}:{dark}}}' for light, dark in pairs.items() for name in ("fill", "stroke")
    )
    return f"{variables}@media (prefers-color-scheme:dark){{{_format_variables(THEMES['dark'])}{rules}}}"


def _format_summary(graph: Graph, diagram: Diagram) -> Iterator[str]:
    yield "<table><thead><tr>" + "".join(f"<th>{title}</th>" for title in TREE_HEADER) + "</tr></thead><tbody>"
    for row in (*list_tree_rows(diagram.items), *list_unused_rows(graph, len(TREE_HEADER))):
        yield "<tr>" + "".join(f"<td>{_escape_text(cell)}</td>" for cell in row) + "</tr>"
    yield "</tbody></table><dl>"
    for label, text in list_total_rows(graph):
        yield f"<dt>{label}</dt><dd>{_escape_text(text)}</dd>"
    yield "</dl>"


def _describe_state(weights: Weights) -> str:
    return "fixed" if not weights.learnable else "frozen" if weights.frozen else ""


def _collect_data(graph: Graph, diagrams: Mapping[str, Diagram]) -> dict[str, object]:
    """Operations and dims are listed once and referred to by index, which keeps a large model's page small."""
    op_indices: dict[Op, int] = {}
    dims_indices: dict[str, int] = {}
    weights_indices = {name: index for index, name in enumerate(graph.weights)}

    @cache
    def get_dims_index(tensor: Tensor) -> int:
        return dims_indices.setdefault(escape_control_characters(tensor.format_dims("×")), len(dims_indices))

    layers = [
        (
            escape_control_characters(layer.name),
            op_indices.setdefault(layer.op, len(op_indices)),
            layer.inputs,
            [get_dims_index(tensor) for tensor in layer.outputs],
            [weights_indices[name] for name in layer.weights],
            format_exact_total(graph.parameters(layer.weights)) if layer.weights else "",
            format_exact_total(graph.macs([layer])) if layer.macs != 0 else "",
            layer.line,
        )
        for layer in graph.layers
    ]
    return {
        "file": graph.file,
        "layers": layers,
        "ops": [
            (op.type, op.label, [(name, format_setting(value)) for name, value in op.settings.items()])
            for op in op_indices
        ],
        "weights": [
            (escape_control_characters(name), get_dims_index(Tensor(*weights[:3])), _describe_state(weights))
            for name, weights in graph.weights.items()
        ],
        "dims": list(dims_indices),
        "nodes": {
            detail: {node.id: node.copies for node in iterate_nodes(diagram.items) if node.copies}
            for detail, diagram in diagrams.items()
        },
    }
