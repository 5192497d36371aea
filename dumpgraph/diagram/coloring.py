"""What the colours of a diagram mean: `--color-by`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from dumpgraph.diagnostics import SourceLocation, create_error
from dumpgraph.diagram.elements import EdgeStyle
from dumpgraph.diagram.numbers import format_bytes, format_macs, format_number, format_seconds, mark_total
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.theme import THEMES, NodeStyle, Theme
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import Total

_STEP_RATIO = 3
"""Between the steps of the sequential palette: costs are spread too widely for linear steps."""
_LEGEND_KINDS = (Kind.INPUT, Kind.LEARNING, Kind.PRODUCT, Kind.NORMALIZATION, Kind.ACTIVATION, Kind.POOLING, Kind.LOSS)

type LayerGroups = Sequence[Sequence[int]]
"""For each node, the indices of the layers of all its copies, the leading one first."""


class Coloring(NamedTuple):
    """A style and a note for each node. A note replaces the node's count of parameters."""

    styles: Sequence[NodeStyle]
    notes: Sequence[str]
    legend: Sequence[tuple[NodeStyle, str]] = ()
    legend_title: str = ""
    subtitle: str = ""
    """Replaces the totals under the title."""
    get_edge_style: Callable[[int, int], EdgeStyle | None] | None = None
    """Takes the indices of the source and the target among the nodes."""


def color_nodes(graph: Graph, options: Options, kinds: Sequence[Kind], groups: LayerGroups) -> Coloring:
    """Return the coloring that `options` ask for. A folded node is coloured by the sum over its copies."""
    theme = THEMES[options.theme]
    layers = graph.layers
    match options.color_by:
        case None | "kind":
            present = set(kinds) if options.color_by else set()
            legend = [(theme.kinds[kind], kind.value) for kind in _LEGEND_KINDS if kind in present]
            return Coloring([theme.kinds[kind] for kind in kinds], [""] * len(kinds), legend)
        case "grid":
            return _color_by_grid([layers[group[0]].grid or 0 for group in groups], theme)
        case "parameters":
            totals = [graph.parameters(name for index in group for name in layers[index].weights) for group in groups]
            return _color_by_total(totals, theme, format_number, unit="parameters", title="parameters")
        case "macs":
            totals = [graph.macs([layers[index] for index in group]) for group in groups]
            return _color_by_total(totals, theme, format_macs, unit="MACs", title="MACs")
        case "memory":
            totals = [graph.activation_bytes([layers[index] for index in group]) for group in groups]
            return _color_by_total(totals, theme, format_bytes, unit="of activations", title="activations")
        case "time":
            if graph.run is None or not (seconds := graph.run.seconds):
                raise create_error(
                    "--color-by time needs measured times", SourceLocation(), "use it with dumpgraph run"
                )
            totals = [Total(round(1e9 * sum(seconds.get(layers[i].name, 0) for i in group))) for group in groups]
            return _color_by_total(totals, theme, _format_nanoseconds, unit="per step", title="time per step")


def _format_nanoseconds(nanoseconds: float) -> str:
    return format_seconds(nanoseconds / 1e9)


def _color_by_total(
    totals: list[Total], theme: Theme, format_value: Callable[[float], str], *, unit: str, title: str
) -> Coloring:
    maximum = max((total.value for total in totals), default=0)
    bounds = [maximum / _STEP_RATIO**exponent for exponent in reversed(range(len(theme.sequential)))]
    styles = [
        theme.sequential[sum(total.value > bound for bound in bounds[:-1])] if total.value else theme.plain
        for total in totals
    ]
    notes = [
        f"{mark_total(total, format_value(total.value), '≥ ')} {unit}" if total.value or not total.complete else ""
        for total in totals
    ]
    steps = zip(theme.sequential, bounds, strict=True)
    legend = [(style, f"≤ {format_value(bound)}") for style, bound in steps if bound >= 1]
    return Coloring(styles, notes, legend, f"{title}, over all repeats")


def _color_by_grid(grids: list[int], theme: Theme) -> Coloring:
    distinct = sorted(set(grids))
    styles = {grid: theme.categorical[index % len(theme.categorical)] for index, grid in enumerate(distinct)}
    crossing_style = EdgeStyle(theme.text, width=2.4)
    return Coloring(
        styles=[styles[grid] for grid in grids],
        notes=[f"grid {grid}" if len(distinct) > 1 else "" for grid in grids],
        legend=[(styles[grid], f"grid {grid}") for grid in distinct[: len(theme.categorical)]],
        legend_title="thick edges cross grids",
        get_edge_style=lambda source, target: crossing_style if grids[source] != grids[target] else None,
    )
