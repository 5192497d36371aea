"""Find blocks in series, of which each reads the previous one.

Two matching nodes are taken to end the last two copies, and the block that `pairs` finds is matched further back.
"""

import operator
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from dumpgraph.diagram.repeats.candidates import RepeatCandidate, SearchContext, WireKind, splits_call
from dumpgraph.diagram.repeats.nodes import FoldNode, find_anchored_call
from dumpgraph.diagram.repeats.pairs import Pair, PairMatcher, Wires, has_regular_entry
from dumpgraph.ir.signatures import Interner

_MAX_PARTNERS = 6
_CONTEXT_DEPTH = 3
_STEPS_PER_ATTEMPT = 30


def find_series_candidates(nodes: list[FoldNode], context: SearchContext) -> list[RepeatCandidate]:
    """Return the candidates, the best first. They may overlap. `nodes` are sorted topologically."""
    partner_index = _PartnerIndex(nodes, context)
    matcher = PairMatcher(nodes, context)
    candidates: list[tuple[int, RepeatCandidate]] = []
    settled: set[FoldNode] = set()
    extended: set[RepeatCandidate] = set()
    carried_counts: dict[tuple[FoldNode, int], int] = {}  # by a node of a last copy and the size of that copy
    for end in reversed(nodes):
        if end in settled or context.remaining_steps <= 0:
            continue
        context.remaining_steps -= _STEPS_PER_ATTEMPT
        pairs = (matcher.match_pair(partner, end) for partner in partner_index.find_partners(end))
        pair = _select_pair(filter(None, pairs))
        if pair is None or pair.candidate in extended:
            continue
        if pair.carried_count > carried_counts.get((end, len(pair.wires)), pair.carried_count):
            continue  # the same blocks, with a worse boundary
        extended.add(pair.candidate)
        whole = _extend_backwards(pair)
        parts = list(_split_at_irregular_rows(whole))
        context.reward_success(whole.saved_node_count)
        settled.update(node for each in (whole, *parts) for column in each.columns for node in column[:-1])
        carried_counts.update({(column[-1], len(pair.wires)): pair.carried_count for column in whole.columns})
        candidates += [(pair.carried_count, part) for part in parts]
    return [each for _, each in sorted(candidates, key=lambda entry: (-entry[1].saved_node_count, entry[0]))]


def _select_pair(pairs: Iterator[Pair]) -> Pair | None:
    """Return the first of `pairs`, but prefer two steps of a loop to two of the cells that it calls."""
    first = next(pairs, None)
    if first is None or not first.candidate.has_distinct_shared_weights:
        return first
    return next((pair for pair in pairs if not pair.candidate.has_distinct_shared_weights), first)


class _PartnerIndex:
    """Indexes nodes by their signature and, for large blocks of equal layers, by those of their ancestors too."""

    def __init__(self, nodes: list[FoldNode], context: SearchContext) -> None:
        own = {node: context.get_signature(node) for node in nodes}
        numbers = Interner()
        wide = own
        for _ in range(_CONTEXT_DEPTH):
            wide = {node: numbers[own[node], *[wide[producer] for producer, _ in node.inputs]] for node in nodes}
        self._predecessors: list[dict[FoldNode, FoldNode | None]] = []
        for signatures in (own, wide):
            latest: dict[int, FoldNode] = {}
            self._predecessors.append(predecessors := {})
            for node, signature in signatures.items():
                predecessors[node] = latest.get(signature)
                latest[signature] = node

    def find_partners(self, end: FoldNode) -> list[FoldNode]:
        """Return earlier nodes that match `end`, the nearest first."""
        partners: dict[FoldNode, None] = {}
        for predecessors in self._predecessors:
            partner = predecessors[end]
            for _ in range(_MAX_PARTNERS):
                if partner is None:
                    break
                if partner.depth < end.depth:
                    partners[partner] = None
                partner = predecessors[partner]
        return sorted(partners, key=lambda node: -node.depth)


def _extend_backwards(pair: Pair) -> RepeatCandidate:
    context = pair.candidate.context
    wires = pair.wires
    rows = pair.list_rows()[::-1]
    taken = set(pair.candidate.cells)
    call = find_anchored_call(taken)
    has_calls = any(node.call and node.is_anchored for node in taken)
    last_weights, previous_weights = map(_list_shared_weights, rows)
    sharing = list(map(operator.eq, last_weights, previous_weights, strict=True))
    used_weights = {*last_weights, *previous_weights}
    while (row := _match_previous_row(rows[-1], wires, context)) and len(nodes := set(row) - taken) == len(row):
        weights = _list_shared_weights(row)
        if list(map(used_weights.__contains__, weights)) != sharing or not has_regular_entry((row, rows[-1]), wires):
            break
        if has_calls and (
            find_anchored_call(row)[: len(call)] != call or splits_call(nodes, len(call), ignores_consumers=True)
        ):
            break
        used_weights.update(weights)
        taken |= nodes
        rows.append(row)
    return RepeatCandidate(context, is_parallel=False, columns=list(zip(*reversed(rows), strict=True)))


def _list_shared_weights(row: Sequence[FoldNode]) -> list[Hashable]:
    return list(enumerate([name for node in row for name in node.shared_weights]))


def _match_previous_row(row: list[FoldNode], wires: Wires, context: SearchContext) -> list[FoldNode] | None:
    previous: dict[int, FoldNode] = {}
    for node, column in zip(row, wires, strict=True):
        for entry, wire in zip(node.inputs, column, strict=True):
            if wire.kind is WireKind.CARRIED and entry != (previous.setdefault(wire.column_index, entry[0]), wire.key):
                return None
    for column_index, (node, column) in enumerate(zip(row, wires, strict=True)):  # consumers come before producers
        counterpart = previous.get(column_index)
        if counterpart is None or context.get_signature(counterpart) != context.get_signature(node):
            return None
        for entry, later_entry, wire in zip(counterpart.inputs, node.inputs, column, strict=True):
            if wire.kind is WireKind.SHARED and entry != later_entry:
                return None
            if wire.kind is WireKind.INTERNAL and entry != (previous.setdefault(wire.column_index, entry[0]), wire.key):
                return None
    return [previous[column_index] for column_index in range(len(row))]


def _split_at_irregular_rows(whole: RepeatCandidate) -> Iterator[RepeatCandidate]:
    """Yield `whole` if it is valid, else `whole` without its first or last row, else its valid parts."""
    count = whole.row_count
    for start, stop in ((0, count), (0, count - 1), (1, count), (1, count - 1)):
        if stop - start >= min(count, 3) and (part := whole.slice_rows(start, stop)).complete():
            yield part
            return
    for start, stop in pairwise([0, *(row_index + 1 for row_index in whole.find_irregular_rows()), count]):
        if stop - start > 1 and (part := whole.slice_rows(start, stop)).complete():
            yield part
