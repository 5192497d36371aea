"""Decide which stored tensors are parameters. The format does not say, so this goes by provenance, use and values."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import cache

import onnx_ir as ir

from dumpgraph.frontends.onnx import tables
from dumpgraph.frontends.onnx.nodes import get_producer
from dumpgraph.frontends.onnx.operators import get_operator
from dumpgraph.frontends.onnx.shapes import get_dims, get_dtype
from dumpgraph.frontends.onnx.tensors import Array, read_value
from dumpgraph.frontends.onnx.uses import Slot, TensorUse, find_final_uses, find_stored_source
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.shapes import count_elements

# The metadata that torch.onnx.export writes
_SIGNATURE_KEY = "pkg.torch.export.ExportedProgram.graph_signature"
_INPUT_KIND_KEY = "pkg.torch.export.graph_signature.InputSpec.kind"
_FOLDED_FROM_KEY = "pkg.onnxscript.optimizer.folded_from"
_PRODUCT_KINDS = (Kind.LEARNING, Kind.PRODUCT)


class TensorClass(Enum):
    """What a stored tensor is to its model."""

    PARAMETER = auto()
    STATISTICS = auto()  # retraining changes it: running statistics, and the quantization scales of weights
    FIXED = auto()  # part of the model's definition


class TensorClassifier:
    """Classifies the initializers and constants of `model`."""

    def __init__(self, model: ir.Model) -> None:
        self._graph = graph = model.graph
        self._is_pytorch_export = model.producer_name == "pytorch"
        self._stores_weights_in_nodes = cache(self._search_weights_in_nodes)
        signature = graph.metadata_props.get(_SIGNATURE_KEY, "")
        pairs = re.findall(r"^(\S+): PARAMETER target='(.*)'$", signature, re.MULTILINE)
        self._parameter_names = {name for pair in pairs for name in pair}
        self._has_provenance = bool(signature) and any(value.metadata_props for value in graph.initializers.values())

    def classify_tensor(self, value: ir.Value) -> TensorClass:
        """Return the class of `value`: an initializer, or the output of a Constant or ConstantOfShape node."""
        if get_dtype(value) in ("int64", "bool", "string", "complex64", "complex128"):
            return TensorClass.FIXED
        uses = find_final_uses(value)
        if self._is_parameter(value, uses):
            return TensorClass.PARAMETER
        return TensorClass.STATISTICS if uses and all(map(self._is_statistics_use, uses)) else TensorClass.FIXED

    def find_original_parameter(self, value: ir.Value) -> ir.Value | None:
        """Return the initializer of which the exporter made `value` as a copy, as it does to transpose tied weights."""
        names = self._parameter_names.intersection(_list_sources(value))
        original = self._graph.initializers.get(names.pop()) if len(names) == 1 else None
        is_copy = original is not None and count_elements(get_dims(original)) == count_elements(get_dims(value))
        return original if is_copy and original is not value else None

    def _is_parameter(self, value: ir.Value, uses: Sequence[TensorUse]) -> bool:
        dtype = get_dtype(value)
        if uses and value.metadata_props.get(_INPUT_KIND_KEY) == "PARAMETER":
            return True
        if get_dims(value) == ():
            return False
        is_integer = dtype.startswith(("int", "uint"))
        origin = self._find_origin(value)
        if origin is TensorClass.FIXED and not is_integer:  # PyTorch keeps quantized weights in buffers
            return False
        is_literal = origin is None and self._is_literal(value)
        if is_literal and self._is_pytorch_export and value.producer() is not None and not is_integer:
            return False
        for use in uses:
            is_quantized = use.is_dequantized or use.node.op_type.startswith("Q")
            if dtype == "int32" and not is_quantized:
                continue
            if use.slot is Slot.WEIGHTS:
                if is_integer or not _is_fixed_operand(value, use.node, is_literal=is_literal):
                    return True
            elif use.slot is Slot.TABLE:
                if origin is TensorClass.PARAMETER or _is_embedding(value, use.node, is_literal=is_literal):
                    return True
            elif use.slot is Slot.AMBIGUOUS:
                if count_elements(get_dims(value)) == 1 and not _has_parameter_name(value):
                    continue
                if origin is TensorClass.PARAMETER or _is_bias(value, use.node):
                    return True
                if (is_quantized or not is_literal) and not _is_fixed_table(value, use.node):
                    return True
        return False

    def _find_origin(self, value: ir.Value) -> TensorClass | None:
        """Return whether the exporter computed `value` from a parameter, or None if it does not say."""
        if self._has_provenance and (sources := _list_sources(value)):
            return TensorClass.FIXED if self._parameter_names.isdisjoint(sources) else TensorClass.PARAMETER
        return TensorClass.FIXED if _INPUT_KIND_KEY in value.metadata_props else None

    def _is_literal(self, value: ir.Value) -> bool:
        """Return whether `value` is stored in another way than the exporter stores parameters."""
        if (producer := value.producer()) is not None:
            return not self._stores_weights_in_nodes(producer.op_type)
        return self._has_provenance and value.name not in self._parameter_names

    def _search_weights_in_nodes(self, op_type: str) -> bool:
        """Some exporters store all weights in Constant nodes, and some tools strip them to a ConstantOfShape."""
        if op_type == "Constant" and _has_product_weights(self._graph.initializers.values()):
            return False
        nodes = (node for node in self._graph.all_nodes() if node.op_type == op_type)
        return _has_product_weights(value for node in nodes for value in node.outputs)

    def _is_statistics_use(self, use: TensorUse) -> bool:
        if use.slot is Slot.STATISTICS and use.node.op_type in ("QuantizeLinear", "DequantizeLinear"):
            source = find_stored_source(use.node.inputs[0])  # the scale of a quantized constant defines its value
            return source is not None and self._is_parameter(source, find_final_uses(source))
        return use.slot is Slot.STATISTICS


def _has_product_weights(values: Iterable[ir.Value]) -> bool:
    uses = (use for value in values for use in find_final_uses(value) if use.slot is Slot.WEIGHTS)
    return any(_get_kind(use.node) in _PRODUCT_KINDS for use in uses)


def _list_sources(value: ir.Value) -> list[str]:
    return re.findall(r"'([^']*)'", value.metadata_props.get(_FOLDED_FROM_KEY, ""))


def _get_kind(node: ir.Node) -> Kind:
    return get_operator(node).opcode.descriptor.kind


def _is_vector(value: ir.Value) -> bool:
    return sum(dim != 1 for dim in get_dims(value) or ()) <= 1


def _has_parameter_name(value: ir.Value) -> bool:
    return str(value.name).endswith(("bias", "weight"))


def _is_zero(array: Array | None) -> bool:
    return array is not None and not array.any()


def _is_fixed_operand(value: ir.Value, node: ir.Node, *, is_literal: bool) -> bool:
    """Detect a neutral scale or bias, a zero state and rotary frequencies where `node` expects weights."""
    if _get_kind(node) is Kind.NORMALIZATION:
        is_group_norm_step = node.op_type == "InstanceNormalization" and get_producer(node.inputs[0], "Reshape")
        return (is_literal or bool(is_group_norm_step)) and tables.is_uniform(read_value(value))
    if node.inputs[0] is value and find_stored_source(node.inputs[-1]) and _is_zero(read_value(value)):
        return True
    return _is_vector(value) and tables.feeds_sine_and_cosine(node)


def _is_embedding(value: ir.Value, gather: ir.Node, *, is_literal: bool) -> bool:
    if is_literal and _is_vector(value):
        return False
    if any(tables.is_rotary_product(use.node) for output in gather.outputs for use in find_final_uses(output)):
        return False
    array = read_value(value)
    return array is None or not tables.is_sinusoidal(array)


def _is_bias(value: ir.Value, node: ir.Node) -> bool:
    """Return whether `node` adds the vector `value` to a product with stored weights."""
    if node.op_type != "Add" or not _is_vector(value):
        return False
    products = (get_producer(term, "MatMul", "Gemm", "Conv", "ConvTranspose") for term in node.inputs)
    return any(find_stored_source(each) for product in filter(None, products) for each in product.inputs)


def _is_fixed_table(value: ir.Value, node: ir.Node) -> bool:
    """Detect a mask, a position table or an initial state among the operands of `node`."""
    if tables.is_rotary_product(node) or (_is_vector(value) and tables.feeds_sine_and_cosine(node)):
        return True
    array = read_value(value)
    if array is not None and (tables.is_mask(array) or tables.is_sinusoidal(array)):
        return True
    if _has_parameter_name(value):
        return False
    if tables.feeds_softmax(node):
        return not _is_vector(value) and (array is None or tables.is_uniform(array))
    if node.op_type in ("Loop", "Scan"):
        return tables.is_uniform(array)
    is_cache = node.op_type == "Concat" and not _is_vector(value)
    return is_cache and _is_zero(array)
