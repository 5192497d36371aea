"""The panels of a model as diagram elements, for any choice of open block types."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from dumpgraph.diagram.captions import Fonts, create_heading
from dumpgraph.diagram.coloring import LayerGroups, color_nodes
from dumpgraph.diagram.customization import Customizer
from dumpgraph.diagram.elements import Appearance, Cluster, Diagram, DiagramNode, Edge, EdgeStyle, Font, Heading, Shape
from dumpgraph.diagram.folded import build_marked_hierarchy
from dumpgraph.diagram.hierarchy import Hierarchy
from dumpgraph.diagram.matching import select_blocks
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.page_size import MIN_FONT_SIZE
from dumpgraph.diagram.panels.biases import absorb_attention_biases
from dumpgraph.diagram.panels.contents import ContentTable, list_layer_indices
from dumpgraph.diagram.panels.density import DENSITIES
from dumpgraph.diagram.panels.nodes import Letters, NodeFactory, limit_items, truncate_text
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part
from dumpgraph.diagram.panels.plans import Planner, iterate_blocks
from dumpgraph.diagram.panels.titles import choose_title
from dumpgraph.diagram.panels.tree import build_part_tree
from dumpgraph.diagram.theme import THEMES, NodeStyle, Theme
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind

_TITLE_FONT_SIZE = 7.5
_NESTED_SHARE_WEIGHT = 0.1
"""How much a panel is worth for showing how its blocks connect, relative to showing their layers."""


class Panel(NamedTuple):
    """One panel without coordinates. Nodes are sorted so that every edge leads to a greater index."""

    cluster: Cluster
    """Its items are the nodes. The overview's has no lines."""
    nodes: list[DiagramNode]
    edges: list[tuple[int, int]]
    labels: Mapping[int, str]
    """The dims beside the edges that leave a node."""


def iterate_panel_sets(graph: Graph, options: Options, hierarchy: Hierarchy | None = None) -> Iterator[PanelSet]:
    """Yield ways to divide `graph`, which may already have a `hierarchy`, into panels: the most spacious first."""
    absorbed = absorb_attention_biases(graph)
    if hierarchy is None or absorbed is not graph:
        hierarchy = build_marked_hierarchy(absorbed, options)
    index = NodeIndex(hierarchy.fused)
    selection = select_blocks(graph, options)
    customizer = Customizer(graph, options)
    for density in DENSITIES:
        planner = Planner(build_part_tree(hierarchy, index, density, selection), index, density)
        panel_set = PanelSet(planner, options, customizer)
        if options.rename:
            panel_set.create_panels(panel_set.all_types)
            customizer.renamer.check_usage()
        yield panel_set


