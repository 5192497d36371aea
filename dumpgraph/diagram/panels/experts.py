"""Draw the experts of a mixture once, where a model calls them one by one."""

from collections import defaultdict
from dataclasses import replace

from dumpgraph.diagram.panels.block_types import TypeTable
from dumpgraph.diagram.panels.parts import Form, NodeIndex, Part, SiblingGraph, create_group
from dumpgraph.ir.opcodes import Kind

_COMBINING_KINDS = (Kind.MATH, Kind.JOIN, Kind.POOLING)


def merge_experts(parts: list[Part], index: NodeIndex, types: TypeTable) -> list[Part]:
    """Return `parts` with the equal blocks that read a router as one, and what combines them as another."""
    router = next((position for position, part in enumerate(parts) if part.form is Form.ROUTER), None)
    if router is None:
        return parts
    graph = SiblingGraph(parts, index)
    families = defaultdict(list)
    for position in graph.consumers[router]:
        if parts[position].count == 1 and parts[position].form in (Form.GROUP, Form.FEED_FORWARD):
            types.assign_type(parts[position])
            families[parts[position].type_id, *graph.list_sources(position)].append(position)
    experts = max(families.values(), key=len, default=[])
    if len(experts) < 2:
        return parts
    known = {router, *experts}
    steps = []
    for position in range(experts[0], len(parts)):
        sources = set(graph.list_sources(position))
        if index.get_kind(parts[position]) in _COMBINING_KINDS and sources - {router} and sources <= known:
            steps.append(position)
            known.add(position)
    merged = replace(_merge_copies([parts[each] for each in experts]), count=len(experts), is_parallel=True, name="")
    combination = (
        [create_group(Form.ARITHMETIC, [parts[each] for each in steps], title="Combine", kind=Kind.MATH)]
        if steps
        else []
    )
    return [
        *(part for position, part in enumerate(parts) if position == router or position not in known),
        merged,
        *combination,
    ]


def _merge_copies(parts: list[Part], outer_count: int = 0) -> Part:
    """Return one part for the equally typed siblings `parts`, whose parent has `outer_count` copies."""
    outer_count = outer_count or len(parts[0].copies)
    stride = len(parts[0].copies) // outer_count
    starts = range(0, len(parts[0].copies), stride)
    copies = [copy for start in starts for part in parts for copy in part.copies[start : start + stride]]
    if parts[0].form in (Form.ARITHMETIC, Form.DOT_PRODUCT_ATTENTION):  # their copies may have different children
        return replace(parts[0], copies=copies)
    columns = zip(*(part.children for part in parts), strict=True)
    return replace(parts[0], copies=copies, children=[_merge_copies(list(each), outer_count) for each in columns])
