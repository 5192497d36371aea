"""Turn the hierarchy into parts: dissolve trivial modules, name structures, and keep every level small."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from dumpgraph.diagram.calls import find_common_call
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy, build_hierarchy
from dumpgraph.diagram.names import shorten_name
from dumpgraph.diagram.panels.block_types import TypeTable
from dumpgraph.diagram.panels.density import DENSITIES, Density
from dumpgraph.diagram.panels.experts import merge_experts
from dumpgraph.diagram.panels.grouping import contract_arithmetic, split_into_sections
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph, create_group, get_effective_opcode
from dumpgraph.diagram.panels.selection import BlockSelection
from dumpgraph.diagram.panels.structures import contract_structures
from dumpgraph.diagram.panels.titles import CONTAINER_CLASSES, choose_title, is_generic_name
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.names import find_common_prefix, find_common_words
from dumpgraph.ir.opcodes import Kind, OpCode

_BLOCK_OPCODES = frozenset({OpCode.ATTENTION, OpCode.RMS_NORM, OpCode.LAYER_NORM})
_MAX_DISSOLVED_SIZE = 4
_MAX_FLATTENED_SIZE = 40
_MAX_STAGE_SIZE = 3
_MAX_UNROLLED_SIZE = 9


class BlockOccurrence(NamedTuple):
    """One occurrence of a block or a structure of a figure."""

    title: str
    name: str
    depth: int
    indices: list[int]


def build_part_tree(
    hierarchy: Hierarchy, index: NodeIndex, density: Density, selection: BlockSelection = BlockSelection()
) -> Part:
    """Return the root part. No part's children exceed `density.max_complexity`."""
    return _TreeBuilder(index, density, selection).build_root(hierarchy.blocks)


def iterate_block_occurrences(graph: Graph) -> Iterator[BlockOccurrence]:
    """Yield what the figure of `graph` shows as blocks and structures."""
    hierarchy = build_hierarchy(graph)
    index = NodeIndex(hierarchy.fused)
    pending = [(child, 1) for child in build_part_tree(hierarchy, index, DENSITIES[0]).children]
    for part, depth in pending:  # the list grows
        pending += [(child, depth + 1) for child in part.children]
        title = choose_title([part], index) if part.form is Form.GROUP else part.title
        for copy in part.copies if part.children else ():
            name = shorten_name(find_common_words(index.get_leader(node).name for node in copy))
            yield BlockOccurrence(title, name, depth, sorted(each for node in copy for each in node.layer_indices))


