"""Write a graph as JSON with a line for each layer, so that a committed dump gives readable diffs."""

from collections.abc import Iterable, Iterator

from dumpgraph.diagram.options import Options
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.serialization import serialize_graph
lazy from dumpgraph.diagram.building import build_block_tree
lazy from dumpgraph.diagram.elements import Cluster, DiagramNode


def render_json(graph: Graph, options: Options) -> bytes:
    """Return the dump of `graph`. With a folded `options.detail` it has the key `figure`."""
    if options.detail in (None, "full"):
        return serialize_graph(graph, {}).encode()
    return serialize_graph(
        graph, {"figure": list(_describe_items(graph, build_block_tree(graph, options).items))}
    ).encode()


def _describe_items(graph: Graph, items: Iterable[DiagramNode | Cluster]) -> Iterator[dict[str, object]]:
    for item in items:
        if (summary := item.summary) is None:
            continue
        entry: dict[str, object] = {
            "name": summary.name,
            "times": summary.repeat_count,
            "parallel": summary.is_parallel,
        }
        if summary.notes:
            entry["notes"] = list(summary.notes)
        if isinstance(item, Cluster):
            yield entry | {"items": list(_describe_items(graph, item.items))}
        else:
            names = [graph.layers[layer_index].name for copy in item.copies for layer_index in copy]
            yield entry | {"title": summary.title, "layers": names}
