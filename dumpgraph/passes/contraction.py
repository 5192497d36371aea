"""Contract consecutive layers into one whose body they become: a leaf module, or a module below `--depth`."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from dumpgraph.ir.builder import GraphRewriter, OpTable
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Body, Layer, Op, Port, Role
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import WeightsOperand
from dumpgraph.ir.shapes import sum_if_known


@dataclass(slots=True)
class LayerGroup:
    """Layers to contract."""

    indices: range
    scope: tuple[str, ...]
    """Of the module that they make up; its own name comes last."""
    type: str
    create_op: Callable[[Body], Op]
    leading_outputs: Sequence[Port] = ()
    """The first outputs of the contracted layer. The other tensors that are read outside the group follow."""


@dataclass(slots=True)
class _Interior:
    """What equal groups have in common."""

    body: Body
    macs: int | None
    aliases: tuple[int | None, ...]
    role: Role


def contract_groups(graph: Graph, groups: Iterable[LayerGroup], ops: OpTable) -> Graph:
    """Return `graph` with one layer for each of `groups`, named by its scope. The names may not be unique."""
    groups_by_start = {group.indices.start: group for group in groups}
    last_consumers = {port: index for index, layer in enumerate(graph.layers) for port in layer.inputs}
    last_consumers |= dict.fromkeys(graph.results, len(graph.layers))
    rewriter = GraphRewriter(graph)
    interiors: dict[Hashable, _Interior] = {}
    layer_index = 0
    while layer_index < len(graph.layers):
        if (group := groups_by_start.get(layer_index)) is None:
            rewriter.copy_layer(layer_index)
            layer_index += 1
            continue
        layer_index = group.indices.stop
        outputs = _list_group_outputs(graph, group, last_consumers)
        new_index = rewriter.add_layer(_contract_group(rewriter, group, outputs, interiors, ops), group.indices)
        for output_index, port in enumerate(outputs):
            rewriter.replace_all_uses(port, (new_index, output_index))
    return rewriter.finish()


def _list_group_outputs(graph: Graph, group: LayerGroup, last_consumers: dict[Port, int]) -> list[Port]:
    ports = [(index, output) for index in group.indices for output in range(len(graph.layers[index].outputs))]
    if len(ports) == 1:
        return ports
    escaping = [port for port in ports if last_consumers.get(port, 0) >= group.indices.stop]
    return list(dict.fromkeys([*group.leading_outputs, *escaping])) or ports[-1:]


def _contract_group(
    rewriter: GraphRewriter, group: LayerGroup, outputs: list[Port], interiors: dict[Hashable, _Interior], ops: OpTable
) -> Layer:
    graph = rewriter.source
    start = group.indices.start
    members = graph.layers[start : group.indices.stop]
    input_indices: dict[Port, int] = {}
    weights: dict[str, int] = {}
    key: list[object] = [group.type]  # the members without names and absolute indices; equal blocks are common
    is_faulty = False
    for member in members:
        key += member.op, member.macs, member.role, tuple(member.aliases), tuple(member.outputs)
        for port in member.inputs:
            is_outer = port[0] < start
            key.append(input_indices.setdefault(port, len(input_indices)) if is_outer else (port[0] - start, port[1]))
        for name in member.weights:
            key.append(-1 - weights.setdefault(name, len(weights)))
        is_faulty |= member.faulty
    for position, member in enumerate(members):  # a pattern that ends outside the group holds some of its weights
        for operand in member.operands or ():
            if isinstance(operand, WeightsOperand):
                indices = [weights.setdefault(name, len(weights)) for name in operand.names]
                key.append((position, operand.expression, *indices))
            else:
                key.append((position, operand))
    inputs = []
    for port in input_indices:
        key.append(graph.tensor(port))
        inputs.append(rewriter.map_port(port))
    tensors = []
    for port in outputs:
        key.append((port[0] - start, port[1]))
        tensors.append(graph.tensor(port))
    interior = interiors.get(full_key := tuple(key))
    if interior is None:
        interior = interiors[full_key] = _build_interior(graph, group, input_indices, outputs, list(weights), ops)
    call = members[0].call and members[0].call[: len(group.scope) - 1]
    # Keyword arguments make this call much slower.
    layer = Layer(".".join(group.scope) or group.type, group.create_op(interior.body), inputs, tensors, tuple(weights))
    layer.macs = interior.macs
    layer.line = members[0].line
    layer.aliases = interior.aliases
    layer.scope = group.scope[:-1]
    layer.call = call if group.scope and any(call) else ()
    layer.role = interior.role
    layer.faulty = is_faulty
    return layer


def _build_interior(
    graph: Graph,
    group: LayerGroup,
    input_indices: dict[Port, int],
    outputs: list[Port],
    weights: list[str],
    ops: OpTable,
) -> _Interior:
    start = group.indices.start
    members = graph.layers[start : group.indices.stop]

    def localize_port(port: Port) -> Port:
        return (input_indices[port], 0) if port[0] < start else (port[0] - start + len(input_indices), port[1])

    def find_aliased_input(port: Port) -> int | None:
        while port[0] >= start:
            producer = graph.layers[port[0]]
            if not producer.aliases or (alias := producer.aliases[port[1]]) is None:
                return None
            port = producer.inputs[alias]
        return input_indices[port]

    body_layers = [
        Layer("", ops.get_placeholder("input", index), (), (graph.tensor(port),))
        for port, index in input_indices.items()
    ]
    body_layers += [member.copy_with_inputs(list(map(localize_port, member.inputs))) for member in members]
    aliases = tuple(map(find_aliased_input, outputs))
    roles = {member.role for member in members if member.op.kind is not Kind.DATA_MOVEMENT}
    return _Interior(
        body=ops.get_body(group.type, body_layers, map(localize_port, outputs), weights),
        macs=sum_if_known([member.macs for member in members]),
        aliases=aliases if aliases.count(None) < len(aliases) else (),
        role=Role.AUXILIARY if roles and Role.DATA not in roles else Role.DATA,
    )


def collapse_modules(graph: Graph, depth: int) -> Graph:
    """Return `graph` with one layer for each call of a module at `depth`."""
    ops = OpTable()

    def create_op(body: Body) -> Op:
        kinds = [layer.op.kind for layer in body.layers if layer.is_computation and layer.op.kind is not Kind.INPUT]
        kind = Kind.LEARNING if Kind.LEARNING in kinds else next(iter(kinds), Kind.DATA_MOVEMENT)
        return ops.get_op(body.name, OpCode.CALL, kind=kind, traits=OpTraits(title=body.name), bodies=(body,))

    groups = []
    for call, members in groupby(range(len(graph.layers)), lambda index: graph.layers[index].get_call(depth)):
        if len(call) == depth:
            indices = list(members)
            scope = graph.layers[indices[0]].scope[:depth]
            groups.append(
                LayerGroup(range(indices[0], indices[-1] + 1), scope, graph.scope_types.get(scope, "Module"), create_op)
            )
    collapsed = contract_groups(graph, groups, ops)
    use_counts = Counter[str]()
    for layer in collapsed.layers:
        use_counts[layer.name] += 1
        if use_counts[layer.name] > 1:
            layer.name += f" ({use_counts[layer.name]})"
    return collapsed
