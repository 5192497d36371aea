"""The output formats. A row calls its renderer in a lambda, so that only a requested format is imported."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.ir.graph import Graph
from dumpgraph.text import format_suggestion, quote_text
lazy from dumpgraph.analysis.diff.changes import Diff
lazy from dumpgraph.renderers.diff_figure import create_diff_diagram, lay_out_diff
lazy from dumpgraph.renderers.diff_report import render_diff_json, render_diff_markdown, render_diff_text
lazy from dumpgraph.renderers.dot import render_dot, write_dot
lazy from dumpgraph.renderers.html import render_html
lazy from dumpgraph.renderers.images import render_pdf, render_png, write_pdf, write_png
lazy from dumpgraph.renderers.json_dump import render_json
lazy from dumpgraph.renderers.mermaid import render_mermaid
lazy from dumpgraph.renderers.svg import render_svg, write_svg
lazy from dumpgraph.renderers.tikz import render_tikz


class OutputFormat[Subject](NamedTuple):
    """A row of a registry. The first of `extensions` is the one that is appended to a basename."""

    extensions: tuple[str, ...]
    render: Callable[[Subject, Options], bytes]
    supports_lbann_style: bool = True
    is_figure: bool = True
    """If not, `--hide` and `--group` leave it whole, so that it can serve as a baseline."""
    is_report: bool = False
    """It goes to stdout by default."""


FORMATS: Mapping[str, OutputFormat[Graph]] = {
    "dot": OutputFormat((".dot", ".gv"), lambda graph, options: render_dot(graph, options)),
    "json": OutputFormat((".json",), lambda graph, options: render_json(graph, options), is_figure=False),
    "svg": OutputFormat((".svg",), lambda graph, options: render_svg(graph, options)),
    "png": OutputFormat((".png",), lambda graph, options: render_png(graph, options)),
    "pdf": OutputFormat((".pdf",), lambda graph, options: render_pdf(graph, options)),
    "tikz": OutputFormat((".tex", ".tikz"), lambda graph, options: render_tikz(graph, options)),
    "mermaid": OutputFormat(
        (".mmd", ".mermaid"), lambda graph, options: render_mermaid(graph, options), supports_lbann_style=False
    ),
    "html": OutputFormat((".html",), lambda graph, options: render_html(graph, options), supports_lbann_style=False),
}
"""The first is the default."""
DEFAULT_FORMAT = next(iter(FORMATS))

DIFF_FORMATS: Mapping[str, OutputFormat[Diff]] = {
    "text": OutputFormat((".txt",), lambda diff, _: render_diff_text(diff), is_report=True),
    "markdown": OutputFormat((".md",), lambda diff, _: render_diff_markdown(diff), is_report=True),
    "json": OutputFormat((".json",), lambda diff, _: render_diff_json(diff), is_report=True),
    "dot": OutputFormat((".dot", ".gv"), lambda diff, options: write_dot(create_diff_diagram(diff, options))),
    "svg": OutputFormat((".svg",), lambda diff, options: write_svg(lay_out_diff(diff, options))),
    "png": OutputFormat((".png",), lambda diff, options: write_png(lay_out_diff(diff, options), options)),
    "pdf": OutputFormat((".pdf",), lambda diff, options: write_pdf(lay_out_diff(diff, options), options)),
}


def get_format[Subject](name: str, registry: Mapping[str, OutputFormat[Subject]]) -> OutputFormat[Subject]:
    """Return the row `name` of `registry`, or raise an error that lists the formats."""
    if name not in registry:
        message = f"there is no format {quote_text(name)}{format_suggestion(name, registry)}"
        raise create_error(message, SourceLocation(), f"the formats are {', '.join(registry)}")
    return registry[name]
