"""Which subgraphs of a node run, and how often."""

import onnx_ir as ir

from dumpgraph.frontends.onnx.evaluation import ConstantEvaluator
from dumpgraph.frontends.onnx.nodes import get_attribute, get_input, get_producer, get_subgraphs
from dumpgraph.frontends.onnx.shapes import get_dims

_MAX_TRIP_COUNT = 1 << 62
"""Exporters write a `while` loop with the largest trip count there is."""


def find_live_branches(node: ir.Node, evaluator: ConstantEvaluator) -> dict[str, ir.Graph]:
    """Return the branches of an If that can run: both, unless its condition is constant."""
    branches = get_subgraphs(node)
    condition = evaluator.evaluate_integer(get_input(node, 0))
    name = "then_branch" if condition else "else_branch"
    return branches if condition is None or name not in branches else {name: branches[name]}


def count_iterations(node: ir.Node, body: ir.Graph, evaluator: ConstantEvaluator) -> int | None:
    """Return how often the `body` of a Loop or Scan runs, or None if that depends on data."""
    if node.op_type == "Scan":
        return _count_scan_iterations(node, body)
    if node.op_type != "Loop" or len(body.inputs) < 2 or not body.outputs:
        return None
    trip_count = evaluator.evaluate_integer(get_input(node, 0))
    if (initial_condition := get_input(node, 1)) is not None:
        condition: ir.Value | None = body.outputs[0]
        while identity := get_producer(condition, "Identity"):
            condition = get_input(identity, 0)
        is_constant = condition is body.inputs[1] or evaluator.evaluate_integer(condition)
        if not is_constant or not evaluator.evaluate_integer(initial_condition):
            return None
    return trip_count if trip_count is not None and 0 <= trip_count < _MAX_TRIP_COUNT else None


def _count_scan_iterations(node: ir.Node, body: ir.Graph) -> int | None:
    if not node.inputs or len(node.inputs) != len(body.inputs):  # opset 8 has a length for each sample
        return None
    dims = get_dims(node.inputs[-1]) or ()
    axis = (get_attribute(node, "scan_input_axes", ()) or (0,))[-1]
    length = dims[axis] if -len(dims) <= axis < len(dims) else None
    return length if isinstance(length, int) else None
