"""Infer the dims of every value, node by node, and continue after a node that fails."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple

import onnx_ir as ir
from onnx_shape_inference import ShapeInferenceContext, ShapeInferenceError  # type: ignore[import-untyped]

from dumpgraph.frontends.onnx.control_flow import count_iterations, find_live_branches
from dumpgraph.frontends.onnx.corrections import find_shape_rule
from dumpgraph.frontends.onnx.evaluation import ConstantEvaluator, infer_with_schema
from dumpgraph.frontends.onnx.nodes import get_attribute, get_subgraphs
from dumpgraph.frontends.onnx.reading import format_root_cause
from dumpgraph.frontends.onnx.shapes import get_dims, iterate_values
from dumpgraph.frontends.onnx.symbols import adopt_declared_symbols, escape_symbols, restore_symbols

_BROADCASTING_OP_TYPES = {"Add", "Sub", "Mul", "Div", "Sum", "Pow", "Max", "Min", "Where"}
_FIRST_SIZE_OPERANDS = {
    **dict.fromkeys(("ConstantOfShape", "Range", "BlackmanWindow", "HammingWindow", "HannWindow"), 0),
    **dict.fromkeys(("Reshape", "Expand", "Tile", "Slice", "Split", "Squeeze", "Unsqueeze", "Pad", "TopK"), 1),
    **dict.fromkeys(("Resize", "Upsample", "OneHot", "AffineGrid", "CenterCropPad", "Col2Im", "Unpack"), 1),
    **dict.fromkeys(("ReduceMean", "ReduceSum", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL2"), 1),
}
"""From this index on, the values of an operator's inputs determine its output's dims."""


class InferenceFailure(NamedTuple):
    """A node whose operands or attributes are invalid."""

    node: ir.Node
    message: str


def infer_shapes(
    model: ir.Model, symbol_sizes: Mapping[str, int], evaluator: ConstantEvaluator
) -> list[InferenceFailure]:
    """Set the dims and dtypes of the values of `model`, in which the symbols have `symbol_sizes`."""
    original_names = escape_symbols(iterate_values(model.graph), symbol_sizes)
    inference = _ShapeInference(model.opset_imports, evaluator)
    inference.infer_graph(model.graph)
    adopt_declared_symbols(inference.context, model.graph)
    if original_names:
        restore_symbols(iterate_values(model.graph), original_names)
    return inference.failures


class _ShapeInference:
    def __init__(self, opsets: Mapping[str, int], evaluator: ConstantEvaluator) -> None:
        self.context = ShapeInferenceContext(opsets)
        self.failures: list[InferenceFailure] = []
        self._opsets = opsets
        self._evaluator = evaluator

    def infer_graph(self, graph: ir.Graph) -> None:
        for node in graph:
            try:
                self._infer_node(node)
            except Exception as error:  # a rule raises any type for a malformed node
                self.failures.append(InferenceFailure(node, getattr(error, "message", format_root_cause(error))))

    def _infer_node(self, node: ir.Node) -> None:
        for value in filter(None, node.inputs):
            self.context.name_anonymous_dims(value)
        if subgraphs := get_subgraphs(node):
            if not node.domain and node.op_type == "If":
                return self._infer_if(node, subgraphs)
            if not node.domain and node.op_type == "Loop":
                return self._infer_loop(node, subgraphs["body"])
            if not node.domain and node.op_type == "Scan":
                self._bind_scan_inputs(node, subgraphs["body"])
            for subgraph in subgraphs.values():
                self.infer_graph(subgraph)
        if not node.domain and node.op_type in _FIRST_SIZE_OPERANDS:
            for value in filter(None, node.inputs[_FIRST_SIZE_OPERANDS[node.op_type] :]):
                if self.context.get_symbolic_value(value) is None:
                    self._evaluator.evaluate_value(value)
        if _has_mismatched_dims(node):
            raise ValueError("the dims of its inputs do not match")
        return self._apply_rule(node)

    def _apply_rule(self, node: ir.Node) -> None:
        rule = find_shape_rule(node.domain, node.op_type, self.context.get_opset_version(node.domain))
        if rule is None:
            return self._apply_schema(node)
        try:
            rule(self.context, node)
        except ShapeInferenceError:
            raise
        except Exception:  # the rule does not cover this node, and the schema decides whether it is valid
            return self._apply_schema(node)
        if not all(map(_is_static, node.outputs)) and all(map(_is_static, filter(None, node.inputs))):
            with suppress(Exception):  # the schema is only a second source of dims here
                self._apply_schema(node)
        return None

    def _apply_schema(self, node: ir.Node) -> None:
        types = infer_with_schema(node, self._opsets)
        for value in node.outputs:
            if (type_proto := types.get(value.name or "")) is not None:
                value.type = value.type or ir.serde.deserialize_type_proto_for_type(type_proto)
                self._refine_shape(value, ir.serde.deserialize_type_proto_for_shape(type_proto))

    def _refine_shape(self, value: ir.Value, dims: ir.Shape | Sequence[Any] | None) -> None:
        if dims is not None:
            self.context.set_shape(value, self.context.name_anonymous_dims_in_shape(ir.Shape(dims)))

    def _bind_value(self, value: ir.Value, source: ir.Value, dims: ir.Shape | Sequence[Any] | None) -> None:
        value.type = value.type or source.type
        self._refine_shape(value, dims)

    def _infer_if(self, node: ir.Node, branches: Mapping[str, ir.Graph]) -> None:
        live_branches = find_live_branches(node, self._evaluator)
        for name, branch in branches.items():
            failure_count = len(self.failures)
            self.infer_graph(branch)
            if name not in live_branches:
                del self.failures[failure_count:]
        for value, *results in zip(node.outputs, *(branch.outputs for branch in live_branches.values()), strict=True):
            self._bind_value(value, results[0], _merge_shapes(results[0].shape, results[-1].shape))

    def _infer_loop(self, node: ir.Node, body: ir.Graph) -> None:
        """The body is inferred for the initial states, and again without the dims that an iteration changes."""
        state_count = len(node.inputs[2:])
        declared_shapes = {value: value.shape for value in iterate_values(body)}
        failure_count = len(self.failures)
        state_shapes = [None if value is None else value.shape for value in node.inputs[2:]]
        while True:
            for parameter, initial, shape in zip(body.inputs[2:], node.inputs[2:], state_shapes, strict=True):
                self._bind_value(parameter, initial or parameter, shape)
            self.infer_graph(body)
            results = zip(state_shapes, body.outputs[1:], strict=False)
            merged_shapes = [_merge_shapes(shape, result.shape) for shape, result in results]
            if list(map(_count_known_dims, merged_shapes)) == list(map(_count_known_dims, state_shapes)):
                break
            state_shapes = merged_shapes
            del self.failures[failure_count:]
            self._evaluator.forget_values(body)
            self.context = self.context.create_child()  # without the symbolic values of the first pass
            for value, shape in declared_shapes.items():
                value.shape = shape
        iteration_count = count_iterations(node, body, self._evaluator)
        for index, (value, result) in enumerate(zip(node.outputs, body.outputs[1:], strict=True)):
            if index < state_count:
                self._bind_value(value, result, state_shapes[index])
            else:
                self._bind_value(value, result, None if result.shape is None else [iteration_count, *result.shape])

    def _bind_scan_inputs(self, node: ir.Node, body: ir.Graph) -> None:
        if len(node.inputs) != len(body.inputs):  # opset 8
            return
        state_count = len(node.inputs) - get_attribute(node, "num_scan_inputs", 0)
        axes = get_attribute(node, "scan_input_axes", ())
        for index, (parameter, source) in enumerate(zip(body.inputs, filter(None, node.inputs), strict=True)):
            dims = None if source.shape is None else list(source.shape)
            if dims is not None and index >= state_count:
                del dims[axes[index - state_count] if axes else 0]
            self._bind_value(parameter, source, dims)


def _merge_shapes(first: ir.Shape | None, second: ir.Shape | None) -> ir.Shape | None:
    """Return the dims that hold for both shapes."""
    if first is None or second is None or len(first) != len(second):
        return None
    return ir.Shape([dim if dim == other else None for dim, other in zip(first, second, strict=True)])


def _is_static(value: ir.Value) -> bool:
    return value.shape is not None and value.shape.is_static()


def _count_known_dims(shape: ir.Shape | None) -> int | None:
    return None if shape is None else sum(isinstance(dim, int) or dim.value is not None for dim in shape)


def _has_mismatched_dims(node: ir.Node) -> bool:
    """Detect the mismatches that the library's rules ignore."""
    is_matmul = node.op_type == "MatMul"
    if node.domain or not (is_matmul or node.op_type in _BROADCASTING_OP_TYPES) or "axis" in node.attributes:
        return False
    operands = [get_dims(value) or () for value in node.inputs]
    if is_matmul:
        inner_dims = (*operands[0][-1:], *operands[1][-2:][:1]) if len(operands) == 2 else ()
        return len({dim for dim in inner_dims if isinstance(dim, int)}) > 1
    axes = zip_longest(*map(reversed, operands))
    return any(len({dim for dim in axis if isinstance(dim, int)} - {1}) > 1 for axis in axes)