class _TreeBuilder:
    def __init__(self, index: NodeIndex, density: Density, selection: BlockSelection) -> None:
        self._index = index
        self._density = density
        self._selection = selection
        self._types = TypeTable(index)
        scope_types = index.graph.scope_types
        self._class_counts = Counter(scope_types.values())
        self._sibling_counts = Counter((scope[:-1], class_name) for scope, class_name in scope_types.items())
        self._dissolved: dict[Part, Part] = {}
        """The small module that each part came out of."""

    def build_root(self, blocks: list[Block]) -> Part:
        root = create_group(Form.GROUP, self._convert_siblings(blocks, is_root=True))
        self._types.assign_type(root)
        return root

    def _convert_siblings(self, blocks: list[Block], *, is_root: bool = False) -> list[Part]:
        parts = [
            part for block in self._flatten_regions(blocks, is_root=is_root) for part in self._convert_block(block)
        ]
        parts = self._sort_parts(parts)
        if len(parts) > 1:
            parts = contract_structures(parts, self._index)
            parts = (
                self._sort_parts(merged)
                if (merged := merge_experts(parts, self._index, self._types)) is not parts
                else parts
            )
        parts = contract_arithmetic(parts, self._index)
        for part in parts:
            if part.type_id < 0 and part.kind is not None and not part.name:
                self._name_by_module(part)
        parts = [each for part in parts for each in self._apply_selection(part)]
        parts = self._restore_modules(self._types.stack_blocks(parts))
        return split_into_sections(parts, self._index, self._density.max_complexity)

    def _flatten_regions(self, blocks: list[Block], *, is_root: bool) -> list[Block]:
        """A region stands in for a missing module. Inside a small block, it might cut through attention or experts."""
        flattened = [
            each for block in blocks for each in (block.children if block.kind is BlockKind.REGION else [block])
        ]
        has_series = any(block.kind is BlockKind.REPEAT and not block.is_parallel for block in blocks)
        leaders = (self._index.get_leader(block.copies[0][0]) for block in blocks if block.kind is BlockKind.LEAF)
        has_router = any(layer.op.opcode is OpCode.TOP_K for layer in leaders)
        is_small_block = len(flattened) <= _MAX_FLATTENED_SIZE and not is_root and not has_series
        return flattened if is_small_block or (has_router and not has_series) else blocks

    def _convert_block(self, block: Block) -> list[Part]:
        """Return the part for `block`, or its children if it is too small to deserve a panel."""
        if block.kind is BlockKind.LEAF:
            return [Part(Form.LEAF, block.copies, name=block.name)]
        if _is_short_repeat(block):
            copies = (
                _select_copy(child, copy_index, block)
                for copy_index in range(block.repeat_count)
                for child in block.children
            )
            return [part for child in copies for part in self._convert_block(child)]
        children = self._convert_siblings(block.children)
        part = Part(Form.GROUP, block.copies, children, count=block.repeat_count, is_parallel=block.is_parallel)
        self._name_by_module(part, min_depth=0 if block.kind is BlockKind.MODULE else len(block.call) + 1)
        if block.kind is not BlockKind.MODULE and not part.title:
            part.name = block.name
        part.is_pinned = part.title in self._selection.group_titles
        if part.is_pinned:
            if len(children) == 1 and children[0].form is Form.GROUP and children[0].count == 1:
                part.children = children[0].children
            return [part]
        if len(children) == 1 and _can_unwrap(part, children[0]):
            return [self._unwrap_part(part, children[0])]
        if part.count == 1 and not self._selection.is_collapsed(part.copies) and self._dissolve_part(part, block.kind):
            return children
        opcodes = {
            get_effective_opcode(op) for each in children if not each.is_block for op in self._index.list_ops(each)
        }
        is_whole_layer = opcodes & _BLOCK_OPCODES or any(child.kind is Kind.PRODUCT for child in children)
        if any(child.form is Form.ROUTER for child in children) and not is_whole_layer:
            part.title = "Mixture of experts"
            part.kind = Kind.LEARNING
        return [part]

    def _dissolve_part(self, part: Part, block_kind: BlockKind) -> bool:
        """Return whether the children of `part` take its place: it is small, or a stage around one stack."""
        children = part.children
        stacks = [child for child in children if child.is_series]
        if stacks:
            is_stage = len(stacks) == 1 and len(children) <= _MAX_STAGE_SIZE
            if is_stage:
                stacks[0].name = part.name if is_generic_name(stacks[0].name) else stacks[0].name
            return is_stage
        if (part.is_list_element and part.title) or block_kind is BlockKind.REGION:
            is_residual = block_kind is BlockKind.MODULE and self._index.get_kind(children[-1]) is Kind.JOIN
            return (
                len(children) <= 2 and not is_residual and not any(each.is_block or each.count > 1 for each in children)
            )
        is_container = part.title and all(
            child.form is Form.GROUP and child.title and not child.kind for child in children
        )
        if is_container or len(children) > _MAX_DISSOLVED_SIZE or any(child.count > 1 for child in children):
            return False
        if part.title:
            self._dissolved |= dict.fromkeys(children, part)
        return True

    def _restore_modules(self, parts: list[Part]) -> list[Part]:
        """A small module beside a stack reads better as one node if it recurs, as a downsampling step does."""
        if not any(part.is_series for part in parts):
            return parts
        restored = []
        for module, members in groupby(parts, self._dissolved.get):
            run = list(members)
            if module and run == module.children and not any(each.is_series for each in run):
                recurs = self._class_counts[module.title] > 1 and not any(each.is_block for each in run)
                if len(module.copies[0]) > 2 and (recurs or self._density.is_dense):
                    run = [module]
            restored += run
        return restored

    def _apply_selection(self, part: Part) -> list[Part]:
        if part.form is Form.LEAF or part.form is Form.STACK:
            return [part]
        part.is_collapsed = self._selection.is_collapsed(part.copies)
        part.is_expanded = not part.is_collapsed and self._selection.is_expanded(part.copies)
        if part.is_expanded and part.count == 1 and not part.is_pinned:
            return [each for child in part.children for each in self._apply_selection(child)]
        if part.is_expanded:
            part.form = Form.GROUP
        if part.form is Form.GROUP and part.type_id < 0 and self._selection.expanded:  # it may hold new structures
            part.children = [each for child in part.children for each in self._apply_selection(child)]
        return [part]

    def _unwrap_part(self, outer: Part, child: Part) -> Part:
        """Return `child` in place of `outer`, which holds nothing else."""
        if child.form is Form.ARITHMETIC:
            child.title = child.title or outer.title
        if outer.count > 1:
            child.count = outer.count
            child.is_parallel = outer.is_parallel
            child.is_list_element |= outer.is_list_element
        elif outer.name and (child.form is not Form.LEAF or child.count > 1 or not child.name.strip("0123456789")):
            child.name = outer.name
        return child

    def _name_by_module(self, part: Part, min_depth: int = 0) -> None:
        """Take the class and the name of the module call around the first copy of `part`, if it is deep enough."""
        nodes = part.copies[0]
        depth = len(find_common_call(node.call for node in nodes))
        if depth < max(min_depth, 1):
            return
        scope = self._index.get_leader(nodes[0]).scope[:depth]
        name = scope[-1]
        class_name = self._index.graph.scope_types.get(scope, "")
        if part.form is Form.GROUP and not part.title and class_name not in CONTAINER_CLASSES:
            part.title = class_name
        part.is_list_element = name[-1:].isdigit() and (
            not class_name or self._sibling_counts[scope[:-1], class_name] > 1
        )
        if part.count > 1:
            last_scope = self._index.get_leader(part.copies[part.count - 1][0]).scope
            stem = (
                re.sub(r"[._]?\d+$", "", name)
                if name[-1:].isdigit()
                else find_common_prefix([name, *last_scope[depth - 1 : depth]])
            )
            name = stem or (scope[-2] if depth > 1 else "")
        part.name = ".".join(scope[-2:]) if name.isdigit() else name

    def _sort_parts(self, parts: list[Part]) -> list[Part]:
        """A module whose layers are interleaved with others' can be in a cycle, and is dissolved."""
        while True:
            order, cyclic = SiblingGraph(parts, self._index).sort_topologically()
            culprit = next((index for index in cyclic if parts[index].children and parts[index].count == 1), None)
            if culprit is None:
                return [parts[index] for index in (*order, *cyclic)]
            parts[culprit : culprit + 1] = parts[culprit].children


def _is_short_repeat(block: Block) -> bool:
    """A repeat of a few layers that are no module takes less space unrolled than with a panel."""
    if block.kind is not BlockKind.REPEAT or block.is_parallel or len(block.copies[0]) == 1:
        return False
    is_module = len(find_common_call(node.call for node in block.copies[0])) > len(block.call)
    is_top_level_cell = not block.call and any(len(node.inputs) > 1 for node in block.copies[0])
    return not (is_module or is_top_level_cell) and len(block.copies[0]) * block.repeat_count <= _MAX_UNROLLED_SIZE


def _select_copy(block: Block, copy_index: int, repeat: Block) -> Block:
    """Return `block`, which lies in `repeat`, for only the copy of `repeat` at `copy_index`."""
    stride = len(block.copies) // len(repeat.copies)
    copies = [each for index, each in enumerate(block.copies) if index // stride % repeat.repeat_count == copy_index]
    return replace(block, copies=copies, children=[_select_copy(child, copy_index, repeat) for child in block.children])


def _can_unwrap(outer: Part, child: Part) -> bool:
    return outer.count == 1 or (child.count == 1 and not (outer.is_parallel and child.form is Form.STACK))
