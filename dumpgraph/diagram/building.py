"""Choose the diagram that the options ask for."""

from dumpgraph.diagram.elements import Diagram
from dumpgraph.diagram.options import Detail, Options
from dumpgraph.ir.graph import Graph
lazy from dumpgraph.diagram.customization import Customizer
lazy from dumpgraph.diagram.folded import build_folded_diagram, build_marked_hierarchy, choose_detail_states
lazy from dumpgraph.diagram.full import build_full_diagram, build_lbann_diagram
lazy from dumpgraph.diagram.hierarchy import Hierarchy
lazy from dumpgraph.diagram.matching import select_blocks
lazy from dumpgraph.diagram.panels.panel_set import iterate_panel_sets


def build_diagram(
    graph: Graph,
    options: Options,
    default_detail: Detail = "compact",
    hierarchy: Hierarchy | None = None,
    *,
    is_main_view: bool = True,
) -> Diagram:
    """Return the diagram of `graph`, which may already have a `hierarchy`. `options.detail` overrides the default."""
    detail = options.detail or ("compact" if options.expand or options.collapse else default_detail)
    if options.style == "lbann":
        diagram = build_lbann_diagram(graph, options)
    elif detail == "full":
        diagram = build_full_diagram(graph, options)
    elif detail == "panels":
        panel_set = next(iterate_panel_sets(graph, options))
        return panel_set.create_diagram(panel_set.create_panels(panel_set.all_types))
    else:
        hierarchy = hierarchy or build_marked_hierarchy(graph, options)
        states = choose_detail_states(hierarchy, detail, select_blocks(graph, options))
        diagram = build_folded_diagram(hierarchy, states, options)
    if options.customizes_nodes:
        Customizer(graph, options).customize_diagram(diagram, checks_renames=is_main_view)
    return diagram


def build_block_tree(graph: Graph, options: Options) -> Diagram:
    """Return the diagram whose items summarize the blocks of `graph`, for a table or a program."""
    hierarchy = build_marked_hierarchy(graph, options)
    return build_folded_diagram(hierarchy, choose_detail_states(hierarchy, options.detail or "compact"), options)
