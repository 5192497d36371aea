"""Find branches that compute the same from the same tensors, such as attention heads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from dumpgraph.diagram.repeats.candidates import Column, RepeatCandidate, SearchContext
from dumpgraph.diagram.repeats.nodes import FoldNode
from dumpgraph.ir.signatures import Interner


def find_parallel_candidates(nodes: list[FoldNode], context: SearchContext) -> Iterator[RepeatCandidate]:
    """Yield the branches that end in one join or have no consumer. `nodes` are sorted topologically."""
    numbers = Interner()
    value_numbers: dict[FoldNode, int] = {}
    for node in nodes:
        inputs = [(value_numbers.get(producer), key) for producer, key in node.inputs]
        value_numbers[node] = numbers[context.get_signature(node), *inputs]

    def group_equal_nodes(ends: Iterable[FoldNode]) -> Iterator[Column]:
        groups = defaultdict(list)
        for end in dict.fromkeys(ends):
            groups[value_numbers[end]].append(end)
        return (tuple(group) for group in groups.values() if len(group) > 1)

    seeds = list(group_equal_nodes(node for node in nodes if not node.consumers))
    for node in reversed(nodes):
        if node.is_join and len({value_numbers[producer] for producer, _ in node.inputs}) < len(node.inputs):
            seeds += group_equal_nodes(producer for producer, _ in node.inputs)
    covered: set[FoldNode] = set()
    for seed in seeds:
        candidate = RepeatCandidate(context, is_parallel=True)
        is_valid = seed[0] not in covered and candidate.add_with_producers(seed) and candidate.complete()
        if is_valid and candidate.saved_node_count > 1:
            covered.update(candidate.cells)
            context.reward_success(candidate.saved_node_count)
            yield candidate
