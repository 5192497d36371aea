"""A candidate repeat as a table, with a row for each copy and a column for each node of the block.

A candidate is valid if the nodes of each column match, and each input is wired the same way in all rows.
"""

from collections.abc import Callable, Collection, Hashable, Sequence
from enum import Enum, auto
from heapq import heappop, heappush
from typing import NamedTuple

from dumpgraph.diagram.repeats.nodes import FoldInput, FoldNode, find_anchored_call

type Column = tuple[FoldNode, ...]

_MIN_REWARDED_NODES = 8


class WireKind(Enum):
    """Where the copies take one input from."""

    SHARED = auto()  # all read the same node outside the repeat
    INTERNAL = auto()  # each reads a node of its own
    CARRIED = auto()  # each reads the previous copy, and the first reads a node outside


class Wire(NamedTuple):
    """One input of a column."""

    kind: WireKind
    column_index: int = -1
    key: Hashable = None


class SearchContext:
    """What the candidates of one search share. The step budget keeps the search linear on any graph."""

    def __init__(self, get_signature: Callable[[FoldNode], int], node_count: int) -> None:
        self.get_signature = get_signature
        self.remaining_steps = node_count + 80_000

    def reward_success(self, saved_node_count: int) -> None:
        """Extend the budget, which therefore runs out early only where nothing large repeats."""
        if saved_node_count >= _MIN_REWARDED_NODES:
            self.remaining_steps += 60 * saved_node_count


