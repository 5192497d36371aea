"""Count the parameters of a block so that a figure's counts add up, and mark shared and frozen weights."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import chain

from dumpgraph.diagram.numbers import format_parameters
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.shapes import Total

type _Names = tuple[str, ...]


def count_unused_parameters(graph: Graph) -> Total:
    """Return the parameters that count in the total of `graph` but at no layer."""
    used_names = chain.from_iterable([layer.weights for layer in graph.layers if layer.weights])
    return graph.parameters(graph.weights.keys() - used_names)


class ParameterCounter:
    """Attributes each weights of a graph to the first layer that uses it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._layer_names: dict[int, list[str]] = {}
        self._first_users: dict[str, int] = {}
        self._last_users: dict[str, int] = {}
        self._totals: dict[tuple[object, ...], Total] = {}
        for layer_index, layer in enumerate(graph.layers):
            if layer.weights:
                self._layer_names[layer_index] = [name for name in layer.weights if graph.weights[name].learnable]
                for name in layer.weights:
                    self._first_users.setdefault(name, layer_index)
                    self._last_users[name] = layer_index

    @cached_property
    def marked_layers(self) -> set[int]:
        """The indices of the layers with shared or frozen weights."""
        weights, last_users = self._graph.weights, self._last_users
        marked = {
            name for name, first in self._first_users.items() if first != last_users[name] or weights[name].frozen
        }
        return (
            {index for index, names in self._layer_names.items() if not marked.isdisjoint(names)} if marked else set()
        )

    def count_parameters(self, copies: Sequence[Sequence[int]]) -> Total:
        """Return the parameters that count at the layers of all `copies`."""
        names = self._layer_names
        indices = [layer_index for copy in copies for layer_index in copy if layer_index in names]
        return self._graph.parameters(name for i in indices for name in names[i] if self._first_users[name] == i)

    def describe_parameters(self, copies: Sequence[Sequence[int]], *, is_repeat: bool = False) -> tuple[str, list[str]]:
        """Return the count of one of `copies`, and the marks for shared and frozen weights."""
        names = self._layer_names
        if not any(map(names.__contains__, copies[0])):
            return "", []
        name_lists = [
            tuple(dict.fromkeys([name for layer_index in copy if layer_index in names for name in names[layer_index]]))
            for copy in copies
        ]
        if not any(name_lists):
            return "", []
        layer_indices = set(chain.from_iterable(copies))
        used_names = set(chain.from_iterable(name_lists))
        own_names = {name for name in used_names if self._first_users[name] in layer_indices}
        if len(own_names) < len(used_names):
            name_lists = [tuple([name for name in each if name in own_names]) for each in name_lists]
        text = self._format_count(name_lists, len(own_names), is_repeat=is_repeat)
        marks = []
        if len(own_names) < len(used_names):
            marks.append("reuses other weights" if own_names else "shared weights")
        elif "shared" not in text and any(self._last_users[name] not in layer_indices for name in own_names):
            marks.append("shared")
        frozen_flags = {self._graph.weights[name].frozen for name in used_names}
        if True in frozen_flags:
            marks.append("partly frozen" if False in frozen_flags else "frozen")
        return text, marks

    def describe_layers(self) -> Iterator[tuple[int, tuple[str, list[str]]]]:
        """Yield the index and the result of `describe_parameters` for each layer with weights."""
        format_total = cache(lambda total: format_parameters([total]))
        for index, names in self._layer_names.items():
            if index in self.marked_layers:
                yield index, self.describe_parameters([[index]])
            else:
                yield index, (format_total(self._count_weights(names)), [])

    def _format_count(self, name_lists: list[_Names], name_count: int, *, is_repeat: bool) -> str:
        distinct = list(dict.fromkeys(name_lists))
        if not name_count:
            return ""
        if sum(map(len, distinct)) > name_count or () in distinct:
            total = format_parameters([self._count_weights(list(dict.fromkeys(chain.from_iterable(distinct))))])
            return f"{total} in total, partly shared"
        text = format_parameters(list(dict.fromkeys(map(self._count_weights, distinct))))
        if not text or len(distinct) == len(name_lists):
            return f"{text} each" if text and is_repeat else text
        return f"{text}, shared" if len(distinct) == 1 else f"{text} in each of {len(distinct):,} shared sets"

    def _count_weights(self, names: Sequence[str]) -> Total:
        key = tuple(map(self._graph.weights.__getitem__, names))
        if key not in self._totals:
            self._totals[key] = self._graph.parameters(names)
        return self._totals[key]
