import numpy as np
import pytest

from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.operands import Constant, WeightsOperand
from tests.frontends.onnx.models import get_result_dims, load_graph, load_model, parse_model

IF = """y = If (c) <
    then_branch = a () => (float[] once) { once = MatMul (x, w) },
    else_branch = b () => (float[] twice) { h = MatMul (x, v)  twice = MatMul (h, v) }>"""


def format_loop(nodes, condition="go", outputs="float[] y"):
    return f"""g (float[1, 4] x) => ({outputs}) <int64 trips = {{5}}, bool go = {{1}}> {{
        y, stacked = Loop (trips, {condition}, x)
        <body = b (int64 i, bool c, float[] h) => (bool again, float[] next, float[] row) {{ {nodes}  row = Neg (h) }}>
    }}"""


def test_if_with_unequal_branches():
    model = parse_model(f"g (float[1, 4] x, bool c) => (float[] y) {{ {IF} }}", w=(4, 4), v=(4, 4))
    graph, (note,) = load_model(model)
    layer = graph.layers[-1]
    assert (layer.inputs, layer.weights, get_result_dims(graph)) == ([(1, 0), (0, 0)], ("w", "v"), (1, 4))
    assert not graph.macs().complete
    assert note.message.endswith("depend on its condition: 16 or 32")


@pytest.mark.parametrize(("condition", "macs"), [(True, 16), (False, 32)])
def test_if_with_constant_condition(condition, macs):
    graph = load_graph(f"g (float[1, 4] x) => (float[] y) {{ {IF} }}", w=(4, 4), v=(4, 4), c=np.array(condition))
    assert graph.macs()[:2] == (macs, True)


def test_if_output_dims_hold_for_both_branches():
    text = """g (float[1, 4] x, bool c, int64[n] axes) => (float[] y, float[] z) {
        y, z = If (c) <
            then_branch = a () => (float[] p, float[] q) { p = Neg (x)  q = Neg (x) },
            else_branch = b () => (float[] r, float[] s) { r = Concat <axis = 0> (x, x)  s = Squeeze (x, axes) }>
    }"""
    graph = load_graph(text)
    assert (get_result_dims(graph, 0), get_result_dims(graph, 1)) == ((None, 4), None)


def test_loop_body():
    nodes = "again = Identity (c)  p = MatMul (h, w)  q = Mul (p, half)  next = Add (q, x)"
    layer = load_graph(format_loop(nodes), w=(4, 4), half=np.float32(0.5)).layers[-1]
    (body,) = layer.op.bodies
    placeholders = [each.op.settings for each in body.layers if each.op.kind is Kind.INPUT]
    assert placeholders == [{"parameter": 0}, {"parameter": 1}, {"parameter": 2}, {"input": 1}]
    operands = {each.op.type: each.get_operands() for each in body.layers}
    assert operands["MatMul"] == (0, WeightsOperand(("0",)))
    assert operands["Mul"] == (0, Constant(0.5, (), "float32"))
    assert (layer.inputs, layer.weights) == ([(0, 0), (0, 0)], ("w", "half"))


@pytest.mark.parametrize(
    ("condition", "op_type", "label", "macs", "length"),
    [
        ("go", "Identity", "Loop, 5 times", 80, 5),
        ('""', "Identity", "Loop, 5 times", 80, 5),
        ("go", "Not", "Loop", None, None),
    ],
)
def test_loop_macs(condition, op_type, label, macs, length):
    graph = load_graph(format_loop(f"again = {op_type} (c)  next = MatMul (h, w)", condition), w=(4, 4))
    layer = graph.layers[-1]
    assert (layer.op.label, layer.macs, layer.weights) == (label, macs, ("w",))
    assert [tensor.dims for tensor in layer.outputs] == [(1, 4), (length, 1, 4)]


def test_loop_with_growing_state():
    nodes = "again = Identity (c)  p = MatMul (h, w)  next = Concat <axis = 0> (h, p)"
    graph = load_graph(format_loop(nodes), w=(4, 4))
    assert (get_result_dims(graph), graph.macs().complete) == ((None, 4), False)


def test_scan_with_zero_state():
    text = """g (float[7, 1, 4] x) => (float[] y) {
        y = Scan (initial, x) <num_scan_inputs = 1, body = b (float[] h, float[] row) => (float[] next) {
            p = MatMul (h, w)
            next = Add (p, row)
        }>
    }"""
    graph = load_graph(text, w=(4, 4), initial=np.zeros((1, 4), np.float32))
    assert (graph.layers[-1].op.label, graph.macs().value, graph.parameters().value) == ("Scan, 7 times", 112, 16)


def test_nested_capture():
    nodes = f"again = Identity (c)  next = Neg (h)  {IF.replace('y =', 'unused =')}"
    layer = load_graph(format_loop(nodes), w=(4, 8), v=(4, 4)).layers[-1]
    assert (layer.inputs, layer.weights, layer.macs) == ([(0, 0), (0, 0)], ("w", "v"), 5 * 32)


def test_unknown_operator_in_body():
    graph, (warning,) = load_model(parse_model(format_loop("again = Identity (c)  next = own.Magic (h)")))
    assert (graph.macs().complete, graph.parameters().complete) == (False, False)
    assert warning.message.endswith("Magic")
