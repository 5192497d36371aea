"""Name the hidden layers that keep blocks of one module list from folding, such as Swin's shift or Gemma's masks."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from dumpgraph.diagram.fusion import FusedNode
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy
from dumpgraph.diagram.signatures import Path
from dumpgraph.diagram.variations import describe_operation
from dumpgraph.ir.layers import Layer, Role
from dumpgraph.ir.signatures import Interner


def find_variant_notes(hierarchy: Hierarchy) -> dict[Block, list[str]]:
    """Return notes such as `after roll` or `mask 2` for leaves that would look like their counterparts."""
    groups: dict[Hashable, list[Block]] = defaultdict(list)
    for block in hierarchy.iterate_blocks():
        if block.kind is BlockKind.LEAF:
            [node] = block.copies[-1]
            name = re.sub(r"(?<![^./])\d+(?![^./])", "", hierarchy.get_leader(node).name)
            groups[name, node.signatures[0].exact].append(block)
    notes: dict[Block, list[str]] = {}
    for leaves in groups.values():
        if len(leaves) == 1:
            continue
        nodes = [leaf.copies[-1][0] for leaf in leaves]
        titles = list(map(_collect_hidden_titles, nodes))
        common_titles = set.intersection(*titles)
        tables = [tuple(path.structure for path in node.paths if not path.carries_data) for node in nodes]
        numbers = Interner()
        for leaf, node, own_titles, own_tables in zip(leaves, nodes, titles, tables, strict=True):
            notes[leaf] = (
                [f"after {', '.join(sorted(own_titles - common_titles))}"] if own_titles > common_titles else []
            )
            if own_tables and len(set(tables)) > 1:
                noun = "mask" if _reads_mask(node) else "constant input"
                notes[leaf].append(f"{noun} {numbers[own_tables] + 1}")
    return notes


def _collect_hidden_titles(node: FusedNode) -> set[str]:
    layers = _iterate_layers([*node.paths, *(path for _, _, path in node.inputs)], carries_data=True)
    return {
        describe_operation(layer.op)
        for layer in layers
        if layer.role is Role.DATA and not layer.op.opcode.descriptor.is_defined_by_dims
    }


def _reads_mask(node: FusedNode) -> bool:
    layers = _iterate_layers(node.paths, carries_data=False)
    return any(tensor.dtype == "bool" for layer in layers for tensor in layer.outputs)


def _iterate_layers(paths: Iterable[Path], *, carries_data: bool) -> Iterator[Layer]:
    """Yield the hidden layers of `paths` that carry data, or those that do not."""
    pending = list(paths)
    visited = set(pending)
    for path in pending:  # the list grows
        if path.carries_data == carries_data:
            if path.signature:
                yield path.signature.layer
            pending += [each for each in path.inputs if each not in visited]
            visited.update(path.inputs)
