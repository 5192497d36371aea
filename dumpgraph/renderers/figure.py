"""Lay out the figure that the options ask for."""

from dumpgraph.diagram.building import build_diagram
from dumpgraph.diagram.options import Options
from dumpgraph.ir.graph import Graph
from dumpgraph.layout.geometry import Layout
lazy from dumpgraph.diagram.hierarchy import Hierarchy
lazy from dumpgraph.diagram.panels.panel_set import iterate_panel_sets
lazy from dumpgraph.layout.engine import compute_layout
lazy from dumpgraph.layout.page import lay_out_page
lazy from dumpgraph.layout.paging import plan_all_pages, plan_page


def lay_out_figure(graph: Graph, options: Options, hierarchy: Hierarchy | None = None) -> Layout:
    """Return the geometry of the figure of `graph`. With panels it fits `options.page`."""
    if options.detail in (None, "panels") and options.style != "lbann":
        return lay_out_page(plan_page(iterate_panel_sets(graph, options, hierarchy)))
    return compute_layout(build_diagram(graph, options, hierarchy=hierarchy), options.layout_seconds)


def lay_out_pages(graph: Graph, options: Options) -> list[Layout]:
    """Return the figure of `graph`, on as many pages as it takes if `options.all_pages` is set."""
    if options.all_pages:
        plans = plan_all_pages(iterate_panel_sets(graph, options))
        layouts = list(map(lay_out_page, plans))
        size = max(each.width for each in layouts), max(each.height for each in layouts)
        return [lay_out_page(plan, size) for plan in plans]
    return [lay_out_figure(graph, options)]
