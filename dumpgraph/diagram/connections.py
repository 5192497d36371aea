"""The wiring between the leaves of a hierarchy, stated once for all copies."""

from functools import cache
from typing import NamedTuple

from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy
from dumpgraph.ir.shapes import Tensor


class Connection(NamedTuple):
    """One input of a leaf."""

    source: Block
    target: Block
    tensors: tuple[Tensor, ...]
    """The distinct tensors of all copies that read `source`."""
    source_copy_index: int
    """The copy of `source` that the first copy of `target` reads."""
    loops: tuple[Loop, ...]


class Loop(NamedTuple):
    """From its second copy on, `repeat` takes an input from `source` in the previous copy."""

    repeat: Block
    source: Block
    source_copy_index: int
    tensor: Tensor


def find_connections(hierarchy: Hierarchy) -> list[Connection]:
    """Return the inputs of each leaf in order. Two copies determine them, since all others are wired alike."""
    leaves = [block for block in hierarchy.iterate_blocks() if block.kind is BlockKind.LEAF]
    owners = {node: leaf for leaf in leaves for (node,) in leaf.copies}

    @cache
    def index_copies(leaf: Block) -> dict[FusedNode, int]:
        return {node: copy_index for copy_index, (node,) in enumerate(leaf.copies)}

    def locate_node(node: FusedNode) -> tuple[Block, int]:
        leaf = owners[node]
        return leaf, 0 if leaf.copies[0][0] is node else index_copies(leaf)[node]

    loops: dict[tuple[Block, int], list[Loop]] = {}
    for block in hierarchy.iterate_blocks():
        if block.kind is BlockKind.REPEAT and not block.is_parallel:
            first_copy = set(block.copies[0])
            for leaf in block.iterate_leaves():
                [node] = leaf.copies[len(leaf.copies) // len(block.copies)]
                for input_index, (producer, tensor, _) in enumerate(node.inputs):
                    if producer in first_copy:
                        loops.setdefault((leaf, input_index), []).append(Loop(block, *locate_node(producer), tensor))
    connections = []
    for leaf in leaves:
        for input_index, inputs in enumerate(zip(*[node.inputs for (node,) in leaf.copies], strict=True)):
            source, copy_index = locate_node(inputs[0][0])
            tensors = dict.fromkeys([tensor for producer, tensor, _ in inputs if owners[producer] is source])
            leaf_loops = tuple(loops.get((leaf, input_index), ()))
            connections.append(Connection(source, leaf, tuple(tensors), copy_index, leaf_loops))
    return connections
