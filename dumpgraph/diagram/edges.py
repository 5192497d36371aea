"""Build the edges of a folded diagram from the connections of its hierarchy."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from dumpgraph.diagram.captions import format_dims_range
from dumpgraph.diagram.coloring import Coloring
from dumpgraph.diagram.connections import Connection, find_connections
from dumpgraph.diagram.elements import Edge, EdgeFlow, EdgeStyle
from dumpgraph.diagram.hierarchy import Block, BlockKind, Hierarchy
from dumpgraph.diagram.theme import Theme
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import Tensor, count_elements


@dataclass(slots=True, eq=False, kw_only=True)
class DrawnBlock:
    """A block that is drawn as one node."""

    node_id: str
    block: Block
    kind: Kind
    title: str
    notes: Sequence[str]
    outputs: Sequence[Tensor]
    """The distinct ones of all copies."""
    copies: Sequence[Sequence[int]]
    """The layer indices of each occurrence."""

    @property
    def is_collapsed(self) -> bool:
        """Whether a copy has several fused nodes."""
        return len(self.block.copies[0]) > 1

    @property
    def own_dims(self) -> str:
        """The dims that a source node shows, so that its edges need no label."""
        is_source = self.kind in (Kind.INPUT, Kind.CONSTANT) and len(self.outputs) == 1
        return format_dims_range(self.outputs) if is_source else ""


@dataclass(slots=True, eq=False)
class _Bundle:
    """The connections that share one edge."""

    source: DrawnBlock
    target: DrawnBlock
    connections: list[Connection] = field(default_factory=list)

    def list_tensors(self) -> list[Tensor]:
        return list(dict.fromkeys(tensor for connection in self.connections for tensor in connection.tensors))


def build_edges(
    hierarchy: Hierarchy,
    drawn: Sequence[DrawnBlock],
    cluster_ids: Mapping[Block, str],
    coloring: Coloring,
    theme: Theme,
) -> tuple[list[Edge], dict[str, str]]:
    """Return the edges between the nodes in `drawn`, and the text of a node for each result, by its id."""
    owners = {leaf: each for each in drawn for leaf in each.block.iterate_leaves()}
    node_indices = {each: index for index, each in enumerate(drawn)}
    connections = find_connections(hierarchy)
    bundles: dict[Hashable, _Bundle] = {}
    for connection in connections:
        source = owners[connection.source]
        target = owners[connection.target]
        if source is not target:
            key = source, target, None if target.is_collapsed else connection.tensors[0].dims
            bundles.setdefault(key, _Bundle(source, target)).connections.append(connection)

    solid = EdgeStyle(theme.line)
    has_several_losses = sum(each.kind is Kind.LOSS for each in drawn) > 1
    edges = []
    for bundle, label in zip(bundles.values(), _create_labels(hierarchy, list(bundles.values())), strict=True):
        tensors = bundle.list_tensors()
        tensor_key = _get_tensor_key(bundle.source, tensors)
        flow = EdgeFlow(
            tensor_key,
            is_reshaped=not tensor_key[1] and tensors[0].dims != bundle.source.outputs[0].dims,
            min_length=2 if has_several_losses and bundle.target.kind is Kind.LOSS else 1,  # space to fan out
        )
        get_style = coloring.get_edge_style
        style = get_style(node_indices[bundle.source], node_indices[bundle.target]) if get_style else None
        edges.append(Edge(bundle.source.node_id, bundle.target.node_id, label, style or solid, flow))
    edges += _create_loop_edges(connections, owners, cluster_ids, EdgeStyle(theme.line, is_dashed=True))
    results: dict[str, str] = {}
    for source, tensors in _collect_results(hierarchy, drawn).items():
        results[node_id := f"out{len(results)}"] = format_dims_range(tensors)
        edges.append(Edge(source.node_id, node_id, "", solid, EdgeFlow(node_id)))
    return edges, results


def _get_tensor_key(source: DrawnBlock, tensors: Sequence[Tensor]) -> tuple[str, str]:
    """The second item is empty unless `tensors` are slices of the output of `source`."""
    size = count_elements(tensors[0].dims)
    is_whole = size is not None and [size] == [count_elements(tensor.dims) for tensor in source.outputs]
    return source.node_id, "" if is_whole else format_dims_range(tensors)


def _create_labels(hierarchy: Hierarchy, bundles: Sequence[_Bundle]) -> Iterator[str]:
    """Show dims where they change, and once for all consumers of a tensor."""
    series: dict[Block, list[Block]] = defaultdict(list)
    for block in hierarchy.iterate_blocks():
        if block.kind is BlockKind.REPEAT and not block.is_parallel:
            for leaf in block.iterate_leaves():
                series[leaf].append(block)
    texts = [format_dims_range(bundle.list_tensors()) for bundle in bundles]
    input_texts: dict[DrawnBlock, set[str]] = defaultdict(set)
    for bundle, text in zip(bundles, texts, strict=True):
        input_texts[bundle.target].add(text.lstrip("~"))
    shown = {(bundle.source, bundle.source.own_dims) for bundle in bundles}
    for bundle, text in zip(bundles, texts, strict=True):
        has_changed = bundle.source.is_collapsed or input_texts[bundle.source] != {text.lstrip("~")}
        if _reads_every_copy(bundle, series):
            yield f"{text} from each"
        elif has_changed and (bundle.source, text) not in shown:
            shown.add((bundle.source, text))
            yield text
        else:
            yield ""


def _reads_every_copy(bundle: _Bundle, series: Mapping[Block, list[Block]]) -> bool:
    """An edge that leaves a repeat in series otherwise comes from the last copy."""
    for connection in bundle.connections:
        for repeat in series[connection.source]:
            stride = len(connection.source.copies) // len(repeat.copies)
            row_index = connection.source_copy_index // stride % repeat.repeat_count
            if repeat not in series[connection.target] and row_index < repeat.repeat_count - 1:
                return True
    return False


def _create_loop_edges(
    connections: Sequence[Connection],
    owners: Mapping[Block, DrawnBlock],
    cluster_ids: Mapping[Block, str],
    style: EdgeStyle,
) -> Iterator[Edge]:
    """That a copy feeds the next needs no edge, unless it carries several tensors, or is a recurrent step."""
    edges: dict[Block, dict[Hashable, Edge]] = defaultdict(dict)
    entry_sources: dict[Block, set[DrawnBlock]] = defaultdict(set)
    members = {repeat: set(repeat.iterate_leaves()) for repeat in cluster_ids if repeat.kind is BlockKind.REPEAT}
    outside_readers: dict[Block, set[Block]] = defaultdict(set)
    """For each leaf, the repeats around it in which all its copies read one tensor from outside."""
    for connection in connections:
        for repeat, leaves in members.items() if not connection.loops else ():
            if connection.target in leaves and connection.source not in leaves:
                outside_readers[connection.target].add(repeat)
    recurrences = set()
    for connection in connections:
        for loop in connection.loops:
            if loop.repeat in cluster_ids:
                ends = owners[loop.source].node_id, owners[connection.target].node_id
                tensor_key = _get_tensor_key(owners[connection.source], connection.tensors)
                flow = EdgeFlow(tensor_key, loop_cluster_id=cluster_ids[loop.repeat])
                edges[loop.repeat].setdefault((*ends, tensor_key), Edge(*ends, "", style, flow))
                entry_sources[loop.repeat].add(owners[connection.source])
                if loop.repeat in outside_readers[connection.target]:
                    recurrences.add(loop.repeat)
    for repeat, repeat_edges in edges.items():
        if (
            repeat in recurrences
            or len({edge.source for edge in repeat_edges.values()}) > 1
            or len(entry_sources[repeat]) > 1
        ):
            yield from repeat_edges.values()


def _collect_results(hierarchy: Hierarchy, drawn: Sequence[DrawnBlock]) -> dict[DrawnBlock, list[Tensor]]:
    """Return the model's results by their source, without those that the objective or a metric reads."""
    scored = set(hierarchy.fused.graph.scored)
    owners = {node: each for each in drawn for copy in each.block.copies for node in copy}
    results: dict[DrawnBlock, list[Tensor]] = defaultdict(list)
    for node, tensor in hierarchy.fused.results:
        if scored.isdisjoint(node.visible + node.hidden[:8]):
            results[owners[node]].append(tensor)
    return results
