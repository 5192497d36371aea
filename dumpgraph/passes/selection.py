"""Extract a subgraph: the neighbourhood of some layers, or everything but the losses."""

import re
from collections.abc import Set
from dataclasses import replace
lazy from fnmatch import translate

from dumpgraph.diagnostics import create_error
from dumpgraph.ir.builder import GraphRewriter
from dumpgraph.ir.consumers import index_consumers
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import WeightsOperand
from dumpgraph.ir.shapes import Total

_PLACEHOLDER = Op("elsewhere", OpCode.INPUT, Kind.INPUT, traits=OpTraits(title="…"))


def extract_subgraph(graph: Graph, selected: Set[int]) -> Graph:
    """Return the `selected` layers. They read the rest through placeholders, and what the rest reads is a result."""
    read_inside = {port for index in selected for port in graph.layers[index].inputs}
    read_outside = {port for index, layer in enumerate(graph.layers) if index not in selected for port in layer.inputs}
    rewriter = GraphRewriter(replace(graph, objective=[term for term in graph.objective if term.layer in selected]))
    for layer_index in sorted({*selected, *(producer for producer, _ in read_inside)}):
        if layer_index in selected:
            rewriter.copy_layer(layer_index)
        else:
            layer = graph.layers[layer_index]
            rewriter.add_layer(Layer(layer.name, _PLACEHOLDER, (), layer.outputs, line=layer.line), (layer_index,))
    results = dict.fromkeys([*graph.results, *sorted(read_outside - read_inside)])
    subgraph = rewriter.finish(port for port in results if port[0] in selected)
    used_names = {name for layer in subgraph.layers for name in layer.weights}
    operands = (operand for layer in subgraph.layers for operand in layer.operands or ())
    used_names.update(name for operand in operands if isinstance(operand, WeightsOperand) for name in operand.names)
    subgraph.weights = {name: weights for name, weights in graph.weights.items() if name in used_names}
    subgraph.part = True
    return subgraph


def match_layers(graph: Graph, pattern: str) -> set[int]:
    """Return the indices of the layers that `pattern` matches: as a glob, else exactly, else as a substring."""
    names = [layer.name for layer in graph.layers]
    matches = {index for index, name in enumerate(names) if name == pattern}
    if any(wildcard in pattern for wildcard in "*?["):
        match_glob = re.compile(translate(pattern)).match
        return matches | {index for index, name in enumerate(names) if match_glob(name)}
    return matches or {index for index, name in enumerate(names) if pattern in name}


def select_neighborhood(graph: Graph, matches: Set[int], radius: int) -> Graph:
    """Return the layers at `matches`, and those within `radius` steps. Only computations are steps."""
    selected = set(matches)
    producers = [[producer for producer, _ in layer.inputs] for layer in graph.layers]
    for neighbors in (producers, index_consumers(graph.layers)):  # up or down, but not up and then into every sibling
        frontier = list(matches)
        visited = set(matches)
        for _ in range(min(radius, len(graph.layers))):
            next_frontier: list[int] = []
            for layer_index in frontier:
                for neighbor in neighbors[layer_index]:
                    if neighbor not in visited:
                        visited.add(neighbor)
                        (next_frontier if graph.layers[neighbor].is_computation else frontier).append(neighbor)
            frontier = next_frontier
        selected |= visited
    return extract_subgraph(graph, selected)


def remove_losses(graph: Graph) -> Graph:
    """Remove the losses and metrics, what follows them, and what only feeds them, such as the labels."""
    layers = graph.layers
    consumers = index_consumers(layers)
    scored = set(graph.scored)
    learns = [bool(layer.weights) and graph.parameters(layer.weights) != Total(0) for layer in layers]
    follows_learning = learns.copy()
    for index, layer in enumerate(layers):
        follows_learning[index] |= any(follows_learning[producer] for producer, _ in layer.inputs)
    precedes_learning = learns.copy()
    for index in reversed(range(len(layers))):
        precedes_learning[index] |= any(precedes_learning[consumer] for consumer in consumers[index])

    removed: set[int] = set()
    for index, layer in enumerate(layers):
        follows_loss = any(producer in removed for producer, _ in layer.inputs)
        if (layer.op.kind is Kind.LOSS or index in scored or follows_loss) and not precedes_learning[index]:
            removed.add(index)
    for index in reversed(range(len(layers)) if any(learns) else ()):
        layer = layers[index]
        # A sum of two learned paths is the end of the network; a difference from the labels is not.
        joins_learned_paths = sum(follows_learning[producer] for producer, _ in layer.inputs) > 1
        is_arithmetic = not layer.is_computation or layer.op.kind in (Kind.MATH, Kind.JOIN)
        only_feeds_losses = consumers[index] and removed.issuperset(consumers[index]) and not learns[index]
        if only_feeds_losses and ((is_arithmetic and not joins_learned_paths) or not follows_learning[index]):
            removed.add(index)
    if len(removed) == len(layers):
        raise create_error(f"{graph.name} has nothing but losses and metrics")
    return extract_subgraph(graph, set(range(len(layers))) - removed) if removed else graph
