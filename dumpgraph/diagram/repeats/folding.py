"""Replace each repeat by one node, the largest first, and then search its body."""

from collections.abc import Hashable, Iterable, Iterator
from operator import attrgetter

from dumpgraph.diagram.repeats.candidates import RepeatCandidate, SearchContext, WireKind
from dumpgraph.diagram.repeats.nodes import (
    FoldInput,
    FoldNode,
    Repeat,
    create_placeholder,
    find_anchored_call,
    merge_column,
    sort_topologically,
)
from dumpgraph.diagram.repeats.parallel import find_parallel_candidates
from dumpgraph.diagram.repeats.series import find_series_candidates
from dumpgraph.ir.signatures import Interner

_MAX_ROUNDS = 12
# More rounds cannot help a large graph that has hardly shrunk.
_MAX_LEGIBLE_NODES = 1000
_MAX_REMAINING_SHARE = 0.8
# Folding copies of different sizes turns numbers into ranges, which pays only for a long repeat.
_MIN_LOOSE_COUNT = 3
_MIN_LOOSE_SAVED_NODES = 8
_LOOSE_SCORE_FACTOR = 0.3


def fold_repeats(nodes: list[FoldNode], numbers: Interner, outer_count: int = 1) -> list[FoldNode]:
    """Return `nodes`, which each occur `outer_count` times, with repeats folded and in topological order."""
    nodes = sort_topologically(nodes)
    for _ in range(_MAX_ROUNDS):
        candidates = next(filter(None, (_select_disjoint(each, nodes) for each in _search_candidates(nodes))), None)
        if candidates is None:
            break
        old_count = len(nodes)
        nodes = sort_topologically(_contract_candidates(nodes, candidates, numbers, outer_count))
        if not candidates[0].is_parallel and len(nodes) > max(_MAX_LEGIBLE_NODES, _MAX_REMAINING_SHARE * old_count):
            break
    for node in nodes:
        if node.repeat is not None:
            node.repeat.body = fold_repeats(node.repeat.body, numbers, outer_count * node.repeat.count)
    return nodes


def _search_candidates(nodes: list[FoldNode]) -> Iterator[Iterable[RepeatCandidate]]:
    """Yield the parallel candidates and then those in series, each with the best first."""
    yield find_parallel_candidates(nodes, SearchContext(attrgetter("exact"), len(nodes)))
    exact = find_series_candidates(nodes, SearchContext(attrgetter("exact"), len(nodes)))
    scores = {candidate: float(candidate.saved_node_count) for candidate in exact}
    if max(scores.values(), default=0) < _LOOSE_SCORE_FACTOR * len(nodes):  # else no loose candidate can win
        for candidate in find_series_candidates(nodes, SearchContext(attrgetter("loose"), len(nodes))):
            if candidate.row_count >= _MIN_LOOSE_COUNT and candidate.saved_node_count >= _MIN_LOOSE_SAVED_NODES:
                scores[candidate] = _LOOSE_SCORE_FACTOR * candidate.saved_node_count
    yield sorted(scores, key=lambda candidate: -scores[candidate])


def _select_disjoint(candidates: Iterable[RepeatCandidate], nodes: list[FoldNode]) -> list[RepeatCandidate]:
    """A loop's first step may be drawn by itself. It is not folded across its cells, so that it looks like the loop."""
    loop_counts = {name: node.repeat.count for node in nodes if node.repeat for name in node.shared_weights}
    taken: set[FoldNode] = set()
    selected = []
    for candidate in candidates:
        names = [name for column in candidate.columns for name in column[0].shared_weights]
        is_in_loop = any(loop_counts.get(name, 0) > candidate.row_count for name in names)
        if not (is_in_loop and candidate.has_distinct_shared_weights) and taken.isdisjoint(candidate.cells):
            loop_counts |= dict.fromkeys(names, candidate.row_count)
            taken.update(candidate.cells)
            selected.append(candidate)
    return selected


def _contract_candidates(
    nodes: list[FoldNode], candidates: list[RepeatCandidate], numbers: Interner, outer_count: int
) -> list[FoldNode]:
    owners: dict[FoldNode, FoldNode] = {}
    cells: dict[FoldNode, tuple[int, int]] = {}
    for candidate in candidates:
        owners |= dict.fromkeys(candidate.cells, _create_repeat_node(candidate, numbers, outer_count))
        cells |= candidate.cells
    remaining = list(dict.fromkeys([owners.get(node, node) for node in nodes]))
    for node in remaining:
        node.inputs = [
            (owners[producer], (cells[producer], key)) if producer in owners else (producer, key)
            for producer, key in node.inputs
        ]
    return remaining


def _create_repeat_node(candidate: RepeatCandidate, numbers: Interner, outer_count: int) -> FoldNode:
    wires = candidate.find_wires()
    assert wires is not None
    body = [merge_column(column, outer_count, numbers) for column in candidate.columns]
    entries: dict[FoldInput, tuple[int, FoldNode]] = {}
    wiring: list[Hashable] = [candidate.row_count, candidate.is_parallel]
    exit_indices = {
        column_index
        for column_index, column in enumerate(candidate.columns)
        if any(consumer not in candidate.cells for consumer in column[-1].consumers)
    }
    for member, column, column_wires in zip(body, candidate.columns, wires, strict=True):
        for entry, wire in zip(column[0].inputs, column_wires, strict=True):
            if wire.kind is WireKind.INTERNAL:
                member.inputs.append((body[wire.column_index], wire.key))
                wiring.append(wire)
                continue
            if entry not in entries:
                entries[entry] = len(entries), create_placeholder(numbers)
            entry_index, placeholder = entries[entry]
            member.inputs.append((placeholder, wire))
            wiring.append((wire, entry_index))
            if wire.kind is WireKind.CARRIED:
                exit_indices.add(wire.column_index)
    exits = [create_placeholder(numbers, [(body[column_index], None)]) for column_index in sorted(exit_indices)]
    structure = numbers[tuple(wiring), frozenset(exit_indices)]
    placeholders = [placeholder for _, placeholder in entries.values()]
    return FoldNode(
        exact=numbers["repeat", structure, *(member.exact for member in body)],
        loose=numbers["repeat", structure, *(member.loose for member in body)],
        inputs=list(entries),
        copies=[],
        repeat=Repeat([*body, *placeholders, *exits], candidate.row_count, candidate.is_parallel),
        call=find_anchored_call(candidate.cells),
        is_anchored=any(member.is_anchored for member in body),
        shared_weights=tuple(name for member in body for name in member.shared_weights),
    )
