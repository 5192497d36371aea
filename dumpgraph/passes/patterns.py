"""Recognize the norms, activations and rotary embeddings that a model decomposes into arithmetic.

A norm or an activation is named only if evaluating its layers gives the values of the reference formula.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import permutations
from typing import NamedTuple

from dumpgraph.ir.builder import rename_weights
from dumpgraph.ir.graph import Weights
from dumpgraph.ir.layers import Layer
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import count_elements, sum_if_known
from dumpgraph.passes.dataflow import RESULT, Dataflow
from dumpgraph.passes.evaluation import EVALUATED_OPCODES, REDUCTIONS, Derivations, Vector, evaluate_layers

_MAX_PATTERN_LAYERS = 20
_SAMPLE = (-7.3, -3.1, -1.7, -0.6, 0.2, 0.9, 2.3, 4.1, 9.7)
_LARGE_SAMPLE = tuple(1e4 * x for x in _SAMPLE)
"""On this, a norm's epsilon has no effect."""
_TOLERANCE = 2e-4
"""Allows for constants that are rounded to a few digits."""
_ACTIVATIONS: Sequence[tuple[OpCode, Callable[[float], float]]] = (
    (OpCode.GELU, lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2),
    (OpCode.GELU, lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2),
    (OpCode.QUICK_GELU, lambda x: x / (1 + math.exp(-1.702 * x))),
    (OpCode.SILU, lambda x: x / (1 + math.exp(-x))),
    (OpCode.MISH, lambda x: x * math.tanh(math.log1p(math.exp(x)))),
    (OpCode.HARD_SWISH, lambda x: x * min(max(x + 3, 0), 6) / 6),
)
_BATCH_NORM_SAMPLE = (2.9e3, 3.7e7, 1.3, -0.7)
"""The mean, variance, scale and bias of a channel. The variance is so large that epsilon has no effect."""
AFFINE_OPCODES = frozenset({OpCode.ADD, OpCode.SUBTRACT, OpCode.MULTIPLY, OpCode.DIVIDE})
_ROTARY_FORMS = (
    Counter({OpCode.MULTIPLY: 2, OpCode.NEGATE: 1, OpCode.CONCATENATE: 1, OpCode.ADD: 1}),
    Counter({OpCode.MULTIPLY: 4, OpCode.SUBTRACT: 1, OpCode.CONCATENATE: 1, OpCode.ADD: 1}),
)


class PatternMatch(NamedTuple):
    """A decomposed operation."""

    opcode: OpCode
    layer_indices: list[int]


class _Region(NamedTuple):
    fork: int
    """The one layer that all data in the region comes from."""
    layer_indices: list[int]


def is_vector(weights: Weights) -> bool:
    """Return whether `weights` have at most one axis that is longer than 1."""
    return sum(dim != 1 for dim in weights.dims or ()) <= 1


def is_scale_or_shift(layer: Layer) -> bool:
    """Return whether `layer` multiplies, divides or offsets its only input by weights or a constant."""
    if layer.op.opcode not in AFFINE_OPCODES or len(layer.inputs) != 1:
        return False
    return layer.op.opcode is not OpCode.DIVIDE or layer.get_operands()[0] == 0


