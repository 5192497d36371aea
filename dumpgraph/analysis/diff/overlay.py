"""Both sides of a diff as one graph: the new one, with the removed layers and edges put back in."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from dumpgraph.analysis.diff.changes import UNPAIRED, Change, ChangeType, Diff
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Port

_REMOVED_PREFIX = "\0"
"""Keeps the names of removed weights apart from all others."""


class Overlay(NamedTuple):
    """Indices count in `graph.layers`."""

    graph: Graph
    changes: dict[int, list[Change]]
    edge_changes: dict[tuple[int, int], ChangeType]
    """ADDED or REMOVED, by producer and consumer. A removed edge that points backwards is not in `graph`."""


def build_overlay(diff: Diff) -> Overlay:
    """Return the union of the graphs of `diff`."""
    old = diff.old
    new = diff.new
    # Nodes are the new layers, and then the removed ones.
    removed = [index for index, partner in enumerate(diff.to_new) if partner == UNPAIRED]
    old_nodes = list(diff.to_new)
    for node, old_index in enumerate(removed, len(new.layers)):
        old_nodes[old_index] = node
    layers = [*new.layers, *(old.layers[index] for index in removed)]
    inputs: list[list[Port]] = [list(layer.inputs) for layer in new.layers] + [[] for _ in removed]
    old_edges = {
        (old_nodes[producer], node)
        for node, layer in zip(old_nodes, old.layers, strict=True)
        for producer, _ in layer.inputs
    }
    new_edges = {(producer, node) for node, layer in enumerate(new.layers) for producer, _ in layer.inputs}
    for node, layer in zip(old_nodes, old.layers, strict=True):
        for producer, output_index in layer.inputs:
            if (old_nodes[producer], node) not in new_edges and layers[old_nodes[producer]].outputs:
                inputs[node].append(
                    (old_nodes[producer], min(output_index, len(layers[old_nodes[producer]].outputs) - 1))
                )

    # A removed layer sorts right after the last of its producers.
    keys = [(node, -1) for node in range(len(layers))]
    for node in range(len(new.layers), len(layers)):
        keys[node] = max((keys[producer][0] for producer, _ in inputs[node]), default=-1), node
    order = sorted(range(len(layers)), key=keys.__getitem__)
    indices = {node: index for index, node in enumerate(order)}

    weights = dict(new.weights)
    merged: list[Layer] = []
    for node in order:
        ports = [
            (indices[producer], output_index)
            for producer, output_index in inputs[node]
            if indices[producer] < len(merged)
        ]
        merged.append(layer := layers[node].copy_with_inputs(ports))
        if node >= len(new.layers):
            layer.operands = None
            layer.aliases = ()
            weights |= {_REMOVED_PREFIX + name: old.weights[name] for name in layer.weights}
            layer.weights = [_REMOVED_PREFIX + name for name in layer.weights]

    changes = defaultdict(list)
    for change in (*diff.changes, *diff.consequences):
        changes[indices[old_nodes[change.old or 0] if change.new is None else change.new]].append(change)
    edge_changes = {
        (indices[producer], indices[consumer]): change_type
        for change_type, edges in (
            (ChangeType.REMOVED, old_edges - new_edges),
            (ChangeType.ADDED, new_edges - old_edges),
        )
        for producer, consumer in sorted(edges)
    }
    results = [(indices[producer], output_index) for producer, output_index in new.results]
    objective = [term._replace(layer=indices[term.layer]) for term in new.objective if term.layer is not None]
    return Overlay(
        replace(new, layers=merged, weights=weights, results=results, objective=objective), changes, edge_changes
    )
