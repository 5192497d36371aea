"""Policies that decide, block by block, how a hierarchy is drawn."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto

from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy

_MIN_CLUSTER_NODES = 3
_MAX_CLUSTER_SHARE = 0.7
"""A cluster around nearly everything says nothing, so the modules inside it get clusters instead."""


class BlockState(Enum):
    """How a block with children is drawn."""

    INLINED = auto()  # as its children
    EXPANDED = auto()  # as a cluster around its children
    COLLAPSED = auto()  # as one node


type BlockStates = Mapping[str, BlockState]
"""By block id. A block without an entry is inlined; a repeat always has one."""


def choose_states(hierarchy: Hierarchy, collapsed_ids: Iterable[str] = ()) -> BlockStates:
    """Collapse `collapsed_ids`, expand the other repeats, and expand one level of modules inside each repeat."""
    states = dict.fromkeys(collapsed_ids, BlockState.COLLAPSED)
    repeats = [block for block in hierarchy.iterate_blocks() if block.kind is BlockKind.REPEAT]
    for repeat in repeats:
        is_one_node = len(repeat.copies[0]) == 1 and not hierarchy.get_leader(repeat.copies[0][0]).op.symbol
        states.setdefault(repeat.id, BlockState.COLLAPSED if is_one_node else BlockState.EXPANDED)
    for blocks in (hierarchy.blocks, *(repeat.children for repeat in repeats)):
        _expand_modules(blocks, states, _count_nodes(blocks, states))
    return states


def find_outline_blocks(hierarchy: Hierarchy) -> Iterator[str]:
    """Yield the ids of the outermost repeats, regions and listed modules that have no fault or differing marks."""
    pending = [hierarchy.blocks]
    for siblings in pending:  # the list grows
        listed_modules = _find_listed_modules(siblings)
        for block in siblings:
            is_block = block.kind in (BlockKind.REPEAT, BlockKind.REGION) or block in listed_modules
            if is_block and _is_uniform(hierarchy, block):
                yield block.id
            elif block.kind is not BlockKind.REPEAT:
                pending.append(block.children)


def _find_listed_modules(siblings: Sequence[Block]) -> set[Block]:
    """Return the modules that have a sibling of their class, unless they contain blocks, as a stage does."""
    name_counts = Counter(block.name for block in siblings if block.children)
    return {
        block
        for block in siblings
        if block.kind is BlockKind.MODULE and name_counts[block.name] > 1 and not _is_container(block)
    }


def _is_container(module: Block) -> bool:
    descendants = list(module.iterate_blocks())
    repeated = {leaf for block in descendants if block.kind is BlockKind.REPEAT for leaf in block.iterate_leaves()}
    repeated_count = sum(len(leaf.copies) for leaf in repeated) // len(module.copies)
    return 2 * repeated_count > len(module.copies[0]) or any(
        _find_listed_modules(each.children) for each in descendants
    )


def _is_uniform(hierarchy: Hierarchy, block: Block) -> bool:
    nodes = block.copies[0]
    marks = {hierarchy.marks.get(node.visible[0]) for node in nodes}
    return len(marks) == 1 and not any(hierarchy.get_leader(node).faulty for node in nodes)


def _count_nodes(blocks: Iterable[Block], states: BlockStates) -> int:
    return sum(
        1 if states.get(block.id) is BlockState.COLLAPSED else _count_nodes(block.children, states) or 1
        for block in blocks
    )


def _expand_modules(blocks: Iterable[Block], states: dict[str, BlockState], total_count: int) -> None:
    """More than one level of clusters would hide the paths that they surround."""
    for block in blocks:
        if block.id in states:
            continue
        node_count = _count_nodes(block.children, states)
        is_one_repeat = len(block.children) == 1 and block.children[0].kind is BlockKind.REPEAT
        if block.kind is BlockKind.MODULE and _MIN_CLUSTER_NODES <= node_count <= _MAX_CLUSTER_SHARE * total_count:
            states[block.id] = BlockState.INLINED if is_one_repeat else BlockState.EXPANDED
        else:
            _expand_modules(block.children, states, total_count)
