"""The diagrams with a node for every layer and an edge for every tensor. A node's id is its layer's index."""

from collections.abc import Iterable
from functools import cache

from dumpgraph.diagram.captions import Fonts, create_fonts, create_heading
from dumpgraph.diagram.coloring import Coloring, color_nodes
from dumpgraph.diagram.elements import Appearance, Cluster, Diagram, DiagramNode, Edge, EdgeStyle, Font, Heading, Shape
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.parameters import ParameterCounter
from dumpgraph.diagram.theme import THEMES, NodeStyle, Theme
from dumpgraph.ir.consumers import index_uses
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Op
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import Tensor


def build_full_diagram(graph: Graph, options: Options) -> Diagram:
    """Return the diagram of `--detail full`, with a cluster for every module."""
    theme = THEMES[options.theme]
    fonts = create_fonts(theme)
    layers = graph.layers
    groups = list(zip(range(len(layers))))
    coloring = color_nodes(graph, options, [layer.op.kind for layer in layers], groups)
    appearances = _list_appearances(graph, coloring, theme, shows_counts=options.counts)
    ids = list(map(str, range(len(layers))))
    titles = [layer.name for layer in layers] if options.names else [layer.op.label for layer in layers]
    nodes = list(map(DiagramNode, ids, titles, appearances, zip(groups), strict=True))
    format_tensor = cache(Tensor.format_dims)
    edge_style = EdgeStyle(theme.line)
    edges = [
        Edge(ids[producer], node_id, format_tensor(layers[producer].outputs[output_index]), edge_style)
        for node_id, layer in zip(ids, layers, strict=True)
        for producer, output_index in layer.inputs
    ]
    if coloring.get_edge_style is not None:
        for edge in edges:
            edge.style = coloring.get_edge_style(int(edge.source), int(edge.target)) or edge_style
    items: list[DiagramNode | Cluster] = _group_by_scope(graph, nodes, theme, fonts) if graph.scope_types else [*nodes]
    point = Appearance(Shape.POINT, NodeStyle(theme.line, theme.line), fonts.note)
    for result_index, port in enumerate(graph.results):
        items.append(DiagramNode(f"out{result_index}", "", point))
        edges.append(Edge(ids[port[0]], items[-1].id, format_tensor(graph.tensor(port)), edge_style))
    heading = create_heading(graph, coloring, fonts, graph.macs(), options)
    return Diagram(items, edges, heading, theme, options.direction, fonts.note, is_folded=False)


def _list_appearances(graph: Graph, coloring: Coloring, theme: Theme, *, shows_counts: bool) -> list[Appearance]:
    fonts = create_fonts(theme)

    @cache
    def create_appearance(op: Op, style: NodeStyle, facts: str) -> Appearance:
        label = op.label
        restates_type = label.lower().replace(" ", "") == op.type.lower().replace("_", "")
        texts = filter(None, [op.type, "" if restates_type else label, facts])
        return Appearance(Shape.BOX, style, fonts.title, ((), *[((text, fonts.note),) for text in texts]))

    facts = list(coloring.notes)
    for layer_index, (count, marks) in ParameterCounter(graph).describe_layers():
        facts[layer_index] = " · ".join(filter(None, [facts[layer_index] or (count if shows_counts else ""), *marks]))
    return [
        create_appearance(layer.op, theme.fault if layer.faulty else style, text)
        for layer, style, text in zip(graph.layers, coloring.styles, facts, strict=True)
    ]


def create_module_style(theme: Theme) -> NodeStyle:
    """Return the style of a module's cluster, which has no fill."""
    return NodeStyle("none", theme.kinds[Kind.INPUT].border)


def _group_by_scope(
    graph: Graph, nodes: Iterable[DiagramNode], theme: Theme, fonts: Fonts
) -> list[DiagramNode | Cluster]:
    items_by_scope: dict[tuple[str, ...], list[DiagramNode | Cluster]] = {(): []}
    style = create_module_style(theme)
    for layer, node in zip(graph.layers, nodes, strict=True):
        if layer.scope not in items_by_scope:
            for depth in range(1, len(layer.scope) + 1):
                if (scope := layer.scope[:depth]) not in items_by_scope:
                    texts = scope[-1], f" {graph.scope_types.get(scope, '')}".rstrip()
                    line = tuple((text, fonts.note) for text in texts if text)
                    cluster = Cluster(f"cluster{len(items_by_scope)}", [], [line], style)
                    items_by_scope[scope[:-1]].append(cluster)
                    items_by_scope[scope] = cluster.items
        items_by_scope[layer.scope].append(node)
    return items_by_scope[()]


def build_lbann_diagram(graph: Graph, options: Options) -> Diagram:
    """Return the diagram that LBANN's own callback draws, with each layer's edges in the order of its outputs."""
    theme = THEMES[options.theme]
    font = Font(11, theme.text)
    edge_style = EdgeStyle(theme.line)
    format_tensor = cache(Tensor.format_dims)

    @cache
    def create_appearance(type_name: str, style: NodeStyle, shape: Shape) -> Appearance:
        fill = theme.cluster_fills[1] if style is theme.plain else style.fill  # it is the outline's colour too
        return Appearance(shape, NodeStyle(fill, fill), font, ((), ((f"({type_name})", font),)))

    items: list[DiagramNode | Cluster] = []
    edges = []
    uses_by_layer = index_uses([layer.inputs for layer in graph.layers])
    for layer_index, (layer, uses) in enumerate(zip(graph.layers, uses_by_layer, strict=True)):
        style = theme.fault if layer.faulty else theme.kinds[layer.op.kind]
        shape = Shape.BOX if layer.inputs and uses else Shape.ELLIPSE
        appearance = create_appearance(layer.op.display_type or layer.op.type, style, shape)
        items.append(DiagramNode(str(layer_index), layer.name, appearance, ((layer_index,),)))
        for consumer, output_index, _ in sorted(uses, key=lambda use: use[1]):
            edges.append(Edge(items[-1].id, str(consumer), format_tensor(layer.outputs[output_index]), edge_style))
    return Diagram(
        items,
        edges,
        Heading([((options.title, font),)] if options.title else []),
        theme,
        options.direction,
        Font(9, theme.muted),
        is_folded=False,
    )
