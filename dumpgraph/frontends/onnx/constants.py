"""The values that have no layer: initializers, Constant nodes, and data movement on these alone."""

import onnx_ir as ir

from dumpgraph.frontends.onnx.attributes import collect_settings
from dumpgraph.frontends.onnx.evaluation import ConstantEvaluator
from dumpgraph.frontends.onnx.nodes import get_attribute, get_input
from dumpgraph.frontends.onnx.operators import get_operator, is_data_movement
from dumpgraph.frontends.onnx.parameters import TensorClass, TensorClassifier
from dumpgraph.frontends.onnx.shapes import get_dims, get_dtype
from dumpgraph.frontends.onnx.tensors import convert_value, read_value
from dumpgraph.frontends.onnx.uses import Slot, find_final_uses
from dumpgraph.ir.graph import Weights
from dumpgraph.ir.names import UniqueNames
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.operands import Constant, WeightsOperand, compute_digest, derive_weights
from dumpgraph.ir.shapes import Dims, format_dims

type StoredOperand = WeightsOperand | Constant

_OMITTED_OPERAND = Constant("omitted")


class ConstantTable:
    """Maps each value that has no layer to its operand, and collects the graph's weights."""

    def __init__(self, model: ir.Model, evaluator: ConstantEvaluator) -> None:
        self.weights: dict[str, Weights] = {}
        self.operands: dict[ir.Value, StoredOperand] = {}
        self.weights_names: dict[ir.Value, tuple[str, ...]] = {}
        """The entries of `weights` behind each operand. A Constant has some if it comes from an initializer."""
        self._opsets = model.opset_imports
        self._evaluator = evaluator
        self._classifier = TensorClassifier(model)
        self._names = UniqueNames()

    def is_parameter(self, value: ir.Value | None) -> bool:
        """Return whether `value` is computed from learnable weights."""
        return value is not None and any(self.weights[name].learnable for name in self.weights_names.get(value, ()))

    def add_initializers(self, graph: ir.Graph) -> None:
        """Register the initializers of `graph`."""
        for value in graph.initializers.values():
            self._add_tensor(value)
        for value in graph.initializers.values():
            original = self._classifier.find_original_parameter(value)
            if original is not None and self.is_parameter(value) and self.is_parameter(original):
                name = self.weights_names[value][0]  # the copy takes memory, but adds no parameters
                self.weights[name] = self.weights[name]._replace(learnable=False)
                self.weights_names[value] += self.weights_names[original]
                self.operands[value] = derive_weights("copy", [self.operands[original], self.operands[value]])

    def fold_node(self, node: ir.Node) -> bool:
        """Register the output of `node` if it only defines or rearranges stored tensors, and return whether it does."""
        inputs = [value for value in node.inputs if value is not None]
        if len(node.outputs) != 1 or not all(value in self.operands for value in inputs):
            return False
        if get_operator(node).opcode is OpCode.CONSTANT:
            self._add_tensor(node.outputs[0])
        elif node.op_type == "ConstantOfShape" and inputs and inputs[0].is_initializer():
            self._add_tensor(node.outputs[0], fill_node=node)
        elif inputs and node.op_type != "Gather" and (is_data_movement(node) or node.op_type == "Size"):
            names = (name for value in inputs for name in self.weights_names[value])
            self.weights_names[node.outputs[0]] = tuple(dict.fromkeys(names))
            self.operands[node.outputs[0]] = self._derive_operand(node)
        else:
            return False
        return True

    def _add_tensor(self, value: ir.Value, fill_node: ir.Node | None = None) -> None:
        tensor_class = self._classifier.classify_tensor(value)
        constant = None
        if tensor_class is TensorClass.FIXED:
            operand = self._derive_operand(fill_node) if fill_node else convert_value(value, read_value(value))
            constant = operand if isinstance(operand, Constant) else None
        is_listed = constant is None or value.is_initializer() or fill_node is not None or _has_weights_use(value)
        dims, dtype = _get_unpacked_type(value)
        is_size = dtype in ("int64", "bool") and len(dims or ()) < 2  # or a list of axes
        names: tuple[str, ...] = ()
        if is_listed and not is_size:
            names = (self._names.claim(str(value.name)),)
            is_learnable = tensor_class is TensorClass.PARAMETER
            self.weights[names[0]] = Weights(dims, dtype, learnable=is_learnable, constant=constant)
        self.weights_names[value] = names
        self.operands[value] = WeightsOperand(names) if constant is None else constant

    def _derive_operand(self, node: ir.Node) -> StoredOperand:
        output = node.outputs[0]
        operands = [_OMITTED_OPERAND if value is None else self.operands[value] for value in node.inputs]
        if node.op_type == "Identity":
            return operands[0]
        is_constant = all(isinstance(operand, Constant) for operand in operands)
        if is_constant and (array := self._evaluator.evaluate_value(output)) is not None:
            return convert_value(output, array)
        if get_operator(node).opcode is OpCode.RESHAPE and (dims := get_dims(output)) and None not in dims:
            derived = derive_weights("reshape", operands[:1], format_dims(dims))
        else:
            settings, _ = collect_settings(node, self._opsets.get(node.domain, 1))
            text = ", ".join(f"{name}={value}" for name, value in sorted(settings.items()))
            derived = derive_weights(node.op_type, list(map(_identify_operand, operands)), text)
        if not is_constant:
            return derived
        is_known = all(operand.is_known for operand in operands if isinstance(operand, Constant))
        digest = compute_digest(derived.expression.encode(errors="replace")) if is_known else ""
        return convert_value(output, None)._replace(digest=digest)


def _identify_operand(operand: StoredOperand) -> StoredOperand:
    """An expression shows only the elements of a constant, which do not identify a matrix."""
    if isinstance(operand, Constant) and len(operand.dims) > 1:
        return Constant(digest=compute_digest(repr(operand).encode(errors="replace")))
    return operand


def _has_weights_use(value: ir.Value) -> bool:
    return any(use.slot in (Slot.WEIGHTS, Slot.STATISTICS) for use in find_final_uses(value))


def _get_unpacked_type(value: ir.Value) -> tuple[Dims, str]:
    """Return the dims and dtype of `value`, or of the narrower elements that its bytes hold."""
    for node, index in value.uses():
        if node.op_type in ("MatMulNBits", "MatMulBnb4") and index == 1:
            dims = get_attribute(node, "N", 0) or None, get_attribute(node, "K", 0) or None
            return dims, f"uint{get_attribute(node, 'bits', 4)}"
        if node.op_type in ("Unpack", "DequantizePacked") and get_input(node, 0) is value and node.outputs:
            bit_count = get_attribute(node, "bits", 0)
            return get_dims(node.outputs[0]), f"uint{bit_count}" if bit_count else "packed"
    return get_dims(value), get_dtype(value)
