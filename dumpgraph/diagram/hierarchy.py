"""A graph as a tree of blocks: module calls, repeats and regions, with fused nodes as leaves."""

from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from operator import attrgetter
from typing import NamedTuple

from dumpgraph.diagram.calls import CallPath, find_common_call
from dumpgraph.diagram.fusion import FusedGraph, FusedNode, fuse_graph
from dumpgraph.diagram.names import derive_node_name, derive_repeat_name, shorten_name
from dumpgraph.diagram.regions import find_regions
from dumpgraph.diagram.repeats.folding import fold_repeats
from dumpgraph.diagram.repeats.nodes import FoldNode, Repeat, create_fold_nodes
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.names import UniqueNames, find_common_words
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.signatures import Interner


class BlockKind(StrEnum):
    """What holds the children of a block together."""

    LEAF = "leaf"
    MODULE = "module"
    REPEAT = "repeat"
    REGION = "region"


@dataclass(slots=True, eq=False)
class Block:
    """A part of a model, once for all its copies."""

    id: str
    """Unique, and derived from the kind and a layer's or module's name, so that it survives edits elsewhere."""
    kind: BlockKind
    name: str
    copies: list[list[FusedNode]]
    """The nodes of each occurrence in execution order. The outermost repeat's index varies slowest."""
    call: CallPath
    """The module call around the first occurrence; for a repeat, around all its `repeat_count` copies."""
    children: list[Block] = field(default_factory=list)
    repeat_count: int = 1
    is_parallel: bool = False

    def iterate_blocks(self) -> Iterator[Block]:
        """Yield this block and its descendants in preorder."""
        yield self
        for child in self.children:
            yield from child.iterate_blocks()

    def iterate_leaves(self) -> Iterator[Block]:
        """Yield the leaves at or under this block."""
        return (block for block in self.iterate_blocks() if block.kind is BlockKind.LEAF)


class Hierarchy(NamedTuple):
    """The blocks of a graph. Every layer is in exactly one copy of one leaf."""

    fused: FusedGraph
    blocks: list[Block]
    """The top level."""
    marks: Mapping[int, Hashable]

    def iterate_blocks(self) -> Iterator[Block]:
        """Yield all blocks in preorder."""
        for block in self.blocks:
            yield from block.iterate_blocks()

    def get_leader(self, node: FusedNode) -> Layer:
        """Return the first visible layer of `node`."""
        return self.fused.graph.layers[node.visible[0]]


def build_hierarchy(
    graph: Graph, marks: Mapping[int, Hashable] = frozendict(), pinned: Container[int] = ()
) -> Hierarchy:
    """Return the blocks of `graph`. Layers with different `marks` never share a leaf, and `pinned` ones are visible."""
    fused = fuse_graph(graph, marks, pinned)
    numbers = Interner()
    nodes = fold_repeats(create_fold_nodes(fused, marks, numbers), numbers)
    hierarchy = Hierarchy(fused, [], marks)
    return hierarchy._replace(blocks=_BlockFactory(hierarchy).create_blocks(nodes, call_depth=0, outer_count=1))


