"""Compute the small tensors, such as pads and target shapes, that depend only on constants and static dims."""

from collections.abc import Mapping

import numpy as np
import onnx
import onnx_ir as ir
lazy from onnx.reference import ReferenceEvaluator

from dumpgraph.frontends.onnx.nodes import get_attribute
from dumpgraph.frontends.onnx.operators import find_schema
from dumpgraph.frontends.onnx.shapes import get_dims
from dumpgraph.frontends.onnx.tensors import Array, read_value
from dumpgraph.ir.shapes import count_elements

_MAX_ELEMENTS = 1024
_EVALUATED_OP_TYPES = frozenset(
    """Abs Add And Cast CastLike Ceil Clip Concat ConstantOfShape CumSum Div Equal Expand Flatten Floor Gather Greater
    GreaterOrEqual Identity Less LessOrEqual Max Min Mod Mul Neg Not Or Pad Pow Range Reciprocal ReduceMax ReduceMin
    ReduceProd ReduceSum Reshape Round ScatterND Shape Size Slice Split Sqrt Squeeze Sub Tile Transpose Unsqueeze
    Where""".split()  # noqa: SIM905
)


def infer_with_schema(node: ir.Node, opsets: Mapping[str, int]) -> dict[str, onnx.TypeProto]:
    """Return the output types of `node` by name, as the onnx package infers them. It raises if `node` is invalid."""
    schema = find_schema(node.domain, node.op_type, opsets.get(node.domain, 1))
    inputs = {str(value.name): value for value in node.inputs if value is not None}
    if schema is None or any(value.type is None for value in inputs.values()):
        return {}
    types = {name: ir.serde.serialize_value(value).type for name, value in inputs.items()}
    arrays = {name: read_value(value) for name, value in inputs.items() if _is_small(value)}
    data = {name: onnx.numpy_helper.from_array(array) for name, array in arrays.items() if array is not None}
    imports = [onnx.helper.make_opsetid(*opset) for opset in opsets.items()]
    return onnx.shape_inference.infer_node_outputs(schema, ir.serde.serialize_node(node), types, data, None, imports)


class ConstantEvaluator:
    """Evaluates a value on demand, and stores the result in its `const_value`."""

    def __init__(self, opsets: Mapping[str, int]) -> None:
        self._opsets = opsets
        self._visited: set[ir.Node] = set()

    def evaluate_value(self, value: ir.Value | None) -> Array | None:
        """Return the elements of `value`, or None if it is large or depends on data."""
        if value is None or not _is_small(value):
            return None
        pending = [(value, False)]
        while pending:
            current, has_inputs = pending.pop()
            node = current.producer()
            if node is None or node.domain or node.op_type not in _EVALUATED_OP_TYPES:
                continue
            if has_inputs:
                self._evaluate_node(node)
            elif current.const_value is None and node not in self._visited and _is_small(current):
                self._visited.add(node)
                pending.append((current, True))
                if node.op_type not in ("Shape", "Size"):
                    pending += [(each, False) for each in node.inputs if each is not None]
        return read_value(value)

    def evaluate_integer(self, value: ir.Value | None) -> int | None:
        """Return the one element of `value`, if it is a known integer or boolean."""
        array = self.evaluate_value(value)
        return int(array.item()) if array is not None and array.size == 1 and array.dtype.kind in "iub" else None

    def forget_values(self, graph: ir.Graph) -> None:
        """Discard the results in `graph`, whose dims have changed."""
        for node in graph.all_nodes():
            self._visited.discard(node)
            for value in node.outputs:
                value.const_value = None

    def _evaluate_node(self, node: ir.Node) -> None:
        try:
            arrays = self._compute_outputs(node)
            for value, array in zip(node.outputs, arrays, strict=False):
                value.const_value = ir.tensor(array, name=value.name)
        except Exception:  # the reference implementation raises any type for an invalid node, which stays unknown
            return

    def _compute_outputs(self, node: ir.Node) -> list[Array]:
        if node.op_type in ("Shape", "Size"):
            dims = get_dims(node.inputs[0])
            if dims is not None and node.op_type == "Shape":
                dims = dims[get_attribute(node, "start", 0) : get_attribute(node, "end", len(dims))]
            size = count_elements(dims)
            return [] if size is None else [np.array(dims if node.op_type == "Shape" else size, np.int64)]
        inputs = {str(each.name): read_value(each) if _is_small(each) else None for each in filter(None, node.inputs)}
        if any(array is None for array in inputs.values()):
            return []
        # The dims that the file declares are not trusted to bound the allocation.
        shapes = list(map(ir.serde.deserialize_type_proto_for_shape, infer_with_schema(node, self._opsets).values()))
        if not shapes or not all(
            each is not None and np.prod(each.numpy(), dtype=float) <= _MAX_ELEMENTS for each in shapes
        ):
            return []
        graph = onnx.GraphProto(node=[ir.serde.serialize_node(node)])
        with np.errstate(all="ignore"):
            evaluator = ReferenceEvaluator(graph, opsets=dict(self._opsets))
            return [np.asarray(each) for each in evaluator.run([str(value.name) for value in node.outputs], inputs)]


def _is_small(value: ir.Value) -> bool:
    element_count = count_elements(get_dims(value))
    return element_count is not None and element_count <= _MAX_ELEMENTS
