"""Contract each call of a leaf module into one layer, and name all layers."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from torch import nn

from dumpgraph.frontends.pytorch.calls import ModuleCall
from dumpgraph.frontends.pytorch.layer_list import LayerList
from dumpgraph.frontends.pytorch.opcode_table import find_opcode
from dumpgraph.frontends.pytorch.settings import read_public_attributes
from dumpgraph.frontends.pytorch.torch_internals import get_child_modules
from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Body, Op
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.passes.contraction import LayerGroup, contract_groups
from dumpgraph.passes.patterns import AFFINE_OPCODES, is_scale_or_shift, is_vector

_KIND_PRIORITY = (
    *(Kind.UNKNOWN, Kind.LEARNING, Kind.PRODUCT, Kind.LOSS, Kind.NORMALIZATION, Kind.POOLING),
    *(Kind.ACTIVATION, Kind.DROPOUT, Kind.JOIN, Kind.MATH, Kind.CONSTANT),
)
_CONSTANT_STEP_OPCODES = (OpCode.ADD, OpCode.SUBTRACT, OpCode.MULTIPLY)
_LAYOUT_OPCODES = (OpCode.CAST, OpCode.COPY, OpCode.STOP_GRADIENT, OpCode.RESHAPE, OpCode.TRANSPOSE)
_SCALING_KINDS = (Kind.LEARNING, Kind.MATH)
"""Those of arithmetic with one data input that completes no pattern."""


def contract_leaves(graph: Graph, layer_list: LayerList, ops: OpTable) -> Graph:
    """Return `graph`, which has the layers of `layer_list`, with one layer for each call of a leaf module."""
    graph = contract_groups(graph, _find_leaf_groups(graph, layer_list, ops), ops)
    names = UniqueNames()
    for layer in graph.layers:
        layer.name = names.claim(layer.name if layer.op.bodies else ".".join((*layer.scope, layer.name)))
    return graph


def _find_leaf_groups(graph: Graph, layer_list: LayerList, ops: OpTable) -> Iterator[LayerGroup]:
    layers = layer_list.layers
    input_count = sum(layer.op.kind is Kind.INPUT for layer in layers)
    for call, members in groupby(range(input_count, len(layers)), layer_list.module_calls.__getitem__):
        if call.callee_counts:
            continue
        indices = list(members)
        computations = [
            layers[index].op
            for index in indices
            if layers[index].is_computation and index not in layer_list.parametrization_indices
        ]
        if _is_leaf(call, computations):
            span = range(indices[0], indices[-1] + 1)
            create_op = partial(_create_leaf_op, ops, call.module, computations)
            if computations and computations[0].opcode in AFFINE_OPCODES and _is_scale_and_bias(graph, span):
                create_op = partial(_create_scale_and_bias_op, ops, call.module)
            result_ports = [port for port in call.result_ports if port[0] in span]
            yield LayerGroup(span, call.scope, type(call.module).__name__, create_op, result_ports)


def _is_leaf(call: ModuleCall, computations: Sequence[Op]) -> bool:
    """The model itself, and a module that uses its children without calling them, stay expanded."""
    if not call.scope:
        return type(call.module).__module__.startswith(("torch.nn.", "torch.ao.nn."))
    return len(computations) <= 1 or get_child_modules(call.module).keys() <= {"parametrizations"}


def _is_scale_and_bias(graph: Graph, span: range) -> bool:
    """Return whether the layers `span` only scale and shift one tensor by weights."""
    members = graph.layers[span.start : span.stop]
    steps = [layer for layer in members if layer.op.opcode not in _LAYOUT_OPCODES]
    if not all(
        is_scale_or_shift(layer) and layer.is_computation and layer.op.kind in _SCALING_KINDS for layer in steps
    ):
        return False
    if not members[0].inputs or any(
        layer.inputs != [(index, 0)] for index, layer in enumerate(members[1:], span.start)
    ):
        return False
    # Adding a matrix, such as a table of positions, normalizes nothing.
    has_scale = any(layer.weights and layer.op.opcode in (OpCode.MULTIPLY, OpCode.DIVIDE) for layer in steps)
    weights = [graph.weights[name] for layer in steps for name in layer.weights]
    return has_scale or (bool(weights) and all(map(is_vector, weights)))


def _create_scale_and_bias_op(ops: OpTable, module: nn.Module, body: Body) -> Op:
    settings = read_public_attributes(module)
    traits = OpTraits(title=body.name)
    return ops.get_op(body.name, OpCode.CALL, settings, kind=Kind.NORMALIZATION, traits=traits, bodies=(body,))


def _create_leaf_op(ops: OpTable, module: nn.Module, computations: Sequence[Op], body: Body) -> Op:
    """A leaf is labelled as the one operation that it computes, or else by its class."""
    settings = read_public_attributes(module)
    main = _find_main_op(computations) if computations else _find_named_op(body)
    if body.is_identity:
        return ops.get_op(body.name, OpCode.IDENTITY, settings, traits=OpTraits(title=body.name), bodies=(body,))
    if main is not None:
        return ops.get_op(
            body.name, main.opcode, settings, kind=main.kind, traits=main.traits, pattern=main.pattern, bodies=(body,)
        )
    kinds = {op.kind for op in computations or (layer.op for layer in body.layers)}
    if computations:
        kind = next(kind for kind in _KIND_PRIORITY if kind in kinds)
    else:
        kind = Kind.DATA_MOVEMENT if kinds <= {Kind.INPUT, Kind.DATA_MOVEMENT} else Kind.MATH
    return ops.get_op(body.name, OpCode.CALL, settings, kind=kind, traits=OpTraits(title=body.name), bodies=(body,))


def _find_main_op(computations: Sequence[Op]) -> Op | None:
    """Return the only operation, or the only learning or normalizing one among constant factors and offsets."""
    if len(computations) == 1:
        return computations[0]
    others = [op for op in computations if op.kind is not Kind.MATH or op.opcode not in _CONSTANT_STEP_OPCODES]
    return others[0] if len(others) == 1 and others[0].kind in (Kind.LEARNING, Kind.NORMALIZATION) else None


def _find_named_op(body: Body) -> Op | None:
    """Return the last operation of `body` if the class is named after it, as `nn.Flatten` is."""
    op = body.layers[-1].op
    return op if find_opcode(body.name.lower()) is op.opcode else None