class _BlockFactory:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._get_leader = hierarchy.get_leader
        self._scope_types = hierarchy.fused.graph.scope_types
        self._ids = UniqueNames()

    def create_blocks(self, nodes: list[FoldNode], *, call_depth: int, outer_count: int) -> list[Block]:
        """Return the blocks of `nodes`, which occur `outer_count` times inside a module call at `call_depth`."""
        blocks = {
            node: self._create_repeat(node.repeat, outer_count) if node.repeat else self._create_leaf(node.copies)
            for node in nodes
            if node.copies or node.repeat
        }
        for region in find_regions(nodes):
            blocks[region[0]] = self._create_region([blocks.pop(node) for node in region])
        return self._group_by_call(list(blocks.values()), call_depth)

    def _create_leaf(self, copies: list[FusedNode]) -> Block:
        leader = self._get_leader(copies[0])
        name = ""
        if leader.faulty:
            name = leader.name
        elif leader.op.kind in (Kind.LEARNING, Kind.CONSTANT, Kind.UNKNOWN):
            name = derive_node_name([self._get_leader(node) for node in (*copies[:2], copies[-1])])
        block_id = self._ids.claim(f"leaf:{leader.name}")
        return Block(block_id, BlockKind.LEAF, name, [[node] for node in copies], copies[0].call)

    def _create_repeat(self, repeat: Repeat, outer_count: int) -> Block:
        copy_count = outer_count * repeat.count
        children = self.create_blocks(repeat.body, call_depth=0, outer_count=copy_count)
        copies = _merge_copies(children)
        first, second = copies[:2]
        own_call = find_common_call(node.call for node in first)
        while len(children) == 1 and children[0].kind in (BlockKind.MODULE, BlockKind.REGION):
            children = children[0].children  # the repeat stands for its block
        call = find_common_call(node.call for copy in copies[: repeat.count] for node in copy)
        name = self._get_module_type(first[0], own_call) if own_call != call else ""
        name_pairs = (
            (self._get_leader(one).name, self._get_leader(other).name) for one, other in zip(first, second, strict=True)
        )
        return Block(
            id=self._ids.claim(f"repeat:{self._get_leader(first[0]).name}"),
            kind=BlockKind.REPEAT,
            name=name or derive_repeat_name(name_pairs, is_nested=outer_count > 1),
            copies=copies,
            call=call,
            children=children,
            repeat_count=repeat.count,
            is_parallel=repeat.is_parallel,
        )

    def _create_region(self, members: list[Block]) -> Block:
        copies = _merge_copies(members)
        call = find_common_call(member.call for member in members)
        names = [self._get_leader(node).name for node in copies[0]]
        name = self._get_module_type(copies[0][0], call) or shorten_name(find_common_words(names))
        children = self._group_by_call(members, len(call))
        return Block(self._ids.claim(f"region:{names[0]}"), BlockKind.REGION, name, copies, call, children)

    def _group_by_call(self, blocks: list[Block], depth: int) -> list[Block]:
        groups: dict[Hashable, list[Block]] = {}
        for block in sorted(blocks, key=lambda block: block.copies[0][0].visible[0]):
            groups.setdefault(block.call[depth] if len(block.call) > depth else block, []).append(block)
        return [
            self._create_module(members, depth + 1) if _needs_module(members, depth) else members[0]
            for members in groups.values()
        ]

    def _create_module(self, members: list[Block], depth: int) -> Block:
        copies = _merge_copies(members)
        scope = self._get_leader(copies[0][0]).scope[:depth]
        name = scope[-1]
        if name.rpartition(".")[2].isdigit():
            name = self._scope_types.get(scope, ".".join(scope[-2:]))
        return Block(
            id=self._ids.claim(f"module:{'.'.join(scope)}"),
            kind=BlockKind.MODULE,
            name=shorten_name(name),
            copies=copies,
            call=members[0].call[:depth],
            children=self._group_by_call(members, depth),
        )

    def _get_module_type(self, node: FusedNode, call: CallPath) -> str:
        return self._scope_types.get(self._get_leader(node).scope[: len(call)], "")


def _needs_module(members: list[Block], depth: int) -> bool:
    return len(members) > 1 or (len(members[0].call) > depth and members[0].kind is not BlockKind.LEAF)


def _merge_copies(blocks: Sequence[Block]) -> list[list[FusedNode]]:
    """Return the nodes of each occurrence of the siblings in `blocks`."""
    copies: list[list[FusedNode]] = [[] for _ in range(len(blocks[0].copies) // blocks[0].repeat_count)]
    for block in blocks:
        for copy_index, nodes in enumerate(block.copies):
            copies[copy_index // block.repeat_count] += nodes
    for nodes in copies:
        nodes.sort(key=attrgetter("visible"))
    return copies
