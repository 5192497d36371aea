"""Hide data movement, and fuse each layer with its normalization, activation and dropout."""

import re
from collections import Counter
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dumpgraph.diagram.calls import CallPath, find_common_call, number_calls
from dumpgraph.diagram.signatures import EMPTY_PATH, LayerSignature, Path, SignatureIndex, is_no_op
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Port
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import Tensor, count_elements

FOLLOWER_KINDS = (Kind.NORMALIZATION, Kind.ACTIVATION, Kind.DROPOUT, Kind.MATH)
_LEADER_KINDS = (Kind.LEARNING, Kind.PRODUCT, Kind.POOLING, Kind.LOSS, *FOLLOWER_KINDS)
_BLOCK_NORMS = (OpCode.LAYER_NORM, OpCode.RMS_NORM)
_MAX_FUSED_LAYERS = 4

type NodeInput = tuple[FusedNode, Tensor, Path]
"""The producer, the tensor as it arrives, and the hidden layers in between."""


@dataclass(slots=True, eq=False)
class FusedNode:
    """The layers that would be one node of the diagram if nothing repeated."""

    visible: list[int]
    """The index of the leading layer, and of those fused to it."""
    hidden: list[int]
    """The indices of the hidden layers that count towards this node."""
    inputs: list[NodeInput]
    signatures: tuple[LayerSignature, ...]
    """Of the `visible` layers."""
    paths: tuple[Path, ...]
    """The other hidden layers that it reads: masks, tables, and those between its visible layers."""
    call: CallPath
    use_count: int = 0

    @property
    def layer_indices(self) -> list[int]:
        """The indices of all layers, visible ones first."""
        return self.visible + self.hidden


class FusedGraph(NamedTuple):
    """A graph without its hidden layers. Every layer is in exactly one node, and nodes are in execution order."""

    graph: Graph
    nodes: list[FusedNode]
    results: list[tuple[FusedNode, Tensor]]
    calls: list[CallPath]
    """By layer index."""
    signatures: SignatureIndex


def fuse_graph(graph: Graph, marks: Mapping[int, Hashable], pinned: Container[int]) -> FusedGraph:
    """Return the nodes of `graph`. Only layers with equal `marks` fuse, and `pinned` layers are never hidden."""
    fused = FusedGraph(graph, [], [], number_calls(graph), SignatureIndex(graph))
    origins = _hide_layers(fused, pinned)
    if not fused.nodes:
        origins = _hide_layers(fused, range(len(graph.layers)))
    _shorten_growing_joins(fused)
    for node in fused.nodes:
        for producer, _, _ in node.inputs:
            producer.use_count += 1
    results = [
        (node, graph.tensor(port))
        for port in graph.results
        for node in origins[port[0]][:1]
        if not node.use_count or node.visible[0] == port[0]  # an unused slice of a used tensor is no result
    ]
    for node, _ in results:
        node.use_count += 1
    leaders = _fuse_followers(fused, marks)
    return fused._replace(
        nodes=[node for node in fused.nodes if node not in leaders],
        results=[(leaders.get(node, node), tensor) for node, tensor in results],
    )


def _is_hidden(graph: Graph, layer: Layer) -> bool:
    if layer.faulty:
        return False
    if not layer.is_computation:
        return not layer.weights or not graph.parameters(layer.weights).value
    return layer.op.opcode is OpCode.CONCATENATE and is_no_op(layer)


def _hide_layers(fused: FusedGraph, pinned: Container[int]) -> list[Sequence[FusedNode]]:
    """Append a node for each visible layer. Return, for each layer, the nodes whose values it carries."""
    graph, nodes, _, calls, index = fused
    layers = graph.layers
    origins: list[Sequence[FusedNode]] = []
    paths: list[Path] = []
    unowned: list[int] = []

    def get_path(port: Port) -> Path:
        return index.select_output(paths[port[0]], port[1]) if port[1] else paths[port[0]]

    for layer_index, layer in enumerate(layers):
        if _is_hidden(graph, layer) and layer_index not in pinned:
            carried: Sequence[FusedNode] = ()
            if layer.op.opcode is OpCode.SHAPE:
                path = index.extend_path(layer, ())
            elif len(layer.inputs) == 1:
                carried = origins[layer.inputs[0][0]]
                path = get_path(layer.inputs[0])
                if not is_no_op(layer):
                    path = index.extend_path(layer, (path,))
            else:
                carried = list(dict.fromkeys([node for producer, _ in layer.inputs for node in origins[producer]]))
                wiring = [carried.index(node) for producer, _ in layer.inputs for node in origins[producer][:1]]
                path = index.extend_path(layer, tuple(map(get_path, layer.inputs)), tuple(wiring))
            (carried[0].hidden if carried else unowned).append(layer_index)
            origins.append(carried)
            paths.append(path)
            continue
        node = FusedNode([layer_index], [], [], (index.get_signature(layer),), (), calls[layer_index])
        for producer, output_index in layer.inputs:
            path = index.select_output(paths[producer], output_index) if output_index else paths[producer]
            if len(carried := origins[producer]) == 1:
                node.inputs.append((carried[0], layers[producer].outputs[output_index], path))
            elif carried:  # hidden layers mixed several tensors, so each arrives with its own dims
                node.inputs += [(each, layers[each.visible[0]].outputs[0], path) for each in carried]
            else:
                node.paths += (path,)
        if len(node.inputs) > 1 and layer.op.kind in FOLLOWER_KINDS:
            _merge_pattern_inputs(node, layer)
        nodes.append(node)
        origins.append((node,))
        paths.append(EMPTY_PATH)
    if nodes:
        nodes[0].hidden += unowned
    return origins


