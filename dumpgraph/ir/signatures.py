"""Number layers by what they compute, apart from names and dims. The diff and repeat detection share this."""

from collections.abc import Hashable, Mapping

from dumpgraph.ir.graph import Weights
from dumpgraph.ir.layers import Body, Layer, Op
from dumpgraph.ir.operands import Constant, Operand, Setting, WeightsOperand
from dumpgraph.ir.shapes import count_elements


class Interner(dict[Hashable, int]):
    """Maps each distinct key to a small number, so that comparing two nested keys takes constant time."""

    def __missing__(self, key: Hashable) -> int:
        number = self[key] = len(self)
        return number


def get_effective_settings(layer: Layer) -> Mapping[str, Setting]:
    """Return the settings of `layer` that say more than its output's dims do."""
    return {} if _is_defined_by_dims(layer) else layer.op.settings


def get_effective_operands(layer: Layer) -> list[Operand]:
    """Return the operands of `layer` in a canonical order, without those that only restate its output's dims."""
    operands = list(layer.get_operands())
    descriptor = layer.op.opcode.descriptor
    if layer.op.bodies:
        return operands
    if _is_defined_by_dims(layer):
        return operands[:1] + [operand for operand in operands[1:] if type(operand) is int]
    while operands and operands[-1] is None:
        operands.pop()
    if descriptor.is_commutative:
        operands.sort(
            key=lambda operand: (0, operand) if type(operand) is int else (1, repr(_describe_operand(operand)))
        )
    return operands


class SignatureTable:
    """Signatures from one table can be compared across graphs."""

    def __init__(self, *, with_body_dims: bool = True) -> None:
        """Inside a body, only dims tell two reshapes apart. Without `with_body_dims` they are ignored there too."""
        self._with_body_dims = with_body_dims
        self._numbers = Interner()
        self._op_signatures: dict[Op, int] = {}
        self._body_signatures: dict[int, tuple[Body, int]] = {}

    def get_op_signature(self, op: Op) -> int:
        """Return a number for the type, settings and bodies of `op`."""
        signature = self._op_signatures.get(op)
        if signature is None:
            settings = frozenset(op.settings.items())
            signature = self._numbers[op.type, settings, *map(self.get_body_signature, op.bodies)]
            self._op_signatures[op] = signature
        return signature

    def get_layer_signature(self, layer: Layer, weights: Mapping[str, Weights]) -> int:
        """Return a number for the operation of `layer`, its operands' order, its constants and its frozen weights."""
        op_signature = self._get_effective_op_signature(layer)
        if layer.operands is None and not layer.weights:
            return op_signature
        operands = get_effective_operands(layer)
        if all(type(operand) is int for operand in operands) and operands == list(range(len(operands))):
            return op_signature
        used = [weights[name] for each in operands if isinstance(each, WeightsOperand) for name in each.names]
        states = tuple((each.trainable, each.constant) for each in used)
        return self._numbers[op_signature, states, *map(_describe_operand, operands)]

    def get_body_signature(self, body: Body) -> int:
        """Return a number for what `body` computes, whatever the order of its statements."""
        if id(body) not in self._body_signatures:
            numbers = self.number_body_layers(body)
            results = tuple((numbers[producer], output_index) for producer, output_index in body.results)
            # The multiset tells one noise tensor that is read twice from two.
            self._body_signatures[id(body)] = body, self._numbers["body", results, tuple(sorted(numbers))]
        return self._body_signatures[id(body)][1]

    def number_body_layers(self, body: Body) -> list[int]:
        """Return a number for each layer of `body` together with everything that leads to it."""
        numbers: list[int] = []
        for layer in body.layers:
            operands: list[Hashable] = [
                (numbers[layer.inputs[operand][0]], layer.inputs[operand][1]) if isinstance(operand, int) else operand
                for operand in get_effective_operands(layer)
            ]
            if layer.op.opcode.descriptor.is_commutative and not layer.op.bodies:
                operands.sort(key=repr)
            dims = tuple(layer.outputs) if self._with_body_dims and _is_defined_by_dims(layer) else ()
            numbers.append(self._numbers["layer", self._get_effective_op_signature(layer), dims, *operands])
        return numbers

    def _get_effective_op_signature(self, layer: Layer) -> int:
        if layer.op.opcode.descriptor.is_defined_by_dims and _is_defined_by_dims(layer):
            return self._numbers[layer.op.type, "defined by dims"]
        return self.get_op_signature(layer.op)


def _is_defined_by_dims(layer: Layer) -> bool:
    if not layer.op.opcode.descriptor.is_defined_by_dims or layer.op.bodies:
        return False
    return all(count_elements(tensor.dims) is not None for tensor in layer.outputs)


def _describe_operand(operand: Operand) -> Hashable:
    if isinstance(operand, WeightsOperand):
        return "weights", operand.expression
    if isinstance(operand, Constant):
        return "constant", operand
    return operand
