"""Find the regions that fork from one tensor and join again."""

from dumpgraph.diagram.calls import find_common_call
from dumpgraph.diagram.repeats.candidates import splits_call
from dumpgraph.diagram.repeats.nodes import FoldNode, find_anchored_call
from dumpgraph.ir.opcodes import Kind

_MIN_REGION_SIZE = 3
_MAX_REGION_SIZE = 16
_MAX_CELL_SIZE = 64
_TRAILING_KINDS = (Kind.ACTIVATION, Kind.NORMALIZATION, Kind.DROPOUT)


def find_regions(nodes: list[FoldNode]) -> list[list[FoldNode]]:
    """Return disjoint regions that split no module call and hold less than half of `nodes` each."""
    regions: list[list[FoldNode]] = []
    taken: set[FoldNode] = set()
    for end in reversed(nodes):
        if end.is_join and end not in taken and (region := _grow_region(end)) and taken.isdisjoint(region):
            if len(end.consumers) == 1 and end.consumers[0] not in taken and _is_trailing(end.consumers[0], end):
                region.append(end.consumers[0])
            if not splits_call(region, len(find_anchored_call(region)), ignores_consumers=False):
                taken.update(region)
                regions.append(region)
    return [region for region in regions if 2 * len(region) < len(nodes)]


def _is_trailing(node: FoldNode, join: FoldNode) -> bool:
    """Return whether `node` belongs to the region that ends in `join`, as a residual block's activation does."""
    if not node.copies or len(node.inputs) > 1 or node.copies[0].signatures[0].layer.op.kind not in _TRAILING_KINDS:
        return False
    return find_common_call([node.call, join.call]) == join.call


def _grow_region(end: FoldNode) -> list[FoldNode] | None:
    """Grow backwards from `end`, over nodes that have no consumer outside, until all paths meet.

    A cell with a wide join, as in NASNet, may instead start at the two previous wide joins.
    """
    region = {end: None}
    frontier = {producer: None for producer, _ in end.inputs}
    while len(region) <= (_MAX_CELL_SIZE if _is_wide_join(end) else _MAX_REGION_SIZE):
        entries = [node for node in frontier if node.inputs] or list(frontier)[:1]  # a mask is no entry
        if len(entries) == 1 and len(region.keys() & entries[0].consumers) > 1:
            break
        addable = [
            node for node in entries if node.inputs and not _is_wide_join(node) and region.keys() >= set(node.consumers)
        ]
        if not addable:
            if _is_wide_join(end) and len(entries) == 2:
                break
            return None
        deepest = max(addable, key=lambda node: node.depth)
        region[deepest] = None
        del frontier[deepest]
        frontier.update({producer: None for producer, _ in deepest.inputs})
    else:
        return None
    return list(region) if len(region) >= _MIN_REGION_SIZE else None


def _is_wide_join(node: FoldNode) -> bool:
    return node.is_join and len(node.inputs) > 2
