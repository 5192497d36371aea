"""Build the diagram of a hierarchy: a node for each leaf and collapsed block, and a cluster for each expanded one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from dumpgraph.diagram.captions import create_fonts, create_heading, format_dims_range, merge_labels, wrap_spans
from dumpgraph.diagram.collapsing import BlockState, BlockStates, choose_states, find_outline_blocks
from dumpgraph.diagram.coloring import Coloring, LayerGroups, color_nodes
from dumpgraph.diagram.edges import DrawnBlock, build_edges
from dumpgraph.diagram.elements import (
    KIND_IMPORTANCE,
    Appearance,
    BlockSummary,
    Cluster,
    Diagram,
    DiagramNode,
    Line,
    Shape,
)
from dumpgraph.diagram.full import create_module_style
from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy, build_hierarchy
from dumpgraph.diagram.numbers import add_totals, format_exact_total
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.panels.selection import BlockSelection
from dumpgraph.diagram.parameters import ParameterCounter
from dumpgraph.diagram.theme import THEMES, NodeStyle
from dumpgraph.diagram.variants import find_variant_notes
from dumpgraph.diagram.variations import convert_to_sentence_case, describe_operation, find_variations
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import Total

_MAX_LINE_LENGTHS = {"TB": 40, "BT": 40, "LR": 20}
_MAX_LISTED_OPERATIONS = 3
_MAX_LISTED_VARIATIONS = 3

type ColorFunction = Callable[[Sequence[Kind], LayerGroups], Coloring]


def build_marked_hierarchy(graph: Graph, options: Options) -> Hierarchy:
    """Return the hierarchy of `graph` in which no leaf mixes the grids that `options` colour by."""
    marks = dict(enumerate(layer.grid for layer in graph.layers)) if options.color_by == "grid" else {}
    return build_hierarchy(graph, marks)


def choose_detail_states(
    hierarchy: Hierarchy, detail: str, selection: BlockSelection = BlockSelection()
) -> BlockStates:
    """Return the states of the policy `compact` or `outline`, with the exceptions of `selection`."""
    collapsed_ids = set(find_outline_blocks(hierarchy) if detail == "outline" else ())
    expanded_ids = []
    for block in hierarchy.iterate_blocks() if any(selection) else ():
        if block.kind is BlockKind.LEAF:
            continue
        if selection.is_collapsed(block.copies):
            collapsed_ids.add(block.id)
        elif any(selection.is_expanded(leaf.copies) for leaf in block.iterate_leaves()):
            collapsed_ids.discard(block.id)
        elif block.name in selection.group_titles and block.id not in collapsed_ids:
            expanded_ids.append(block.id)
    return {**choose_states(hierarchy, collapsed_ids), **dict.fromkeys(expanded_ids, BlockState.EXPANDED)}


def build_folded_diagram(
    hierarchy: Hierarchy, states: BlockStates, options: Options, color: ColorFunction | None = None
) -> Diagram:
    """Return the diagram of `hierarchy` with its blocks in `states`. `color` replaces `options.color_by`."""
    return _DiagramBuilder(hierarchy, states, options).build(
        color or partial(color_nodes, hierarchy.fused.graph, options)
    )


def _list_layer_indices(nodes: Sequence[FusedNode]) -> list[int]:
    return nodes[0].layer_indices if len(nodes) == 1 else [index for node in nodes for index in node.layer_indices]


class _DiagramBuilder:
    def __init__(self, hierarchy: Hierarchy, states: BlockStates, options: Options) -> None:
        self._hierarchy = hierarchy
        self._graph = hierarchy.fused.graph
        self._states = states
        self._options = options
        self._theme = THEMES[options.theme]
        self._fonts = create_fonts(self._theme)
        self._counter = ParameterCounter(self._graph)
        self._variations = find_variations(hierarchy)
        self._variant_notes = find_variant_notes(hierarchy)
        self._nodes: dict[Block, DiagramNode] = {}
        self._totals: dict[Block, tuple[Total, Total]] = {}
        self._cluster_ids: dict[Block, str] = {}

    def build(self, color: ColorFunction) -> Diagram:
        drawn = [self._describe_block(*entry) for entry in enumerate(self._select_node_blocks(self._hierarchy.blocks))]
        coloring = color([each.kind for each in drawn], [list(chain.from_iterable(each.copies)) for each in drawn])
        for each, style, note in zip(drawn, coloring.styles, coloring.notes, strict=True):
            self._nodes[each.block] = self._create_node(each, style, note, requires_note=bool(coloring.subtitle))
        items = self._create_items(self._hierarchy.blocks, repeat_depth=0)
        edges, results = build_edges(self._hierarchy, drawn, self._cluster_ids, coloring, self._theme)
        text = Appearance(Shape.TEXT, self._theme.plain, self._fonts.subtitle, importance=0.1)
        items += [DiagramNode(node_id, label, text) for node_id, label in results.items()]
        macs = add_totals([self._totals[each.block][1] for each in drawn])
        heading = create_heading(self._graph, coloring, self._fonts, macs, self._options)
        return Diagram(items, edges, heading, self._theme, self._options.direction, self._fonts.note, is_folded=True)

    def _select_node_blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if block.kind is BlockKind.LEAF or self._states.get(block.id) is BlockState.COLLAPSED:
                yield block
            else:
                yield from self._select_node_blocks(block.children)

    def _describe_block(self, node_index: int, block: Block) -> DrawnBlock:
        leaders = list(map(self._hierarchy.get_leader, block.copies[0]))
        main = [each for each in leaders if each.op.kind in (Kind.LEARNING, Kind.PRODUCT, Kind.POOLING)] or leaders
        last_signatures = dict.fromkeys([copy[-1].signatures[-1] for copy in block.copies])
        outputs = tuple(dict.fromkeys(tensor for each in last_signatures for tensor in each.layer.outputs))
        kind = Kind.LEARNING if any(each.op.kind is Kind.LEARNING for each in main) else main[0].op.kind
        if len(leaders) == 1:
            signature_lists = dict.fromkeys([node.signatures for (node,) in block.copies])
            columns = zip(*signature_lists, strict=True)
            title, *notes = (merge_labels(each.layer.op.label for each in column) for column in columns)
            notes = list(map(convert_to_sentence_case, notes))
        else:
            joins = [each.op.opcode for each in leaders if each.op.kind is Kind.JOIN]
            title = block.name or ("Residual block" if joins[-1:] == [OpCode.ADD] else "Block")
            counts = Counter(describe_operation(each.op) for each in main).most_common(_MAX_LISTED_OPERATIONS)
            notes = [f"{count} {name}" for name, count in counts]
        return DrawnBlock(
            node_id=f"b{node_index}",
            block=block,
            kind=kind,
            title=title,
            notes=notes,
            outputs=outputs,
            copies=[_list_layer_indices(copy) for copy in block.copies],
        )

    def _create_node(self, drawn: DrawnBlock, style: NodeStyle, note: str, *, requires_note: bool) -> DiagramNode:
        block = drawn.block
        fonts = self._fonts
        first = block.copies[0][0]
        leader = self._hierarchy.get_leader(first)
        count, marks = self._counter.describe_parameters(drawn.copies, is_repeat=block.repeat_count > 1)
        marks += self._list_variations(block.iterate_blocks())
        if not drawn.is_collapsed:
            marks += self._variant_notes.get(next(block.iterate_leaves()), ())
        name = "" if drawn.is_collapsed else next(block.iterate_leaves()).name
        layers = map(self._graph.layers.__getitem__, chain.from_iterable(drawn.copies))
        self._totals[block] = self._counter.count_parameters(drawn.copies), self._graph.macs(layers)
        dims = format_dims_range(drawn.outputs, "x")
        summary = self._summarize_block(block, drawn.title, name, [*drawn.notes, *marks], dims)
        if leader.faulty:
            style = self._theme.fault
        has_text = leader.faulty or leader.weights or marks or drawn.notes or (note and requires_note)
        if block.kind is BlockKind.LEAF and leader.op.symbol and len(first.inputs) > 1 and not has_text:
            circle = Appearance(Shape.CIRCLE, style, fonts.symbol)
            return DiagramNode(drawn.node_id, leader.op.symbol, circle, drawn.copies, summary)

        title = f"{drawn.title}  × {block.repeat_count:,}" if block.repeat_count > 1 else drawn.title
        restates_title = name.lower().rstrip("0123456789_") in drawn.title.lower() and not leader.faulty
        facts = [
            drawn.own_dims,
            "in parallel" if block.is_parallel else "",
            note or (count if self._options.counts else ""),
            *marks,
        ]
        fact_spans = [] if restates_title else [(name, fonts.name)]
        fact_spans += [(text, fonts.note) for text in facts if text]
        title_spans = [(title, fonts.title)]
        note_spans = [(text, fonts.note) for text in drawn.notes]
        paragraphs = [title_spans, note_spans] if drawn.is_collapsed else [title_spans + note_spans]
        first_line, *lines = wrap_spans(
            [*paragraphs, fact_spans], _MAX_LINE_LENGTHS[self._options.direction], fonts.note
        )
        appearance = Appearance(
            Shape.BOX,
            style,
            fonts.title,
            (first_line[1:], *lines),
            border_width=2 if block.repeat_count > 1 else 1,
            importance=KIND_IMPORTANCE.get(drawn.kind, 1),
        )
        return DiagramNode(drawn.node_id, title, appearance, drawn.copies, summary)

    def _list_variations(self, blocks: Iterable[Block]) -> list[str]:
        notes = list(dict.fromkeys(note for block in blocks for note in self._variations.get(block, ())))
        if len(notes) <= _MAX_LISTED_VARIATIONS + 1:
            return notes
        return [*notes[:_MAX_LISTED_VARIATIONS], f"{len(notes) - _MAX_LISTED_VARIATIONS} more values vary"]

    def _create_items(self, blocks: Iterable[Block], repeat_depth: int) -> list[DiagramNode | Cluster]:
        items: list[DiagramNode | Cluster] = []
        for block in blocks:
            if block in self._nodes:
                items.append(self._nodes[block])
            elif block.kind is BlockKind.REPEAT or self._states.get(block.id) is BlockState.EXPANDED:
                items.append(self._create_cluster(block, repeat_depth))
            else:
                items += self._create_items(block.children, repeat_depth)
        return items

    def _create_cluster(self, block: Block, repeat_depth: int) -> Cluster:
        fonts = self._fonts
        cluster_id = self._cluster_ids[block] = f"cluster{len(self._cluster_ids)}"
        members = list(self._select_node_blocks(block.children))
        parameters, macs = map(add_totals, zip(*[self._totals[member] for member in members], strict=True))
        self._totals[block] = parameters, macs
        if block.kind is not BlockKind.REPEAT:
            items = self._create_items(block.children, repeat_depth)
            summary = self._summarize_block(block, "", block.name, (), "")
            style = create_module_style(self._theme)
            return Cluster(cluster_id, items, [((block.name, fonts.note),)], style, summary=summary)
        copies = [[index for node in copy for index in node.visible] for copy in block.copies]
        count, marks = self._counter.describe_parameters(copies, is_repeat=True)
        marks += self._list_variations([block])
        name = f"{block.name} in parallel".strip() if block.is_parallel else block.name
        lines: list[Line] = [
            ((f"× {block.repeat_count:,}", fonts.repeat_count), *([(f"  {name}", fonts.note)] if name else []))
        ]
        lines += [((text, fonts.note),) for text in (count if self._options.counts else "", *marks) if text]
        style = NodeStyle(self._theme.cluster_fills[repeat_depth % 2], self._theme.plain.border)
        items = self._create_items(block.children, repeat_depth + 1)
        summary = self._summarize_block(block, "", block.name, marks, "")
        return Cluster(cluster_id, items, lines, style, is_repeat=True, summary=summary)

    def _summarize_block(
        self, block: Block, title: str, name: str, notes: Sequence[str], output_dims: str
    ) -> BlockSummary:
        parameters, macs = map(format_exact_total, self._totals[block])
        return BlockSummary(
            block_id=block.id,
            title=title,
            name=name,
            notes=notes,
            repeat_count=block.repeat_count,
            is_parallel=block.is_parallel,
            output_dims=output_dims,
            parameters=parameters,
            macs=macs,
        )
