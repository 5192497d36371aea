"""Number the module calls of a graph."""

import itertools
from collections.abc import Iterable, Sequence

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.signatures import Interner

type CallPath = tuple[int, ...]
"""A number for each module call around a layer, outermost first. No two calls of a graph share one."""


def number_calls(graph: Graph) -> list[CallPath]:
    """Return the call path of each layer of `graph`."""
    layers = graph.layers
    if graph.recorded_version == 1:
        return _number_scope_runs(layers)
    numbers = Interner()
    paths_by_call: dict[tuple[tuple[str, ...], tuple[int, ...]], CallPath] = {}
    paths: list[CallPath] = [()] * len(layers)
    for layer_index, layer in enumerate(layers):
        if layer.scope:
            if (key := (layer.scope, layer.call)) not in paths_by_call:
                depths = range(1, len(layer.scope) + 1)
                paths_by_call[key] = tuple([numbers[layer.get_call(depth)] for depth in depths])
            paths[layer_index] = paths_by_call[key]
    return paths


def _number_scope_runs(layers: Sequence[Layer]) -> list[CallPath]:
    """Format version 1 records no calls, so consecutive layers in one scope count as one call."""
    numbers = itertools.count()
    paths: list[CallPath] = []
    scope: tuple[str, ...] = ()
    path: CallPath = ()
    for layer in layers:
        if layer.scope != scope:
            depths = range(1, len(layer.scope) + 1)
            path = tuple(
                [path[depth - 1] if layer.scope[:depth] == scope[:depth] else next(numbers) for depth in depths]
            )
            scope = layer.scope
        paths.append(path)
    return paths


def find_common_call(paths: Iterable[CallPath]) -> CallPath:
    """Return the innermost call that contains all of `paths`."""
    distinct = set(paths) or {()}
    lowest = min(distinct)
    highest = max(distinct)
    return next((lowest[:depth] for depth, number in enumerate(lowest) if number != highest[depth]), lowest)
