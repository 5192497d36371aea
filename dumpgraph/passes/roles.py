"""Give each small tensor operation of a PyTorch or ONNX graph the role that it plays there."""

from collections.abc import Callable

from dumpgraph.ir.builder import OpTable
from dumpgraph.ir.graph import Graph
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.layers import Layer, Role
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.shapes import is_real_valued
from dumpgraph.passes.dataflow import RESULT, Dataflow
from dumpgraph.passes.evaluation import Derivations
from dumpgraph.passes.patterns import PatternMatcher, is_scale_or_shift, is_vector

_MAX_AFFINE_LAYERS = 4
_AFFINE_STEP_OPCODES = (OpCode.CAST, OpCode.MULTIPLY, OpCode.ADD)


def assign_roles(graph: Graph, ops: OpTable, derivations: Derivations = frozendict()) -> None:
    """Set `role`, `op.kind` and `op.pattern` in place. Layers, opcodes, settings and operands stay as they are.

    The layer that completes a pattern takes over the `weights` of the pattern's other layers.
    """
    _RoleAssigner(Dataflow(graph), ops, derivations).assign_roles()


class _RoleAssigner:
    def __init__(self, dataflow: Dataflow, ops: OpTable, derivations: Derivations) -> None:
        self._dataflow = dataflow
        self._layers = dataflow.graph.layers
        self._ops = ops
        self._has_derivations = bool(derivations)
        self._matcher = PatternMatcher(dataflow, derivations)

    def assign_roles(self) -> None:
        dataflow = self._dataflow
        for layer_index, layer in enumerate(self._layers):
            kind = layer.op.kind
            if kind is Kind.INPUT or not layer.is_computation:
                continue
            if not dataflow.is_data[layer_index] or (
                _computes_indices(layer) and not dataflow.is_raw_input[layer_index]
            ):
                layer.role = Role.AUXILIARY
            elif kind is Kind.LEARNING or kind is Kind.NORMALIZATION:
                self._absorb_layers(layer, self._find_affine_layers(layer_index))
            elif kind is Kind.JOIN and len(dataflow.data_inputs[layer_index]) > 1:
                self._assign_pattern(layer_index)
            elif self._has_derivations and layer.weights and is_scale_or_shift(layer):
                self._assign_batch_norm(layer_index)
        for layer_index, layer in enumerate(self._layers):
            if layer.op.kind is Kind.JOIN and layer.role is Role.DATA and len(dataflow.data_inputs[layer_index]) < 2:
                self._reclassify_unary_join(layer)

    def _assign_pattern(self, join_index: int) -> None:
        match = self._matcher.match_pattern(join_index)
        if match is None:
            return
        kind = match.opcode.descriptor.kind
        members = [index for index in match.layer_indices if index != join_index]
        if kind is Kind.NORMALIZATION:
            members += self._find_affine_layers(max(match.layer_indices))
        layer = self._layers[join_index]
        layer.op = self._ops.get_variant(layer.op, kind, match.opcode)
        self._absorb_layers(layer, members)

    def _assign_batch_norm(self, layer_index: int) -> None:
        """Name the longest batch norm that starts at `layer_index`."""
        chain = [layer_index, *self._follow_chain(layer_index, is_scale_or_shift)]
        while chain and not self._matcher.is_batch_norm(chain):
            chain.pop()
        if chain:
            layer = self._layers[chain.pop()]
            layer.op = self._ops.get_variant(layer.op, Kind.NORMALIZATION, OpCode.BATCH_NORM)
            self._absorb_layers(layer, chain)

    def _find_affine_layers(self, layer_index: int) -> list[int]:
        """Return the learned scale and bias that follow a layer in its own module, with the casts between them."""
        chain = self._follow_chain(layer_index, self._is_affine_step)
        while chain and not self._dataflow.get_learnable_weights(self._layers[chain[-1]]):
            chain.pop()
        return chain

    def _is_affine_step(self, layer: Layer) -> bool:
        weights = self._dataflow.graph.weights
        return layer.op.opcode in _AFFINE_STEP_OPCODES and all(is_vector(weights[name]) for name in layer.weights)

    def _follow_chain(self, layer_index: int, predicate: Callable[[Layer], bool]) -> list[int]:
        """Return the next layers in the same module that satisfy `predicate`, up to the first fork or join."""
        dataflow = self._dataflow
        chain: list[int] = []
        scope = self._layers[layer_index].scope
        while len(chain) < _MAX_AFFINE_LAYERS:
            consumers = dataflow.consumers[layer_index]
            if len(consumers) != 1 or consumers[0] == RESULT:
                break
            layer_index = consumers[0]
            layer = self._layers[layer_index]
            if layer.scope != scope or len(dataflow.data_inputs[layer_index]) > 1 or not predicate(layer):
                break
            chain.append(layer_index)
        return chain

    def _absorb_layers(self, owner: Layer, member_indices: list[int]) -> None:
        for member in map(self._layers.__getitem__, member_indices):
            member.role = Role.PATTERN_PART
            if member.op.pattern:  # it completed a smaller pattern
                member.op = self._ops.get_variant(member.op, member.op.opcode.descriptor.kind)
            if member.weights:
                owner.operands = owner.get_operands()
                member.operands = member.get_operands()
                owner.weights = tuple(dict.fromkeys((*owner.weights, *member.weights)))
                member.weights = ()

    def _reclassify_unary_join(self, layer: Layer) -> None:
        """A join with one data input joins nothing: its other operand is a parameter, a table or a number."""
        op = layer.op
        if names := self._dataflow.get_learnable_weights(layer):
            layer.op = self._ops.get_variant(op, Kind.LEARNING, traits=OpTraits(argument=_shorten_name(names[0])))
        elif op.opcode in (OpCode.CONCATENATE, OpCode.STACK):
            layer.op = self._ops.get_variant(op, Kind.DATA_MOVEMENT, traits=op.traits)
        else:
            pattern = OpCode.SCALE if op.opcode is OpCode.MULTIPLY else None
            layer.op = self._ops.get_variant(op, Kind.MATH, pattern, op.traits)


def _computes_indices(layer: Layer) -> bool:
    is_arithmetic = layer.op.kind is Kind.MATH or layer.op.kind is Kind.JOIN
    return is_arithmetic and not layer.weights and not any(map(is_real_valued, layer.outputs))


def _shorten_name(weights_name: str) -> str:
    """Return `cls_token` for `vit.cls_token`. A name with a number would tell repeated blocks apart."""
    name = weights_name.removesuffix(".weight").rpartition(".")[2]
    return name if name.replace("_", "").isalpha() else "weights"