class PanelSet:
    """A block type is known by its number. The overview is always open."""

    def __init__(self, planner: Planner, options: Options, customizer: Customizer) -> None:
        index = planner.index
        self.is_dense = is_dense = planner.density.is_dense
        self.options = options
        self.theme = theme = THEMES[options.theme]
        self.fonts = _create_fonts(theme, MIN_FONT_SIZE if is_dense else _TITLE_FONT_SIZE)
        self.edge_style = EdgeStyle(theme.plain.border, width=0.6)
        self._planner = planner
        self._graph = index.graph
        self._customizer = customizer
        self._root_type = planner.root.type_id
        self._contents = ContentTable(planner, index)
        self._get_title = cache(lambda type_id: choose_title(planner.instances[type_id], index))
        self._factory = NodeFactory(index, self._contents, self.fonts, self._get_title, is_dense=is_dense)
        self._get_rank = cache(self._compute_rank)
        self._panels: dict[Hashable, Panel] = {}
        self._types = planner.list_types()
        self.all_types = [each for each in self._types if not planner.instances[each][0].is_collapsed]
        """The types that may have a panel, the outer ones first."""
        plans = [planner.get_plan(type_id) for type_id in (self._root_type, *self.all_types)]
        slots = [slot for plan in plans for slot in plan.slots]
        groups: LayerGroups = [()] * len(slots)
        if options.color_by not in (None, "kind") or any(layer.faulty for layer in index.graph.layers):
            groups = [[each for copy in list_layer_indices(slot) for each in copy] for slot in slots]
        self._coloring = color_nodes(
            index.graph, options, [_choose_color_kind(slot[0], index) for slot in slots], groups
        )
        self._looks = {
            slot[0]: (theme.fault if any(index.graph.layers[each].faulty for each in group) else style, note)
            for slot, group, style, note in zip(slots, groups, self._coloring.styles, self._coloring.notes, strict=True)
        }

    def rank_closed_types(self, open_types: Collection[int]) -> list[int]:
        """Return the types that could still open: those with a fault or a user's choice first, then by their share."""
        planner = self._planner
        # A block may open inside a collapsed one, but attention says little without the block around it.
        referenced = self._collect_references(open_types)
        closed_types = (each for each in self.all_types if each not in open_types)
        candidates = (
            each
            for each in closed_types
            if each in referenced or (planner.instances[each][0].title and not planner.instances[each][0].kind)
        )
        return sorted(candidates, key=self._get_rank, reverse=True)

    def compute_open_share(self, open_types: Collection[int]) -> float:
        """Return the share of the used parameters whose layers are drawn."""
        parts = [part for each in (self._root_type, *open_types) for part in self._planner.list_own_parts(each)]
        total = self._planner.total.parameters
        return self._planner.get_cost(parts).parameters / total if total else 1

    @cached_property
    def heading(self) -> Heading:
        """The title, the totals and the legend."""
        return create_heading(self._graph, self._coloring, self.fonts, self._graph.macs(), self.options)

    def create_footnote(self, open_types: Collection[int]) -> str:
        """Return the sentence that names the collapsed blocks, if there are any."""
        planner = self._planner
        referenced = self._collect_references(open_types)
        collapsed = [each for each in self._types if each in referenced and each not in open_types]
        collapsed.sort(key=lambda type_id: -planner.get_share(planner.instances[type_id]))
        titles = list(
            dict.fromkeys(
                self._factory.shorten_title(self._customizer.renamer.rename_text(self._get_title(each)))
                for each in collapsed
            )
        )
        if not titles:
            return ""
        share = 1 - self.compute_open_share(open_types)
        amount = "none" if not share else "under 1 %" if share < 0.01 else f"{min(100 * share, 99):.0f} %"
        return (
            f"Collapsed (dashed): {', '.join(limit_items(titles))}. Layers not drawn hold {amount} of the parameters."
        )

    def create_panels(self, open_types: Sequence[int]) -> list[Panel]:
        """Return the overview, and then a panel for each of `open_types`, lettered in that order."""
        letters = {type_id: _format_letter(number) for number, type_id in enumerate(open_types)}
        panels = []
        for type_id in (self._root_type, *letters):
            key = type_id, *map(letters.get, (type_id, *self._planner.list_types(type_id)))
            if key not in self._panels:
                self._panels[key] = self._create_panel(type_id, letters)
            panels.append(self._panels[key])
        return panels

    def create_diagram(self, panels: Sequence[Panel]) -> Diagram:
        """Return `panels` as one diagram, with a cluster for each but the overview."""
        items: list[DiagramNode | Cluster] = []
        diagram_edges = []
        for cluster, nodes, edges, labels in panels:
            items += [cluster] if cluster.lines else nodes
            unplaced_labels = dict(labels)
            diagram_edges += [
                Edge(nodes[a].id, nodes[b].id, unplaced_labels.pop(a, ""), self.edge_style) for a, b in edges
            ]
        direction = self.options.direction
        return Diagram(items, diagram_edges, self.heading, self.theme, direction, self.fonts.note, is_folded=False)

    def _collect_references(self, open_types: Collection[int]) -> set[int]:
        return {each for type_id in (self._root_type, *open_types) for each in self._planner.list_references(type_id)}

    def _compute_rank(self, type_id: int) -> tuple[bool, float]:
        planner = self._planner
        instances = planner.instances[type_id]
        slots = planner.get_plan(type_id).slots
        is_required = any(part.is_expanded for part in instances)
        is_required |= bool(self.options.highlight) and self._customizer.highlights_part(list_layer_indices(instances))
        is_required |= any(self._looks[slot[0]][0] is self.theme.fault for slot in slots)
        own_parts = [part for slot in slots if not slot[0].is_block or slot[0].kind for part in slot]
        return is_required, planner.get_share(own_parts) + _NESTED_SHARE_WEIGHT * planner.get_share(instances)

    def _create_panel(self, type_id: int, letters: Letters) -> Panel:
        content = self._contents.get_content(type_id)
        plan, wiring = content.plan, content.wiring
        copies = list_layer_indices(plan.instances) if self.options.customizes_nodes else ()
        nodes = []
        for position, source in enumerate(wiring.nodes):
            node_id = f"p{type_id}n{position}"
            if isinstance(source, str):
                appearance = Appearance(
                    Shape.TEXT, self.theme.plain, self.fonts.note, importance=0.1 if source else 0.2
                )
                node = DiagramNode(node_id, truncate_text(source), appearance)
                self._customizer.customize_node(node, ())
            else:
                slot = plan.slots[source]
                node = self._factory.create_node(node_id, content, source, letters, self._looks[slot[0]])
                if self.options.customizes_nodes:
                    has_panel = bool(plan.block_types[source]) and not node.copies
                    blocks = [block for part in slot for block in iterate_blocks(part)] if has_panel else slot
                    self._customizer.customize_node(
                        node, list_layer_indices(blocks), has_panel=has_panel, enclosing=copies
                    )
            nodes.append(node)
        lines = self._factory.create_header(content, letters[type_id]) if type_id in letters else []
        style = NodeStyle(self.theme.cluster_fills[0], self.theme.kinds[Kind.INPUT].border)
        cluster = Cluster(f"cluster{type_id}", list(nodes), lines, style)
        if self.options.rename:
            self._customizer.renamer.rename_cluster(cluster, copies)
        labels = {
            position: text
            for position, dims in wiring.labels.items()
            if (text := self._customizer.customize_dims(dims))
        }
        return Panel(cluster, nodes, wiring.edges, {} if lines and self.is_dense else labels)


def _choose_color_kind(part: Part, index: NodeIndex) -> Kind:
    node = part.copies[0][0]
    is_learned_table = (
        part.form is Form.LEAF and not node.inputs and index.graph.parameters(index.get_leader(node).weights).value
    )
    return Kind.LEARNING if is_learned_table else index.get_kind(part) or Kind.MATH


def _create_fonts(theme: Theme, title_size: float) -> Fonts:
    return Fonts(
        heading=Font(11, theme.text, is_bold=True),
        subtitle=Font(8, theme.muted),
        legend=Font(MIN_FONT_SIZE, theme.text),
        title=Font(title_size, theme.text, is_bold=True),
        symbol=Font(9, theme.text, is_bold=True),
        repeat_count=Font(8, theme.text, is_bold=True),
        note=Font(MIN_FONT_SIZE, theme.muted),
        name=Font(MIN_FONT_SIZE, theme.muted, is_italic=True),
    )


def _format_letter(number: int) -> str:
    return f"({chr(ord('a') + number % 26)}{number // 26 or ''})"
