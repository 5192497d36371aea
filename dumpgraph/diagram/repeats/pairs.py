"""Match two consecutive copies of a block, by walking back in lockstep from a node at the end of each."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from dumpgraph.diagram.repeats.candidates import Column, RepeatCandidate, SearchContext, Wire, WireKind
from dumpgraph.diagram.repeats.nodes import FoldInput, FoldNode, find_anchored_call

type Wires = list[list[Wire]]


class Pair(NamedTuple):
    """A candidate with two rows. Its first `carried_count` columns are carried, and consumers precede producers."""

    candidate: RepeatCandidate
    wires: Wires
    carried_count: int

    def list_rows(self) -> list[list[FoldNode]]:
        """Return the earlier row and the later one."""
        return list(map(list, zip(*self.candidate.columns, strict=True)))


class PairMatcher:
    """Adds module calls whole, because a block with two results has nodes that one of them does not depend on."""

    def __init__(self, nodes: list[FoldNode], context: SearchContext) -> None:
        self._context = context
        self._members: dict[int, dict[FoldNode, int]] = defaultdict(dict)
        """The anchored nodes of each call, with their indices in execution order."""
        self._pairs_by_calls: dict[tuple[int, ...], Pair | None] = {}
        anchored = [node for node in nodes if node.is_anchored and node.call]
        for node in sorted(anchored, key=lambda node: min(each.visible[0] for each in node.iterate_fused_nodes())):
            for call in node.call:
                self._members[call][node] = len(self._members[call])

    def match_pair(self, partner: FoldNode, end: FoldNode) -> Pair | None:
        """Return the two copies that end in `partner` and `end`, if the later one reads `partner`."""
        column = partner, end
        depth = len(find_anchored_call(column))
        calls = self._find_calls(column, depth)
        if calls is None:
            return None
        if not calls:
            pair = self._grow_pair(column, depth)
        elif calls in self._pairs_by_calls:
            pair = self._pairs_by_calls[calls]
        else:
            pair = self._pairs_by_calls[calls] = self._grow_pair(column, depth)
        return pair if pair and column in pair.candidate.columns[: pair.carried_count] else None

    def _find_calls(self, column: Column, depth: int) -> tuple[int, ...] | None:
        """Return the calls at `depth` around the nodes of `column`, or None if the nodes do not correspond in them."""
        calls = tuple([node.call[depth] for node in column if node.is_anchored and len(node.call) > depth])
        if not calls:
            return ()
        if len(set(calls)) != 2:
            return None
        first, second = (self._members[call] for call in calls)
        return calls if len(first) == len(second) and first[column[0]] == second[column[1]] else None

    def _expand_column(self, column: Column, depth: int) -> list[Column]:
        calls = self._find_calls(column, depth)
        if calls is None:
            return []
        return list(zip(*(self._members[call] for call in calls), strict=True)) or [column]

    def _grow_pair(self, column: Column, depth: int) -> Pair | None:
        grown = RepeatCandidate(self._context, is_parallel=False)
        is_valid = grown.add_with_producers(column, partial(self._expand_column, depth=depth))
        if not is_valid or (wires := grown.find_wires()) is None:
            return None
        # Keep only the columns that the next copy depends on.
        carried = dict.fromkeys(wire.column_index for each in wires for wire in each if wire.kind is WireKind.CARRIED)
        order = list(carried)
        new_indices = {column_index: index for index, column_index in enumerate(order)}
        for column_index in order:  # the list grows
            for wire in wires[column_index]:
                if wire.kind is WireKind.INTERNAL and wire.column_index not in new_indices:
                    new_indices[wire.column_index] = len(order)
                    order.append(wire.column_index)
        pair = Pair(
            RepeatCandidate(self._context, is_parallel=False, columns=[grown.columns[index] for index in order]),
            [[Wire(kind, new_indices.get(index, -1), key) for kind, index, key in wires[each]] for each in order],
            len(carried),
        )
        if not carried or not has_regular_entry(pair.list_rows(), pair.wires):
            return None
        return pair if pair.candidate.is_aligned_with_calls(ignores_consumers=True) else None


def has_regular_entry(rows: Sequence[Sequence[FoldNode]], wires: Wires) -> bool:
    """Return whether the first of two `rows` can start a repeat: its inputs are equal where the second's are."""
    entries: dict[Wire, FoldInput] = {}
    entries_by_slice: dict[Hashable, FoldInput] = {}
    for node, next_node, column in zip(*rows, wires, strict=True):
        for input_index, (entry, wire) in enumerate(zip(node.inputs, column, strict=True)):
            if wire.kind is WireKind.CARRIED:
                entries.setdefault(wire, entry)
                # Two slices of one tensor have one wire, but different paths.
                path = next_node.copies[0].inputs[input_index][2] if next_node.copies else None
                if entries_by_slice.setdefault((wire, path), entry) != entry:
                    return False
    distinct_entries = {(wire.column_index, entry) for wire, entry in entries.items()}
    producers = {(column_index, entry[0]) for column_index, entry in distinct_entries}
    return len(distinct_entries) == len(entries) and len(producers) == len({wire.column_index for wire in entries})
