"""Put chosen layers into modules of their own, or take them out of the graph."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from dataclasses import replace
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from dumpgraph.ir.builder import GraphRewriter
from dumpgraph.ir.consumers import index_consumers
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.names import is_generated_name
from dumpgraph.ir.opcodes import Kind, OpCode

_OMISSION = Op("hidden", OpCode.IDENTITY, Kind.DATA_MOVEMENT, traits=OpTraits(title="…"))


class NewModule(NamedTuple):
    """A module to put around the layers at `indices`."""

    name: str
    type: str
    indices: Sequence[int]


def split_into_runs(graph: Graph, selected: Set[int]) -> list[list[int]]:
    """Return the connected or consecutive sets of `selected` layers, with the anonymous layers that connect them."""
    layers = graph.layers
    is_anonymous = [not layer.is_computation or is_generated_name(layer.name) for layer in layers]
    below = set(selected)
    for index, layer in enumerate(layers):
        if is_anonymous[index] and any(producer in below for producer, _ in layer.inputs):
            below.add(index)
    members = set(selected)
    for index in sorted(below, reverse=True):
        if index in members:
            members.update(producer for producer, _ in layers[index].inputs if producer in below)

    roots = {index: index for index in members}

    def find_root(index: int) -> int:
        while roots[index] != index:
            roots[index] = roots[roots[index]]
            index = roots[index]
        return index

    previous: list[int] = []
    for index, layer in enumerate(layers):
        if index in members:
            for other in (*previous, *(producer for producer, _ in layer.inputs if producer in members)):
                roots[find_root(index)] = find_root(other)
            previous = [index]
        elif layer.is_computation:
            previous = []
    runs = defaultdict(list)
    for index in sorted(members):
        runs[find_root(index)].append(index)
    return list(runs.values())


def insert_modules(graph: Graph, modules: Iterable[NewModule]) -> Graph:
    """Return `graph` with each of `modules` inside the innermost module call that holds all its layers."""
    layers = list(graph.layers)
    scope_types = dict(graph.scope_types)
    call_counts = Counter[object]()
    for name, type_name, indices in modules:
        first = layers[indices[0]]
        depth = len(first.scope)
        while any(layers[index].get_call(depth) != first.get_call(depth) for index in indices):
            depth -= 1
        call_counts[key := (first.get_call(depth), name)] += 1
        scope_types[*first.scope[:depth], name] = type_name
        for index in indices:
            layer = layers[index] = layers[index].copy_with_inputs(layers[index].inputs)
            old_scope, call = layer.scope, layer.call or (0,) * len(layer.scope)
            layer.scope = *old_scope[:depth], name, *old_scope[depth:]
            layer.call = *call[:depth], call_counts[key] - 1, *call[depth:]
            for stop in range(depth + 1, len(old_scope) + 1):
                scope_types[layer.scope[: stop + 1]] = scope_types.get(old_scope[:stop], "")
    return replace(graph, layers=layers, scope_types=scope_types)


def sort_by_module(graph: Graph) -> Graph:
    """Return `graph` with the layers of each outermost module call consecutive, as far as the edges allow."""
    layers = graph.layers
    starts: dict[object, int] = {}
    groups = [starts.setdefault(layer.get_call(1) or index, index) for index, layer in enumerate(layers)]
    members = defaultdict(list)
    pending_counts = Counter[int]()
    for index, layer in enumerate(layers):
        members[groups[index]].append(index)
        pending_counts[groups[index]] += len({each for each, _ in layer.inputs if groups[each] != groups[index]})
    consumers = index_consumers(layers)
    ready = [group for group in members if not pending_counts[group]]
    heapify(ready)
    rewriter = GraphRewriter(graph)
    copied: set[int] = set()
    uncopied = (index for index in range(len(layers)) if index not in copied)
    while len(copied) < len(layers):
        for index in members[heappop(ready)] if ready else [next(uncopied)]:  # else the calls form a cycle
            if index not in copied:
                copied.add(index)
                rewriter.copy_layer(index)
                for group in (groups[each] for each in set(consumers[index]) if groups[each] != groups[index]):
                    pending_counts[group] -= 1
                    if not pending_counts[group]:
                        heappush(ready, group)
    return rewriter.finish()


def omit_layers(graph: Graph, omitted: Collection[int]) -> Graph:
    """Return `graph` without the `omitted` layers. One that joins or resizes tensors leaves a placeholder."""
    rewriter = GraphRewriter(graph)
    for index, layer in enumerate(graph.layers):
        if index not in omitted:
            rewriter.copy_layer(index)
        elif len(layer.inputs) == 1 and list(layer.outputs) == [graph.tensor(layer.inputs[0])]:
            rewriter.replace_all_uses((index, 0), rewriter.map_port(layer.inputs[0]))
        else:
            inputs = list(map(rewriter.map_port, layer.inputs))
            rewriter.add_layer(
                Layer("…", _OMISSION, inputs, layer.outputs, scope=layer.scope, call=layer.call), [index]
            )
    result = rewriter.finish()
    used_names = {name for layer in result.layers for name in layer.weights}
    lost_names = {name for index in omitted for name in graph.layers[index].weights} - used_names
    result.weights = {name: weights for name, weights in graph.weights.items() if name not in lost_names}
    result.part |= bool(lost_names) or any(graph.layers[index].macs != 0 for index in omitted)
    return result
