"""The edges between layers, the layers that LBANN inserts, and the execution order.

A row is a layer's index in LBANN's list: those of the file, then the evaluation, dummy and split layers.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from dumpgraph.diagnostics import Diagnostic, Severity, SourceLocation
from dumpgraph.frontends.lbann.experiment import LayerTable
from dumpgraph.frontends.lbann.objective import UnresolvedTerm
from dumpgraph.frontends.lbann.rules import has_single_output
from dumpgraph.ir.graph import TermKind
from dumpgraph.text import find_close_match, format_close_match, quote_text

_MAX_SUGGESTIONS = 10
_MAX_REPORTED_CYCLES = 10
_MAX_CYCLE_NAMES = 30
_UNVISITED, _ACTIVE, _FINISHED = range(3)


class Topology:
    """Resolves the names in `table` to rows, and sorts the rows. Errors go to `diagnostics`."""

    def __init__(self, table: LayerTable, layer_terms: Sequence[UnresolvedTerm], diagnostics: list[Diagnostic]) -> None:
        self.table = table
        self._diagnostics = diagnostics
        self.declared_count = len(table.names)
        self.faulty_rows: set[int] = set()
        self.unchecked_rows: set[int] = set()
        """Layers that may lack an edge because of another layer's error. Checking them would repeat that error."""
        self._unknown_references: dict[str, list[tuple[str, SourceLocation]]] = defaultdict(list)
        self.rows = self._index_names()

        self.input_rows = [row for row, spec in enumerate(table.specs) if spec.type == "input"]
        self.repeated_parents: dict[int, int] = {}
        self.parents, self.children = self._build_edges()
        self.hints = self._resolve_hints()
        self.evaluated_rows: list[int] = []
        """The layer that each of `layer_terms` reads."""
        self.implicit_layers: list[tuple[str, int]] = []
        """The type of each layer that LBANN inserts, and the row of the layer that it reads."""
        self._insert_evaluations(layer_terms)
        self._report_unknown_references()
        self.order = self._sort_topologically(self._insert_dummies_and_splits())
        self.declared_order = [row for row in self.order if row < self.declared_count]

    def identify_hint(self, row: int) -> str:
        """Identify the pooling layer that is the hint of `row`, if possible without its name, which may change.

        `upstream pooling 1` is the nearest pooling layer among the ancestors of `row`.
        """
        hint_row = self.hints[row]
        visited = {row}
        frontier = {row}
        pooling_count = 0
        while frontier and hint_row not in visited:
            frontier = {parent for each in frontier for parent in self.parents[each]} - visited
            visited |= frontier
            pooling_rows = [each for each in frontier if self.table.specs[each].type == "pooling"]
            pooling_count += len(pooling_rows)
            if pooling_rows == [hint_row]:
                return f"upstream pooling {pooling_count}"
        return self.table.names[hint_row]

    def describe_layer(self, row: int) -> str:
        """Return the type and the name of the layer at `row`, as the subject of a message."""
        return f"{self.table.specs[row].type or 'layer'} {quote_text(self.table.names[row])}"

    def _report_error(self, row: int, text: str, *details: str) -> None:
        self.faulty_rows.add(row)
        self._diagnostics.append(
            Diagnostic(Severity.ERROR, f"{self.describe_layer(row)} {text}", self.table.get_location(row), details)
        )

    def _index_names(self) -> dict[str, int]:
        names = self.table.names
        rows = dict(zip(names, range(len(names)), strict=True))
        if len(f"<{''.join(names)}>".split(maxsplit=1)) > 1:
            for row, name in enumerate(names):
                if name.split() != [name]:
                    self._report_error(row, "has whitespace in its name")
        if len(rows) < len(names):
            rows = {}
            for row, name in enumerate(names):
                first_row = rows.setdefault(name, row)
                if first_row != row:
                    self._report_error(
                        row, "has the name of another layer", f"the other is at {self.table.get_location(first_row)}"
                    )
                    self.unchecked_rows.add(first_row)
                    names[row] = f"{name} #{row}"  # a graph needs unique names
        return rows

    def _resolve_names(self, role: str, column: list[Sequence[str]]) -> list[list[int]]:
        rows = self.rows
        try:
            return [[rows[names[0]]] if len(names) == 1 else [rows[name] for name in names] for names in column]
        except KeyError:
            for row, names in enumerate(column):
                for name in names:
                    if name not in rows:
                        self._add_unknown_reference(row, role, name)
            return [[rows[name] for name in names if name in rows] for names in column]

    def _add_unknown_reference(self, row: int, role: str, name: str) -> None:
        self.faulty_rows.add(row)
        self._unknown_references[name].append(
            (f"{self.describe_layer(row)} has the unknown {role}", self.table.get_location(row))
        )

    def _build_edges(self) -> tuple[list[list[int]], list[list[int]]]:
        parents = self._resolve_names("parent", self.table.parents)
        children = self._resolve_names("child", self.table.children)
        for row, neighbors in enumerate(parents):
            if len(neighbors) > 1 and len(set(neighbors)) < len(neighbors):
                [(repeated_parent, _)] = Counter(neighbors).most_common(1)
                if repeated_parent != row:
                    self.repeated_parents[row] = repeated_parent
        return _merge_edge_lists(parents, children), _merge_edge_lists(children, parents)

    def _resolve_hints(self) -> dict[int, int]:
        hint_names = {spec: hint for spec in self.table.distinct_specs if (hint := spec.message.hint_layer)}
        hints = {}
        for row, spec in enumerate(self.table.specs if hint_names else ()):
            if spec in hint_names:
                if hint_names[spec] in self.rows:
                    hints[row] = self.rows[hint_names[spec]]
                else:
                    self._add_unknown_reference(row, "hint_layer", hint_names[spec])
        return hints

    def _insert_evaluations(self, layer_terms: Sequence[UnresolvedTerm]) -> None:
        for kind, name, _, location in layer_terms:
            row = self.rows.get(name)
            if row is None:
                referrer = "the objective" if kind is TermKind.LOSS else "a metric"
                self._unknown_references[name].append((f"{referrer} has the unknown layer", location))
                continue
            self.evaluated_rows.append(row)
            if self.table.specs[row].type != "evaluation":
                self.children[row].append(self.declared_count + len(self.implicit_layers))
                self.implicit_layers.append(("evaluation", row))

    def _report_unknown_references(self) -> None:
        """Report one error for each name, however many layers use it."""
        for count, (name, uses) in enumerate(self._unknown_references.items()):
            close_match = find_close_match(name, self.rows) if count < _MAX_SUGGESTIONS else None
            if close_match is not None:
                self.unchecked_rows.add(self.rows[close_match])
            (text, location), *others = uses
            details = tuple(f"it is also named at {other}" for _, other in others[:3])
            self._diagnostics.append(
                Diagnostic(
                    Severity.ERROR, f"{text} {quote_text(name)}{format_close_match(close_match)}", location, details
                )
            )

    def _insert_dummies_and_splits(self) -> list[list[int]]:
        """Return the successors of every row. `children` does not gain these layers."""
        specs = self.table.specs
        single_output_specs = set(filter(has_single_output, self.table.distinct_specs))
        successors: list[list[int]] = self.children + [[]] * len(self.implicit_layers)
        fanout_rows = [
            row
            for row, children in enumerate(self.children)
            if len(children) != 1 and specs[row] in single_output_specs
        ]
        for type_name, has_children in (("dummy", False), ("split", True)):
            for row in fanout_rows:
                if bool(self.children[row]) == has_children:
                    successors[row] = [len(successors)]
                    successors.append(self.children[row])
                    self.implicit_layers.append((type_name, row))
        rows_by_hint = defaultdict(list)
        for row, hint in self.hints.items():
            rows_by_hint[hint].append(row)
        for hint, rows in rows_by_hint.items():
            successors[hint] = successors[hint] + rows
        return successors

    def _sort_topologically(self, successors: list[list[int]]) -> list[int]:
        in_order = all(row < target for row, targets in enumerate(successors) for target in targets)
        order = list(range(len(successors))) if in_order else self._sort_depth_first(successors)
        inputs = set(self.input_rows)
        return [row for row in order if row in inputs] + [row for row in order if row not in inputs]

    def _sort_depth_first(self, successors: list[list[int]]) -> list[int]:
        """Return the reverse postorder. As in LBANN, roots are visited ascending, and successors descending."""
        state = [_UNVISITED] * len(successors)
        postorder: list[int] = []
        cycle_count = 0
        stack = list(reversed(range(len(successors))))  # ~row stands for the end of row's visit
        while stack:
            row = stack.pop()
            if row < 0:
                postorder.append(~row)
                state[~row] = _FINISHED
            elif state[row] == _UNVISITED:
                state[row] = _ACTIVE
                stack.append(~row)
                targets = successors[row]
                stack += targets if len(targets) == 1 else sorted(targets)
            elif state[row] == _ACTIVE:
                cycle_count += 1
                if cycle_count <= _MAX_REPORTED_CYCLES and row not in self.faulty_rows:
                    self._report_cycle([~entry for entry in stack[stack.index(~row) :] if entry < 0])
        postorder.reverse()
        return postorder

    def _report_cycle(self, path: list[int]) -> None:
        rows = [row for row in path if row < self.declared_count]
        names = [self.table.names[row] for row in rows[:_MAX_CYCLE_NAMES]]
        if len(rows) > len(names):
            names.append(f"{len(rows) - len(names)} more")
        self._report_error(rows[0], "is part of a cycle", " -> ".join([*names, names[0]]))
        self.faulty_rows.update(rows)


def _merge_edge_lists(edge_lists: list[list[int]], reverse_lists: list[list[int]]) -> list[list[int]]:
    """Return each row's own list, then the rows that name it in `reverse_lists`, without duplicates or self-loops."""
    merged_lists: list[list[int]] = [[] for _ in edge_lists]
    for row, neighbors in enumerate(reverse_lists):
        for other in neighbors:
            merged_lists[other].append(row)
    for row, neighbors in enumerate(edge_lists):
        others = merged_lists[row]
        if neighbors != others or row in neighbors or (len(neighbors) > 1 and len(set(neighbors)) < len(neighbors)):
            merged = dict.fromkeys(neighbors + others)
            merged.pop(row, None)
            merged_lists[row] = list(merged)
    return merged_lists
