"""Rewrite layers so that equal computations are equal records. Layers keep their indices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from dumpgraph.analysis.diff.respelling import NORMALIZED_FRAMEWORKS, LayerNormalizer
from dumpgraph.ir.builder import OpTable, rename_weights
from dumpgraph.ir.graph import Graph, Weights
from dumpgraph.ir.layers import Body, Layer, Op
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import Operand, WeightsOperand, compute_digest
from dumpgraph.ir.signatures import get_effective_operands, get_effective_settings


def canonicalize_layers(graph: Graph) -> list[Layer]:
    """Return layers whose `inputs` and `weights` are in operand order, and in which fixed weights are constants."""
    ops = OpTable()
    reorder_body = cache(lambda op: _reorder_body(op, ops))
    layers = []
    source_layers = graph.layers
    if graph.framework in NORMALIZED_FRAMEWORKS:
        source_layers = LayerNormalizer().normalize_layers(source_layers, graph.weights)
    for layer in source_layers:
        if layer.operands is not None:
            layer = _order_by_operands(layer, graph.weights)
        elif len(layer.op.bodies) == 1 and (len(layer.inputs) > 1 or len(layer.weights) > 1):
            op, input_order, weights_order = reorder_body(layer.op)
            if len(input_order) == len(layer.inputs) and len(weights_order) == len(layer.weights):
                layer = layer.copy_with_inputs([layer.inputs[index] for index in input_order])
                layer.op = op
                layer.weights = [layer.weights[index] for index in weights_order]
        layers.append(layer)
    return layers


def _order_by_operands(layer: Layer, weights: Mapping[str, Weights]) -> Layer:
    result = layer.copy_with_inputs(layer.inputs)
    if layer.op.bodies:  # these refer to inputs and weights by index
        read_names = _get_weights_names(layer)  # the bodies hold the values of the other fixed weights
        result.weights = [name for name in layer.weights if name in read_names or weights[name].constant is None]
        return result
    result.operands = [_inline_constant(operand, weights) for operand in layer.get_operands()]
    operands: list[Operand] = []
    result.inputs = []
    names: list[str] = []
    for operand in get_effective_operands(result):
        if isinstance(operand, int):
            operands.append(len(result.inputs))
            result.inputs.append(layer.inputs[operand])
        else:
            operands.append(operand)
            if isinstance(operand, WeightsOperand):
                names += operand.names
    result.operands = operands
    result.weights = names
    return result


def _inline_constant(operand: Operand, weights: Mapping[str, Weights]) -> Operand:
    if isinstance(operand, WeightsOperand) and not operand.expression and len(operand.names) == 1:
        return weights[operand.names[0]].constant or operand
    return operand


def _reorder_body(op: Op, ops: OpTable) -> tuple[Op, list[int], list[int]]:
    """Number a module's inputs and weights from its results backwards, not in the order of its statements."""
    [body] = op.bodies
    input_ranks: dict[object, int] = {}
    weights_ranks: dict[str, str] = {}
    for layer in _walk_from_results(body):
        if layer.op.kind is Kind.INPUT and "input" in layer.op.settings:
            input_ranks.setdefault(layer.op.settings["input"], len(input_ranks))
        for name in _get_weights_names(layer):
            weights_ranks.setdefault(name, str(len(weights_ranks)))
    layers = []
    for layer in body.layers:
        layers.append(layer := layer.copy_with_inputs(layer.inputs))
        if layer.op.kind is Kind.INPUT and "input" in layer.op.settings:
            layer.op = ops.get_placeholder("input", input_ranks[layer.op.settings["input"]])
        layer.weights = [weights_ranks[name] for name in layer.weights]
        layer.operands = layer.operands and rename_weights(layer.operands, weights_ranks)
    input_order = [index for index in input_ranks if isinstance(index, int)]
    return replace(op, bodies=(body._replace(layers=tuple(layers)),)), input_order, list(map(int, weights_ranks))


def _get_weights_names(layer: Layer) -> Sequence[str]:
    return [name for operand in layer.get_operands() if isinstance(operand, WeightsOperand) for name in operand.names]


def _walk_from_results(body: Body) -> Iterator[Layer]:
    # The terms of a sum are ordered by what computes them, whichever inputs and weights that reads.
    digests: list[str] = []
    producers: list[list[int]] = []
    for layer in body.layers:
        producers.append([layer.inputs[each][0] for each in layer.get_operands() if isinstance(each, int)])
        if layer.op.opcode.descriptor.is_commutative and not layer.op.bodies:
            producers[-1].sort(key=digests.__getitem__)
        settings = () if layer.op.kind is Kind.INPUT else get_effective_settings(layer).items()
        description = layer.op.type, sorted(settings), [digests[producer] for producer in producers[-1]]
        digests.append(compute_digest(repr(description).encode()))
    visited: set[int] = set()
    pending = [*reversed(range(len(body.layers))), *(producer for producer, _ in reversed(body.results))]
    while pending:
        if (layer_index := pending.pop()) not in visited:
            visited.add(layer_index)
            yield body.layers[layer_index]
            pending += reversed(producers[layer_index])
