"""Describe layers for repeat detection, together with the hidden layers between them.

Copies fold if their structure is equal. Structure omits the values that usually vary by copy: slice indices, scalar
constants, rates, and the attributes of a custom module. `variations` reports those that do vary.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain

from dumpgraph.ir.graph import Graph, Weights
from dumpgraph.ir.layers import Body, Layer, Op, Role
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, Operand, WeightsOperand
from dumpgraph.ir.shapes import Dims
from dumpgraph.ir.signatures import Interner, SignatureTable, get_effective_operands

SELECTIONS = frozenset({OpCode.SLICE, OpCode.SPLIT, OpCode.GATHER, OpCode.WRITE})
_NO_OPS = frozenset({OpCode.IDENTITY, OpCode.COPY, OpCode.CONCATENATE})
_WITHOUT_DIGITS = dict.fromkeys(b"0123456789")


@dataclass(slots=True, eq=False)
class LayerSignature:
    """Layers share one instance if they agree in everything but names and inputs."""

    structure: int
    """Equal for layers that differ only in their dims and in values that may vary."""
    exact: int
    """`structure` and the dims."""
    loose: int
    """`structure` without the settings that are sizes."""
    layer: Layer
    """The first layer that had this signature."""


@dataclass(slots=True, eq=False)
class Path:
    """The hidden layers that compute a tensor. Tensors share one instance if those layers agree in everything."""

    structure: int
    signature: LayerSignature | None = None
    """Of the last hidden layer. None if this step only picks `output_index`."""
    inputs: tuple[Path, ...] = ()
    output_index: int = 0
    carries_data: bool = True
    """False for a mask or a table, which no visible layer's values reach."""


EMPTY_PATH = Path(-1)


class SignatureIndex:
    """Interns the signatures and paths of one graph."""

    def __init__(self, graph: Graph) -> None:
        self._weights = graph.weights
        self.use_counts = Counter(chain.from_iterable([layer.weights for layer in graph.layers]))
        """The number of layers that use each weights."""
        self._numbers = Interner()
        self._table = SignatureTable()
        self._signatures: dict[Hashable, LayerSignature] = {}
        self._paths: dict[Hashable, Path] = {}
        self._number_op = cache(self._number_op_structure)

    def get_signature(self, layer: Layer) -> LayerSignature:
        """Return the signature of `layer`."""
        key: Hashable = layer.op, *layer.outputs
        if layer.weights or layer.operands is not None:
            operands = tuple(
                [each.expression if type(each) is WeightsOperand else each for each in layer.operands or ()]
            )
            weights = [(self._weights[name], self.use_counts[name]) for name in layer.weights]
            key = key, layer.role, operands, *weights
        signature = self._signatures.get(key)
        if signature is None:
            signature = self._signatures[key] = self._create_signature(layer)
        return signature

    def extend_path(self, layer: Layer, inputs: tuple[Path, ...], wiring: Hashable = None) -> Path:
        """Return the path through the hidden `layer`. `wiring` says which visible tensors each of `inputs` carries."""
        signature = self.get_signature(layer)
        path = self._paths.get(key := (signature, inputs, wiring))
        if path is None:
            if layer.op.opcode.descriptor.is_defined_by_dims:
                inputs = inputs[:1]
            structure = self._numbers[signature.structure, wiring, *[each.structure for each in inputs]]
            path = self._paths[key] = Path(structure, signature, inputs, 0, any(each.carries_data for each in inputs))
        return path

    def select_output(self, path: Path, output_index: int) -> Path:
        """Return `path` for an output other than the first."""
        selected = self._paths.get(key := (path, output_index))
        if selected is None:
            selected = self._paths[key] = Path(path.structure, None, (path,), output_index, path.carries_data)
        return selected

    def _create_signature(self, layer: Layer) -> LayerSignature:
        weights = [self._weights[name] for name in layer.weights]
        states = [
            (each.learnable, each.frozen, each.dtype, self.use_counts[name], _mask_operand(layer, each.constant))
            for name, each in zip(layer.weights, weights, strict=True)
        ]
        operands = [_mask_operand(layer, operand) for operand in get_effective_operands(layer)]
        if operands == list(range(len(operands))):
            operands = []  # the node counts its inputs, which for a growing join are fewer than the layer's
        dtypes = frozenset(tensor.dtype for tensor in layer.outputs)
        common = self._numbers[dtypes, *states, *operands]
        is_auxiliary = layer.role is Role.AUXILIARY
        structure = self._numbers[common, self._number_op(layer.op, is_auxiliary=is_auxiliary, masks_sizes=False)]
        has_sizes = bool(weights) or layer.op.kind is Kind.CONSTANT
        loose = self._numbers[common, self._number_op(layer.op, is_auxiliary=is_auxiliary, masks_sizes=has_sizes)]
        exact = self._numbers[structure, layer.op.traits.size, *list_dims(layer, self._weights)]
        return LayerSignature(structure, exact, loose, layer)

    def _number_op_structure(self, op: Op, *, is_auxiliary: bool, masks_sizes: bool) -> int:
        if (op.opcode in SELECTIONS or op.opcode.descriptor.is_defined_by_dims) and not op.bodies:
            return self._numbers[op.opcode]
        if is_auxiliary:
            return self._numbers["auxiliary", self._table.get_op_signature(op)]
        masked_types = (int, float) if op.bodies else (float,)
        settings = [
            (name, None if type(value) in masked_types or (masks_sizes and is_size(value)) else value)
            for name, value in sorted(op.settings.items())
        ]
        bodies = [tuple(self._describe_body(body, masks_sizes=masks_sizes)) for body in op.bodies]
        traits = op.traits._replace(size=(), argument="")
        return self._numbers[op.type, op.kind, op.pattern, traits, tuple(settings), *bodies]

    def _describe_body(self, body: Body, *, masks_sizes: bool) -> Iterator[Hashable]:
        yield body.results
        for layer in body.layers:
            operands = [_mask_operand(layer, operand) for operand in get_effective_operands(layer)]
            op_number = self._number_op(layer.op, is_auxiliary=False, masks_sizes=masks_sizes)
            yield op_number, tuple(layer.inputs), *operands


def is_no_op(layer: Layer) -> bool:
    """Return whether `layer` returns its only operand unchanged."""
    return (
        layer.op.opcode in _NO_OPS
        and len(layer.inputs) == 1 == len(layer.operands or layer.inputs)
        and not layer.weights
    )


def list_dims(layer: Layer, weights: Mapping[str, Weights]) -> list[Dims]:
    """Return the dims of the outputs and the weights of `layer`."""
    return [*(tensor.dims for tensor in layer.outputs), *(weights[name].dims for name in layer.weights)]


def is_size(value: object) -> bool:
    """Return whether `value` is an integer or a tuple of integers."""
    return type(value) is int or (isinstance(value, tuple) and all(map(is_size, value)))


def _mask_operand(layer: Layer, operand: Operand) -> Hashable:
    if isinstance(operand, WeightsOperand):
        # A copy may take its own slice of stacked weights.
        return "weights", operand.expression.translate(_WITHOUT_DIGITS)
    if not isinstance(operand, Constant):
        return operand
    is_scalar = operand.value is not None and all(dim == 1 for dim in operand.dims)
    is_arithmetic = layer.op.kind is not Kind.DATA_MOVEMENT and layer.role is not Role.AUXILIARY
    if (is_scalar and is_arithmetic) or (layer.op.opcode in SELECTIONS and not operand.digest):
        return "constant"
    return operand
