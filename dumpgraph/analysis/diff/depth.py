"""Find the added or removed layers that only change how often a block repeats."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from dumpgraph.analysis.diff.changes import ChangeType, Diff
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.names import is_generated_name


class DepthChange(NamedTuple):
    """A block that repeats more or less often."""

    type: ChangeType
    """ADDED or REMOVED: in which graph `layer_indices` count."""
    block_name: str
    location: str
    """The blocks' names with `*` for their number, if they have names."""
    old_count: int
    new_count: int
    layer_indices: list[int]


class _Stack(NamedTuple):
    block_name: str
    location: str
    paired_count: int
    unpaired_count: int
    layer_indices: list[int]


def find_depth_changes(diff: Diff) -> list[DepthChange]:
    """Return the changes of depth. Their blocks have the layer types and dims of a block that both models have."""
    depth_changes = []
    for change_type, graph in ((ChangeType.ADDED, diff.new), (ChangeType.REMOVED, diff.old)):
        indices = (
            change.new if change.old is None else change.old for change in diff.changes if change.type is change_type
        )
        unpaired = {index for index in indices if index is not None}
        for find_stacks in (_find_named_stacks, _find_periodic_stacks):
            for stack in list(find_stacks(graph, unpaired)) if unpaired else ():
                unpaired.difference_update(stack.layer_indices)
                counts = stack.paired_count, stack.paired_count + stack.unpaired_count
                old_count, new_count = counts if change_type is ChangeType.ADDED else counts[::-1]
                depth_changes.append(
                    DepthChange(
                        change_type, stack.block_name, stack.location, old_count, new_count, stack.layer_indices
                    )
                )
    # Blocks that were both removed and added were replaced, and neither count would be the model's.
    locations = Counter(change.location for change in depth_changes)
    return [change for change in depth_changes if not change.location or locations[change.location] == 1]


def _describe_layer(layer: Layer) -> Hashable:
    return (
        layer.op.type,
        layer.op.pattern or layer.op.opcode,
        layer.op.traits.size,
        layer.op.traits.window,
        *layer.outputs,
    )


def _list_numbered_prefixes(layer: Layer) -> Iterator[tuple[str, str]]:
    """Yield `("encoder.layer.", "3")` for each number in the layer's module path, or else in its name."""
    path = ".".join(layer.scope) or ("" if is_generated_name(layer.name) else layer.name.rpartition("_")[0])
    for match in re.finditer(r"\d+(?![a-zA-Z])", path[:500]):
        yield path[: match.start()], match[0]


def _find_named_stacks(graph: Graph, unpaired: set[int]) -> Iterator[_Stack]:
    families: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for layer_index, layer in enumerate(graph.layers):
        for prefix, number in _list_numbered_prefixes(layer):
            families[prefix][number].append(layer_index)
    available = set(unpaired)
    for prefix, blocks in sorted(families.items(), key=lambda item: len(item[0])):
        extra = [block for block in blocks.values() if available.issuperset(block)]
        kept = [block for block in blocks.values() if not unpaired.issuperset(block)]
        if not extra or not kept:
            continue
        known = [Counter(_describe_layer(graph.layers[index]) for index in block) for block in kept]
        if all(
            any(Counter(_describe_layer(graph.layers[index]) for index in block) == each for each in reversed(known))
            for block in extra
        ):
            block_type = _get_block_type(graph, extra[0], prefix)
            paired_count = sum(_get_block_type(graph, block, prefix) == block_type for block in kept)
            layer_indices = [index for block in extra for index in block]
            available.difference_update(layer_indices)
            yield _Stack(block_type or "Block", f"{prefix}*", paired_count, len(extra), layer_indices)


def _get_block_type(graph: Graph, block: Sequence[int], prefix: str) -> str:
    scope = graph.layers[block[0]].scope
    depth = next((depth for depth in range(1, len(scope) + 1) if len(".".join(scope[:depth])) > len(prefix)), 0)
    return graph.scope_types.get(scope[:depth], "")


def _find_periodic_stacks(graph: Graph, unpaired: set[int]) -> Iterator[_Stack]:
    """Find runs of unpaired layers that continue a periodic sequence of paired ones."""
    keys = list(map(_describe_layer, graph.layers))
    for _, members in groupby(enumerate(sorted(unpaired)), lambda item: item[1] - item[0]):
        run = [index for _, index in members]
        start = run[0]
        stop = run[-1] + 1
        periods = (period for period in range(1, len(run) + 1) if len(run) % period == 0)
        period = next(period for period in periods if keys[start + period : stop] == keys[start : stop - period])
        while start > 0 and start - 1 not in unpaired and keys[start - 1] == keys[start - 1 + period]:
            start -= 1
        while stop < len(keys) and stop not in unpaired and keys[stop] == keys[stop - period]:
            stop += 1
        paired_count = (stop - start - len(run)) // period
        if paired_count and len(run) > 1:
            block_name = graph.layers[run[0]].op.type if period == 1 else "Block"
            yield _Stack(block_name, "", paired_count, len(run) // period, run)