def _merge_pattern_inputs(node: FusedNode, layer: Layer) -> None:
    """The last step of a decomposed operation reads one tensor along several paths. Draw one edge."""
    if len({producer for producer, _, _ in node.inputs}) == 1:
        node.inputs = [entry for entry in node.inputs if entry[1] in layer.outputs][:1] or node.inputs


def _shorten_growing_joins(fused: FusedGraph) -> None:
    """Show join(a, b, c) as join(join(a, b), c) where the inner join exists, as throughout a DenseNet."""
    layers = fused.graph.layers
    joins: dict[Hashable, FusedNode] = {}
    for node in fused.nodes:
        layer = layers[node.visible[0]]
        if len(node.inputs) == len(layer.inputs) > 1 and (layer.op.symbol or layer.op.opcode is OpCode.CONCATENATE):
            ports = tuple(layer.inputs)
            inner = joins.get((layer.op, ports[:-1]))
            joins[layer.op, ports] = node
            if inner is not None and not layer.faulty and not layer.weights:
                node.inputs = [(inner, layers[inner.visible[0]].outputs[0], EMPTY_PATH), node.inputs[-1]]
                # The joins now form one chain, which belongs to the module around them.
                inner.call = node.call = find_common_call([inner.call, node.call])


def _fuse_followers(fused: FusedGraph, marks: Mapping[int, Hashable]) -> dict[FusedNode, FusedNode]:
    """Merge each follower into the node that it reads. Return the leader of each merged node."""
    layers = fused.graph.layers
    boundaries = _CallBoundaries(fused)
    leaders: dict[FusedNode, FusedNode] = {}
    for node in fused.nodes:
        node.inputs = [(leaders.get(producer, producer), tensor, path) for producer, tensor, path in node.inputs]
        layer = layers[node.visible[0]]
        if layer.op.kind not in FOLLOWER_KINDS or len(node.inputs) != 1 or layer.faulty:
            continue
        leader, tensor, path = node.inputs[0]
        if (
            leader.use_count == 1
            and marks.get(leader.visible[0]) == marks.get(node.visible[0])
            and _can_follow(layer, tensor, [layers[layer_index] for layer_index in leader.visible])
            and (leader.call == node.call or not boundaries.separates_nodes(leader, node))
        ):
            leaders[node] = leader
            leader.visible += node.visible
            leader.hidden += node.hidden
            leader.signatures += node.signatures
            leader.paths += (path, *node.paths)
            leader.use_count = node.use_count
    return leaders


def _can_follow(layer: Layer, tensor: Tensor, fused_layers: list[Layer]) -> bool:
    leading_op = fused_layers[0].op
    last = fused_layers[-1]
    if leading_op.kind not in _LEADER_KINDS or last.faulty or len(fused_layers) >= _MAX_FUSED_LAYERS:
        return False
    if len(last.outputs) != 1 or len(layer.outputs) != 1 or layer.outputs[0].dims != tensor.dims:
        return False
    if tensor.dims != last.outputs[0].dims and count_elements(tensor.dims) != count_elements(last.outputs[0].dims):
        return False  # a slice lies between them
    if leading_op.opcode is OpCode.CALL and layer.op.kind is Kind.NORMALIZATION and len(last.weights) > 2:
        return False  # it follows a whole block, which may be the last of a repeat
    if layer.op.kind is Kind.MATH:
        return not layer.weights
    # A second layer of one kind belongs to what comes next, such as the norm after the last block's own.
    return leading_op.kind is not Kind.MATH and all(each.op.kind is not layer.op.kind for each in fused_layers)


class _CallBoundaries:
    """Finds the boundaries between the modules of a list, at which a repeat may start or end."""

    def __init__(self, fused: FusedGraph) -> None:
        self._graph = fused.graph
        nodes = [node for node in fused.nodes if node.call]
        self._node_counts = Counter(call for node in nodes for call in node.call)
        leaders = [node for node in nodes if node.signatures[0].layer.op.kind not in FOLLOWER_KINDS]
        self._leader_counts = Counter(call for node in leaders for call in node.call)

    def separates_nodes(self, leader: FusedNode, follower: FusedNode) -> bool:
        """Return whether `leader` ends, or `follower` starts, one of a list of blocks."""
        depth = len(find_common_call([leader.call, follower.call]))
        op = follower.signatures[0].layer.op
        if (
            (op.pattern or op.opcode) in _BLOCK_NORMS
            and len(leader.call) > depth
            and self._leader_counts[leader.call[depth]] > 1
        ):
            return True  # it normalizes the result of a whole block
        return any(
            self._is_list_item(self._graph.layers[node.visible[0]].scope[: level + 1], node.call[level])
            for node in (leader, follower)
            for level in range(depth, len(node.call))
        )

    def _is_list_item(self, scope: tuple[str, ...], call: int) -> bool:
        types = self._graph.scope_types
        match = re.fullmatch(r"(.*?)(\d{1,9})", scope[-1])
        if match is None or scope not in types or self._node_counts[call] < 2:
            return False
        is_indexed = match[1][-1:] in ("", ".")
        if self._leader_counts[call] < (1 if is_indexed else 2):  # `conv1` and `conv2` are no blocks
            return False
        return any(types.get((*scope[:-1], f"{match[1]}{int(match[2]) + step}")) == types[scope] for step in (-1, 1))
