"""The text of `--print`."""

from functools import cache

from dumpgraph.diagram.options import Options
from dumpgraph.ir.consumers import index_uses
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.shapes import Tensor
from dumpgraph.text import escape_control_characters
lazy from dumpgraph.diagram.building import build_block_tree
lazy from dumpgraph.renderers.table import LAYER_HEADER, format_table, list_layer_rows
lazy from dumpgraph.renderers.tree import TREE_HEADER, list_tree_rows


def format_summary(graph: Graph, options: Options, width: int | None) -> str:
    """Return a table of layers, a tree of blocks or LBANN's own text. Names are truncated to fit `width`."""
    if options.style == "lbann":
        return _format_lbann_summary(graph)
    if options.detail in (None, "full"):
        return format_table(graph, LAYER_HEADER, list_layer_rows(graph), width)
    return format_table(graph, TREE_HEADER, list_tree_rows(build_block_tree(graph, options).items), width)


def _format_lbann_summary(graph: Graph) -> str:
    format_tensor = cache(Tensor.format_dims)
    names = [escape_control_characters(layer.name) for layer in graph.layers]
    lines = ["dump_model_graph callback:"]
    for name, layer, uses in zip(names, graph.layers, index_uses([each.inputs for each in graph.layers]), strict=True):
        inputs = ", ".join([f"{format_tensor(graph.tensor(port))} ({names[port[0]]})" for port in layer.inputs])
        uses.sort(key=lambda use: use[1])
        outputs = ", ".join([f"{format_tensor(layer.outputs[output])} ({names[each]})" for each, output, _ in uses])
        lines.append(f"   {name}: {inputs or 'no input'} -> {outputs or 'no output'}\n")
    return "".join(lines)
