"""Apply the options that change the structure of a figure."""

from itertools import groupby

from dumpgraph.diagnostics import create_error
from dumpgraph.diagram.matching import find_matches
from dumpgraph.diagram.options import Options
from dumpgraph.diagram.panels.tree import iterate_block_occurrences
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.names import UniqueNames
from dumpgraph.passes.contraction import collapse_modules
from dumpgraph.passes.grouping import NewModule, insert_modules, omit_layers, sort_by_module, split_into_runs


def edit_graph(graph: Graph, options: Options) -> Graph:
    """Return `graph` without what `options` hide, and with a module for what they group or collapse."""
    if hidden := {index for pattern in options.hide for index in find_matches(graph, pattern, "hide").collect_layers()}:
        if all(index in hidden or not layer.is_computation for index, layer in enumerate(graph.layers)):
            raise create_error(f"--hide leaves nothing of {graph.name}")
        graph = omit_layers(graph, hidden)
    for title, patterns in groupby(sorted(options.group, key=options.group.__getitem__), options.group.get):
        selected = {index for pattern in patterns for index in find_matches(graph, pattern, "group").collect_layers()}
        graph = _wrap_runs(graph, selected, title or "Group")
    for pattern in options.collapse:
        graph = _wrap_runs(graph, find_matches(graph, pattern, "collapse").layers, pattern.strip("*?_. ") or "Block")
    return graph


def collapse_to_depth(graph: Graph, depth: int) -> Graph:
    """Return `graph` with one layer for each module at `depth`. Without modules, the blocks of its figure count."""
    if any(layer.scope for layer in graph.layers):
        return collapse_modules(graph, depth)
    names = UniqueNames(layer.name for layer in graph.layers)
    modules = []
    for block in iterate_block_occurrences(graph):
        if block.depth == depth:
            title = block.title or "Block"
            modules.append(NewModule(names.claim(block.name or title.lower()), title, block.indices))
    return collapse_modules(sort_by_module(insert_modules(graph, modules)), 1)


def _wrap_runs(graph: Graph, selected: set[int], title: str) -> Graph:
    return insert_modules(graph, [NewModule(title, title, run) for run in split_into_runs(graph, selected)])
