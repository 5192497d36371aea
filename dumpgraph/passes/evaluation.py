"""Evaluate a few elementwise layers and reductions on a short vector, to find out what they compute."""

import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean

from dumpgraph.ir.graph import Graph
from dumpgraph.ir.layers import Layer, Op
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Constant, Operand, Setting, WeightsOperand
from dumpgraph.ir.shapes import is_real_valued

type Vector = Sequence[float]
type Derivations = Mapping[WeightsOperand, tuple[Op, Sequence[WeightsOperand | Constant]]]
"""For each expression of weights, its last operation and the operands of that."""

_MAX_EXPRESSION_DEPTH = 12
_BROADCAST_OPCODES = (OpCode.RESHAPE, OpCode.EXPAND)
_NEW_AXIS_PATTERN = re.compile(r"\[((None|:|\.\.\.)(, )?)+\]")

_ELEMENTWISE: dict[OpCode, Callable[..., float]] = {
    OpCode.ADD: operator.add,
    OpCode.SUBTRACT: operator.sub,
    OpCode.MULTIPLY: operator.mul,
    OpCode.DIVIDE: operator.truediv,
    OpCode.POWER: math.pow,
    OpCode.SQUARE: lambda x: x * x,
    OpCode.SQRT: math.sqrt,
    OpCode.RSQRT: lambda x: 1 / math.sqrt(x),
    OpCode.RECIPROCAL: lambda x: 1 / x,
    OpCode.NEGATE: operator.neg,
    OpCode.EXP: math.exp,
    OpCode.LOG: math.log,
    OpCode.ERF: math.erf,
    OpCode.TANH: math.tanh,
    OpCode.SIGMOID: lambda x: 1 / (1 + math.exp(-x)),
    OpCode.RELU6: lambda x: min(max(x, 0), 6),
    **dict.fromkeys((OpCode.CAST, OpCode.COPY, OpCode.IDENTITY), operator.pos),
}
REDUCTIONS = frozenset({OpCode.REDUCE_MEAN, OpCode.VARIANCE, OpCode.STANDARD_DEVIATION})
EVALUATED_OPCODES = frozenset({*_ELEMENTWISE, *REDUCTIONS, OpCode.SOFTPLUS, OpCode.HARD_SIGMOID})


def evaluate_layers(
    graph: Graph,
    input_index: int,
    layer_indices: Iterable[int],
    vector: Vector,
    weights_values: Mapping[str, float] = frozendict(),
    derivations: Derivations = frozendict(),
) -> Vector | None:
    """Return what the last of `layer_indices` gives if the layer at `input_index` gives `vector`, or None if unknown.

    Every reduction reduces the whole vector. All elements of the weights in `weights_values` have that value.
    """

    def evaluate_operand(operand: Operand, depth: int = 0) -> float:
        if not isinstance(operand, WeightsOperand):
            return _convert_constant(operand)
        if not operand.expression:
            name = operand.names[0]
            return weights_values[name] if name in weights_values else _convert_constant(graph.weights[name].constant)
        op, operands = derivations[operand]
        if depth == _MAX_EXPRESSION_DEPTH:
            raise ValueError(f"an expression of weights is deeper than {_MAX_EXPRESSION_DEPTH}")
        values = [evaluate_operand(each, depth + 1) for each in operands]
        is_new_axis = op.opcode is OpCode.SLICE and _NEW_AXIS_PATTERN.fullmatch(str(op.settings.get("index")))
        return values[0] if is_new_axis or op.opcode in _BROADCAST_OPCODES else _get_function(op)(*values)

    vectors = {input_index: vector}
    result = None
    try:
        for layer_index in sorted(layer_indices):
            layer = graph.layers[layer_index]
            if layer.op.opcode in REDUCTIONS:
                result = [_reduce_vector(layer, vectors[layer.inputs[0][0]])] * len(vector)
            elif all(map(is_real_valued, layer.outputs)):
                operands = [
                    vectors[layer.inputs[each][0]] if isinstance(each, int) else [evaluate_operand(each)] * len(vector)
                    for each in layer.get_operands()
                ]
                result = list(map(_get_function(layer.op), *operands, strict=True))
            else:
                return None
            vectors[layer_index] = result
    except ArithmeticError, LookupError, TypeError, ValueError:
        return None
    return result


def _get_function(op: Op) -> Callable[..., float]:
    settings = op.settings
    if op.opcode is OpCode.SOFTPLUS:
        beta = _convert_number(settings.get("beta", 1))
        return lambda x: math.log1p(math.exp(beta * x)) / beta
    if op.opcode is OpCode.HARD_SIGMOID:
        slope = _convert_number(settings.get("alpha", 1 / 6))
        offset = _convert_number(settings.get("beta", 0.5))
        return lambda x: min(max(slope * x + offset, 0), 1)
    return _ELEMENTWISE[op.opcode]


def _reduce_vector(layer: Layer, vector: Vector) -> float:
    mean = fmean(vector)
    if layer.op.opcode is OpCode.REDUCE_MEAN:
        return mean
    correction = layer.op.settings.get("correction", layer.op.settings.get("unbiased"))
    variance = sum((x - mean) ** 2 for x in vector) / (len(vector) - (correction != 0))
    return variance if layer.op.opcode is OpCode.VARIANCE else math.sqrt(variance)


def _convert_constant(operand: Operand) -> float:
    return _convert_number(operand.value if isinstance(operand, Constant) else None)


def _convert_number(value: Setting | None) -> float:
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    if not isinstance(value, int | float):
        raise TypeError(f"expected a number, found {value!r}")
    return value
