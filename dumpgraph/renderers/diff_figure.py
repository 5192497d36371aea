"""Write a diff as a figure."""

from dumpgraph.analysis.diff.changes import Diff
from dumpgraph.diagram.diff import build_diff_diagram
from dumpgraph.diagram.elements import Diagram
from dumpgraph.diagram.options import Options
from dumpgraph.layout.engine import compute_layout
from dumpgraph.layout.geometry import Layout
from dumpgraph.renderers.diff_report import compare_totals, format_delta


def create_diff_diagram(diff: Diff, options: Options) -> Diagram:
    """Return the diagram of `diff`, with the report's changes of the totals as its subtitle."""
    changes = [
        f"{name if name == 'MACs' else name.lower()} {change}"
        for name, _, _, change in compare_totals(diff)
        if "memory" not in name
    ]
    subtitle = "no difference" if diff.same else " · ".join(changes) or "the totals stay the same"
    return build_diff_diagram(diff, options, subtitle, format_delta)


def lay_out_diff(diff: Diff, options: Options) -> Layout:
    """Return the geometry of the figure of `diff`."""
    return compute_layout(create_diff_diagram(diff, options), options.layout_seconds)
