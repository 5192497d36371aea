"""Shape rules that replace those of onnx-shape-inference where it states wrong dims or none."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import onnx_ir as ir
from onnx_shape_inference import ShapeInferenceContext, registry  # type: ignore[import-untyped]

from dumpgraph.frontends.onnx.nodes import get_attribute, get_input
from dumpgraph.frontends.onnx.operators import MICROSOFT_DOMAIN

type ShapeRule = Callable[[ShapeInferenceContext, ir.Node], None]
type _OutputDims = list[list[Any] | None] | None
type _Correction = Callable[[ShapeInferenceContext, ir.Node, list[Any]], _OutputDims]
"""Maps the dims of a node's first input to those of each output, or to None if the library's rule is right."""

_EQUIVALENT_OPERATORS = {
    ("", "SimplifiedLayerNormalization"): (MICROSOFT_DOMAIN, "SimplifiedLayerNormalization"),
    (MICROSOFT_DOMAIN, "FusedConv"): ("", "Conv"),
    (MICROSOFT_DOMAIN, "FusedGemm"): ("", "Gemm"),
    (MICROSOFT_DOMAIN, "MatMulBnb4"): (MICROSOFT_DOMAIN, "MatMulNBits"),
    (MICROSOFT_DOMAIN, "MatMulInteger16"): ("", "MatMulInteger"),
    (MICROSOFT_DOMAIN, "MatMulIntegerToFloat"): ("", "MatMul"),
    (MICROSOFT_DOMAIN, "DynamicQuantizeMatMul"): ("", "MatMul"),
    (MICROSOFT_DOMAIN, "QuantizeLinear"): ("", "QuantizeLinear"),
    (MICROSOFT_DOMAIN, "DequantizeLinear"): ("", "DequantizeLinear"),
}
"""The library has no rule for the keys, whose dims are those of the values."""
_EQUIVALENT_OPSET_VERSION = 21


@cache
def find_shape_rule(domain: str, op_type: str, opset_version: int) -> ShapeRule | None:
    """Return the rule for an operator. The library's registry is only read."""
    if op_type == "MelWeightMatrix":  # the rule confuses two operands, and the schema's is right
        return None
    registry.collect()
    rule: ShapeRule | None = registry.get(domain, op_type, opset_version)
    if rule is None and (domain, op_type) in _EQUIVALENT_OPERATORS:
        rule = registry.get(*_EQUIVALENT_OPERATORS[domain, op_type], _EQUIVALENT_OPSET_VERSION)
    if rule is not None and (domain, op_type) in _CORRECTIONS:
        return partial(_apply_correction, _CORRECTIONS[domain, op_type], rule)
    return rule


def _apply_correction(correction: _Correction, rule: ShapeRule, context: ShapeInferenceContext, node: ir.Node) -> None:
    data = get_input(node, 0)
    if data is None or data.shape is None or (outputs := correction(context, node, list(data.shape))) is None:
        rule(context, node)
        return
    for value, dims in zip(node.outputs, outputs, strict=False):
        dtype = ir.DataType.INT64 if node.op_type == "Unique" and value.index() else data.dtype
        context.set_shape_and_dtype(value, None if dims is None else ir.Shape(dims), dtype)


def _has_computed_operand(node: ir.Node) -> bool:
    operand = get_input(node, 1)
    return operand is not None and ir.convenience.get_const_tensor(operand) is None


def _resize_axis(node: ir.Node, dims: list[Any], size: Any) -> list[Any]:
    resized = dims.copy()
    resized[get_attribute(node, "axis", 0)] = size
    return resized


def _correct_split(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    if not _has_computed_operand(node):
        return None
    sizes = context.get_symbolic_value(node.inputs[1]) or [context.new_symbolic_dim() for _ in node.outputs]
    return [_resize_axis(node, dims, size) for size in sizes]


def _correct_squeeze(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    if not _has_computed_operand(node):
        return None
    axes = context.get_symbolic_value(node.inputs[1])
    if axes is None or not all(isinstance(axis, int) for axis in axes):
        return [None]
    return [[dim for axis, dim in enumerate(dims) if axis not in axes and axis - len(dims) not in axes]]


def _correct_unique(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    if (axis := node.attributes.get_int("axis")) is None:
        return None
    unique_count = context.new_symbolic_dim()
    return [_resize_axis(node, dims, unique_count), [unique_count], [dims[axis]], [unique_count]]


def _correct_gemm(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    """Opset 29 allows further leading axes."""
    matrix = node.inputs[1]
    if len(dims) == 2 or context.get_opset_version("") < 29 or matrix is None or matrix.shape is None:
        return None
    rows = [*dims[:-2], dims[-1]] if get_attribute(node, "transA", 0) and len(dims) > 1 else dims[:-1]
    return [[*rows, matrix.shape[0 if get_attribute(node, "transB", 0) else 1]]]


def _correct_causal_convolution(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    kernel = node.inputs[1]
    dilation = get_attribute(node, "dilation", 1)
    if dilation == 1 or kernel is None or kernel.shape is None:
        return None
    return [dims, [*dims[:-1], (kernel.shape[-1] - 1) * dilation]]


def _correct_resize(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    """The rule rounds down where the aspect ratio is kept, so leave those dims to the schema."""
    return None if get_attribute(node, "keep_aspect_ratio_policy", "stretch") == "stretch" else [None]


def _correct_integer_matmul(context: ShapeInferenceContext, node: ir.Node, dims: list[Any]) -> _OutputDims:
    """The output has the dtype of the scales."""
    scale = get_input(node, 2)
    context.set_shape_and_dtype(node.outputs[0], None, scale and scale.dtype)
    return None


_CORRECTIONS: dict[tuple[str, str], _Correction] = {
    ("", "Split"): _correct_split,
    ("", "Squeeze"): _correct_squeeze,
    ("", "Unique"): _correct_unique,
    ("", "Resize"): _correct_resize,
    ("", "Gemm"): _correct_gemm,
    ("", "CausalConvWithState"): _correct_causal_convolution,
    (MICROSOFT_DOMAIN, "MatMulIntegerToFloat"): _correct_integer_matmul,
}