class PatternMatcher:
    """Finds the pattern that ends at a join."""

    def __init__(self, dataflow: Dataflow, derivations: Derivations) -> None:
        self._derivations = derivations
        self._dataflow = dataflow
        self._graph = dataflow.graph
        self._layers = dataflow.graph.layers
        self._results: dict[Hashable, OpCode | None] = {}

    def match_pattern(self, join_index: int) -> PatternMatch | None:
        """Return the operation that the branches which meet at `join_index` compute."""
        region = self._find_region(join_index)
        if region is None:
            return None
        if self._layers[join_index].op.opcode not in (OpCode.MULTIPLY, OpCode.DIVIDE):
            is_rotary = self._is_rotary_embedding(region) or self._is_partial_rotary_embedding(region)
            return PatternMatch(OpCode.ROTARY_EMBEDDING, region.layer_indices) if is_rotary else None
        candidates = [region]
        if (
            self._layers[region.fork].op.opcode is OpCode.SUBTRACT
            and set(self._dataflow.consumers[region.fork]) <= set(region.layer_indices)
            and (centering := self._find_region(region.fork))
        ):
            candidates.insert(0, _Region(centering.fork, region.layer_indices + centering.layer_indices))
        if len(consumers := self._dataflow.consumers[join_index]) == 1 and consumers[0] != RESULT:
            following = self._layers[consumers[0]]  # a constant factor may come last
            if following.scope == self._layers[join_index].scope and len(following.inputs) == 1:
                candidates.append(_Region(region.fork, region.layer_indices + consumers))
        for candidate in candidates:
            if opcode := self._identify_region(candidate):
                return PatternMatch(opcode, candidate.layer_indices)
        return None

    def is_batch_norm(self, chain: Sequence[int]) -> bool:
        """Return whether the layers `chain`, each of which reads the one before, normalize by stored statistics."""
        members = [self._layers[index] for index in chain]
        weights = self._graph.weights
        used_names = dict.fromkeys(name for layer in members for name in layer.weights)
        names = [name for name in used_names if weights[name].dims != ()]  # epsilon may be a buffer
        if len(names) not in (2, 4) or len({weights[name].dims for name in names}) > 1:
            return False
        if not is_vector(weights[names[0]]):
            return False
        local_names = {name: str(index) for index, name in enumerate(used_names)}
        key = (
            *((layer.op, *rename_weights(layer.get_operands(), local_names)) for layer in members),
            *(weights[name] for name in used_names),
        )
        if key not in self._results:
            self._results[key] = self._identify_batch_norm(chain, names)
        return self._results[key] is not None

    def _identify_batch_norm(self, chain: Sequence[int], names: list[str]) -> OpCode | None:
        """Names say nothing reliable, so try the weights in every role."""
        mean, variance, scale, bias = _BATCH_NORM_SAMPLE if len(names) == 4 else (*_BATCH_NORM_SAMPLE[:2], 1, 0)
        expected = [(x - mean) / math.sqrt(variance) * scale + bias for x in _LARGE_SAMPLE]
        [(input_index, _)] = self._layers[chain[0]].inputs
        for ordered_names in permutations(names):
            values = dict(zip(ordered_names, _BATCH_NORM_SAMPLE, strict=False))
            actual = evaluate_layers(self._graph, input_index, chain, _LARGE_SAMPLE, values, self._derivations)
            if _is_close(actual, expected):
                return OpCode.BATCH_NORM
        return None

    def _find_region(self, join_index: int) -> _Region | None:
        """Walk back to the layer that both sides of a join come from, through layers that nothing else reads."""
        dataflow = self._dataflow
        layer_indices = [join_index]
        frontier = {producer for producer, _ in dataflow.data_inputs[join_index]}
        while len(frontier) > 1:
            layer_index = max(frontier)
            layer = self._layers[layer_index]
            if (
                len(layer_indices) == _MAX_PATTERN_LAYERS
                or not (layer.op.opcode in EVALUATED_OPCODES or layer.op.kind in (Kind.DATA_MOVEMENT, Kind.JOIN))
                or layer.scope != self._layers[join_index].scope
                or not dataflow.data_inputs[layer_index]
                or any(consumer not in layer_indices for consumer in dataflow.consumers[layer_index])
            ):
                return None
            layer_indices.append(layer_index)
            frontier.remove(layer_index)
            frontier.update(producer for producer, _ in dataflow.data_inputs[layer_index])
        return _Region(frontier.pop(), layer_indices) if frontier else None

    def _identify_region(self, region: _Region) -> OpCode | None:
        members = [self._layers[index] for index in region.layer_indices]
        if len({port for layer in members for port in layer.inputs if port[0] == region.fork}) > 1:
            return None  # two outputs of one layer, as in a gated unit
        key = tuple(
            (
                layer.op,
                tuple(layer.outputs),
                tuple(producer - region.fork for producer, _ in layer.inputs),
                layer.operands and tuple(layer.operands),
            )
            for layer in members
        )
        if key not in self._results:
            reduced_dims = {layer.outputs[0].dims for layer in members if layer.op.opcode in REDUCTIONS}
            if not reduced_dims:
                self._results[key] = self._identify_activation(region)
            elif len(reduced_dims) == 1:
                dims = members[0].outputs[0].dims
                self._results[key] = self._identify_norm(
                    region, is_last_axis=bool(dims and (*dims[:-1], 1) in reduced_dims)
                )
        return self._results.get(key)

    def _identify_activation(self, region: _Region) -> OpCode | None:
        actual = evaluate_layers(self._graph, *region, _SAMPLE)
        return next(
            (opcode for opcode, formula in _ACTIVATIONS if _is_close(actual, list(map(formula, _SAMPLE)))), None
        )

    def _identify_norm(self, region: _Region, *, is_last_axis: bool) -> OpCode | None:
        actual = evaluate_layers(self._graph, *region, _LARGE_SAMPLE)
        mean = sum(_LARGE_SAMPLE) / len(_LARGE_SAMPLE)
        for opcode, offset in ((OpCode.RMS_NORM, 0), (OpCode.LAYER_NORM, mean)):
            shifted = [x - offset for x in _LARGE_SAMPLE]
            for correction in (0, 1):
                deviation = math.sqrt(sum(x * x for x in shifted) / (len(shifted) - correction))
                if _is_close(actual, [x / deviation for x in shifted]):
                    return opcode if is_last_axis and not correction else OpCode.NORMALIZE
        return None

    def _is_rotary_embedding(self, region: _Region) -> bool:
        """Test for `x * cos + rotate_half(x) * sin`, or the same product written out for both halves."""
        opcodes = Counter[OpCode]()
        for layer_index in region.layer_indices:
            layer = self._layers[layer_index]
            opcode = OpCode.CONCATENATE if layer.op.opcode is OpCode.STACK else layer.op.opcode
            if opcode is OpCode.MULTIPLY and not self._dataflow.reads_table(layer_index):
                return False
            if opcode is OpCode.NEGATE and self._layers[layer.inputs[0][0]].op.opcode not in (
                OpCode.SLICE,
                OpCode.SPLIT,
            ):
                return False
            if layer.op.kind is not Kind.DATA_MOVEMENT:
                opcodes[opcode] += 1
        return opcodes in _ROTARY_FORMS

    def _is_partial_rotary_embedding(self, region: _Region) -> bool:
        """Test for the concatenation of a rotated slice of a tensor with the rest of that tensor."""
        join, *members = (self._layers[index] for index in region.layer_indices)
        patterns = [layer.op.pattern for layer in members if layer.is_computation]
        if join.op.opcode is not OpCode.CONCATENATE or patterns != [OpCode.ROTARY_EMBEDDING]:
            return False
        if join.weights or len(join.get_operands()) != 2:
            return False
        ports = {port for layer in (join, *members) for port in layer.inputs if port[0] == region.fork}
        input_size = sum_if_known(count_elements(self._graph.tensor(port).dims) for port in ports)
        if input_size is None:  # symbolic dims
            return [self._graph.tensor(port).dims for port in ports] == [join.outputs[0].dims]
        return input_size == count_elements(join.outputs[0].dims)


def _is_close(actual: Vector | None, expected: Vector) -> bool:
    if actual is None:
        return False
    return all(
        math.isclose(a, b, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE) for a, b in zip(actual, expected, strict=True)
    )
