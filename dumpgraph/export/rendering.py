"""Apply the selection options to a graph, and pass it to a format's renderer."""

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.options import Options
from dumpgraph.gc_control import pause_gc
from dumpgraph.ir.graph import Graph
from dumpgraph.renderers.registry import DEFAULT_FORMAT, DIFF_FORMATS, FORMATS, get_format
from dumpgraph.text import escape_log_commands
lazy from dumpgraph.analysis.diff.changes import Diff
lazy from dumpgraph.diagram.editing import collapse_to_depth, edit_graph
lazy from dumpgraph.diagram.matching import find_matches
lazy from dumpgraph.passes.selection import match_layers, remove_losses, select_neighborhood
lazy from dumpgraph.renderers.summary import format_summary


@pause_gc()
def render(graph: Graph, format: str = DEFAULT_FORMAT, options: Options = Options()) -> bytes:  # noqa: A002
    """Return the contents of the output of `graph` in `format`."""
    output_format = get_format(format, FORMATS)
    if options.style == "lbann" and not output_format.supports_lbann_style:
        supported = ", ".join(name for name, each in FORMATS.items() if each.supports_lbann_style)
        raise create_error(f"--style lbann has no {format} form", SourceLocation(), f"it goes with {supported}")
    graph = _select_layers(graph, options)
    if output_format.is_figure and (options.hide or options.group or options.collapse):
        graph = edit_graph(graph, options)
    return output_format.render(graph, options)


@pause_gc()
def summary(graph: Graph, options: Options = Options(), width: int | None = None) -> str:
    """Return what `--print` prints. With a `width`, long names are truncated to fit it."""
    return escape_log_commands(format_summary(_select_layers(graph, options), options, width))


@pause_gc()
def render_diff(diff: Diff, format: str = "text", options: Options = Options()) -> bytes:  # noqa: A002
    """Return the report or the figure of `diff` in `format`."""
    return get_format(format, DIFF_FORMATS).render(diff, options)


def _select_layers(graph: Graph, options: Options) -> Graph:
    if not options.losses:
        graph = remove_losses(graph)
    if options.focus:
        matches = (
            match_layers(graph, each) or find_matches(graph, each, "focus").collect_layers() for each in options.focus
        )
        graph = select_neighborhood(graph, set[int]().union(*matches), options.radius)
    if options.depth is not None:
        graph = collapse_to_depth(graph, options.depth)
    return graph