class RepeatCandidate:
    """A table of matching nodes that grows column by column."""

    def __init__(self, context: SearchContext, *, is_parallel: bool, columns: Sequence[Column] = ()) -> None:
        self.context = context
        self.is_parallel = is_parallel
        self.columns: list[Column] = []
        self.cells: dict[FoldNode, tuple[int, int]] = {}
        """The column index and the row index of each node."""
        for column in columns:
            self._append_column(column)

    @property
    def row_count(self) -> int:
        """The number of copies."""
        return len(self.columns[0])

    @property
    def saved_node_count(self) -> int:
        """The number of nodes that folding removes."""
        return (self.row_count - 1) * len(self.columns)

    @property
    def has_distinct_shared_weights(self) -> bool:
        """Whether the rows use different weights, each of which other layers use too."""
        return any(column[0].shared_weights != column[1].shared_weights for column in self.columns)

    def slice_rows(self, start: int, stop: int) -> RepeatCandidate:
        """Return a candidate of the rows from `start` to `stop`."""
        columns = [column[start:stop] for column in self.columns]
        return RepeatCandidate(self.context, is_parallel=self.is_parallel, columns=columns)

    def find_wire(self, inputs: Sequence[FoldInput]) -> Wire | None:
        """Return how `inputs`, one for each row, are wired, if their producers need no further column."""
        producer, key = inputs[-1]
        cell = self.cells.get(producer)
        if cell is None:
            return Wire(WireKind.SHARED) if inputs.count(inputs[0]) == len(inputs) else None
        column_index, row_index = cell
        expected = [(node, key) for node in self.columns[column_index]]
        if row_index == len(inputs) - 1 and list(inputs) == expected:
            return Wire(WireKind.INTERNAL, column_index, key)
        if not self.is_parallel and list(inputs[1:]) == expected[:-1] and inputs[0][0] not in self.cells:
            return Wire(WireKind.CARRIED, column_index, key)
        return None

    def find_wires(self) -> list[list[Wire]] | None:
        """Return the wire of each input of each column, or None if one is irregular."""
        table = []
        for column in self.columns:
            wires = [self.find_wire(inputs) for inputs in _transpose_inputs(column)]
            table.append([wire for wire in wires if wire is not None])
            if len(table[-1]) < len(wires):
                return None
        return table

    def add_with_producers(
        self, column: Column, expand: Callable[[Column], Sequence[Column]] = lambda each: [each]
    ) -> bool:
        """Add `column`, and everything that only its nodes read. After False the candidate is invalid.

        `expand` returns the columns to add for one, or none if the candidate cannot have it.
        """
        pending: list[tuple[int, int, tuple[FoldInput, ...]]] = [(0, 0, tuple((node, None) for node in column))]
        push_count = 0
        while pending:
            inputs = heappop(pending)[2]
            if self.find_wire(inputs) is not None:
                continue
            column, keys = zip(*inputs, strict=True)
            if len(set(keys)) > 1 or not (columns := expand(column)):
                return False
            for column in columns:
                if not self._is_valid_column(column):
                    return False
                self._append_column(column)
                for inputs in _transpose_inputs(column):
                    push_count += 1
                    # The deepest first, so that a copy is complete before the walk reaches the previous one.
                    heappush(pending, (0 if self.is_parallel else -inputs[-1][0].depth, push_count, inputs))
        return bool(self.columns)

    def complete(self) -> bool:
        """Add the consumers that each copy has, such as a loss at every time step. Return whether that is valid."""
        for column in self.columns:  # the list grows
            inner_nodes = column if self.is_parallel else column[:-1]
            if all(consumer in self.cells for node in inner_nodes for consumer in node.consumers):
                continue
            common = set(column[0].consumers).intersection(*(node.consumers for node in column))
            for consumer in column[0].consumers:
                if consumer not in self.cells and consumer not in common:
                    matches = self._match_consumers(column, consumer)
                    if matches is None or not self.add_with_producers(matches):
                        return False
        return not self.find_irregular_rows() and self.find_wires() is not None and self.is_aligned_with_calls()

    def find_irregular_rows(self) -> list[int]:
        """Return the rows with an outside consumer that not all rows have. The last of a series may have any."""
        row_indices: set[int] = set()
        for column in self.columns:
            outside = [{consumer for consumer in node.consumers if consumer not in self.cells} for node in column]
            common = set.intersection(*outside)
            row_indices.update(row_index for row_index, consumers in enumerate(outside) if consumers != common)
        return sorted(row_indices - {-1 if self.is_parallel else self.row_count - 1})

    def is_aligned_with_calls(self, *, ignores_consumers: bool = False) -> bool:
        """Return whether no row starts or ends inside a module call."""
        if not any(node.call for column in self.columns for node in column[:2]):
            return True
        depth = len(find_anchored_call(self.cells))
        rows = zip(*self.columns, strict=True)
        return not any(splits_call(set(row), depth, ignores_consumers=ignores_consumers) for row in rows)

    def _match_consumers(self, column: Column, template: FoldNode) -> Column | None:
        get_signature = self.context.get_signature
        signature = get_signature(template)
        input_index = next(index for index, (producer, _) in enumerate(template.inputs) if producer is column[0])
        matches = [template]
        for node in column[1:]:
            self.context.remaining_steps -= len(node.consumers)
            equal = (each for each in node.consumers if get_signature(each) == signature and each not in self.cells)
            match = next((consumer for consumer in equal if consumer.inputs[input_index][0] is node), None)
            if match is None:
                return None
            matches.append(match)
        return tuple(matches)

    def _is_valid_column(self, column: Column) -> bool:
        return (
            self.context.remaining_steps > 0
            and len(set(map(self.context.get_signature, column))) == 1
            and len(set(column)) == len(column)
            and self.cells.keys().isdisjoint(column)
            and (not column[0].shared_weights or _is_shared_uniformly(column))
        )

    def _append_column(self, column: Column) -> None:
        column_index = len(self.columns)
        self.columns.append(column)
        self.cells.update([(node, (column_index, row_index)) for row_index, node in enumerate(column)])
        self.context.remaining_steps -= len(column)


def splits_call(row: Collection[FoldNode], depth: int, *, ignores_consumers: bool) -> bool:
    """Return whether an edge connects `row` to another node of one of its module calls at `depth`."""
    for node in row:
        if node.is_anchored and len(node.call) > depth:
            call = node.call[: depth + 1]
            neighbors = [producer for producer, _ in node.inputs]
            if not ignores_consumers:
                neighbors += node.consumers
            if any(each.is_anchored and each.call[: depth + 1] == call and each not in row for each in neighbors):
                return True
    return False


def _is_shared_uniformly(column: Column) -> bool:
    """Each weights operand must be the same in all rows, or different in all."""
    operands = zip(*[node.shared_weights for node in column], strict=True)
    return all(len(set(names)) in (1, len(column)) for names in operands)


def _transpose_inputs(column: Column) -> zip[tuple[FoldInput, ...]]:
    return zip(*[node.inputs for node in column], strict=True)
