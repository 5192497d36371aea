"""Export a graph: render each format and the summary, then write them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.export.files import print_text, write_outputs
from dumpgraph.export.paths import OutputPath
from dumpgraph.export.rendering import render, summary
from dumpgraph.ir.graph import Graph
lazy from dumpgraph.renderers.columns import get_terminal_width


class Export(NamedTuple):
    """The rendered outputs of a graph."""

    files: Mapping[OutputPath, bytes]
    summary: str


def render_export(graph: Graph, paths: Mapping[str, OutputPath], options: Options, *, with_summary: bool) -> Export:
    """Render `graph` in each format of `paths`."""
    if options.all_pages and "pdf" not in paths:
        raise create_error("--all-pages applies only to PDF", SourceLocation(), "add -f pdf")
    files = {path: render(graph, format_name, options) for format_name, path in paths.items()}
    return Export(files, summary(graph, options, get_terminal_width()) if with_summary else "")


def write_export(export: Export, protected: Iterable[Path] = ()) -> None:
    """Write the files of `export` atomically, but over none of `protected`, and then print its summary."""
    write_outputs(export.files, protected)
    print_text(export.summary)


def export_graph(
    graph: Graph,
    paths: Mapping[str, OutputPath],
    options: Options,
    *,
    with_summary: bool,
    protected: Iterable[Path] = (),
) -> None:
    """Render and write `graph`. If any format fails, nothing is written."""
    write_export(render_export(graph, paths, options, with_summary=with_summary), protected)
