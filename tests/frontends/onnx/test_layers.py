from pathlib import Path

import numpy as np
import pytest

import dumpgraph
from dumpgraph.ir.operands import Constant, WeightsOperand
from tests.frontends.onnx.models import convert_initializers_to_constants, load_graph, load_model, parse_model

LSTM = "LSTM <hidden_size = 2> (x, w, r)"


def load_nodes(nodes, opset=23, dims="1, 4, 4"):
    initializers = {"w": (1, 8, 4), "r": (1, 8, 2), "m": (4, 4), "k": (2, 4, 3), "zero": [0], "one": [1], "two": [2]}
    used = {name: value for name, value in initializers.items() if f" {name}" in nodes or f"({name}" in nodes}
    return load_graph(f"g (float[{dims}] x) => (float[] y) {{ {nodes} }}", opset, **used)


def test_default_settings():
    op = load_nodes("y = Conv <strides = [2]> (x, k)").layers[-1].op
    defaults = {"auto_pad": "NOTSET", "dilations": (1,), "group": 1, "kernel_shape": (3,), "pads": (0, 0)}
    assert (op.settings, op.default_names) == ({"strides": (2,), **defaults}, defaults.keys())


@pytest.mark.parametrize(("opset", "axis"), [(11, 1), (13, -1)])
def test_defaults_follow_opset(opset, axis):
    assert load_nodes("y = Softmax (x)", opset).layers[-1].op.settings["axis"] == axis


def test_operand_order():
    text = 'g (float[17] x) => (float[] y) { h = Clip (x, "", high)  d = Div (w, h)  y = Max (d, table) }'
    graph = load_graph(text, high=np.float32(0.1), w=(17,), table=(17,))
    clip, divide, maximum = graph.layers[1:]
    assert clip.operands == [0, None, Constant(0.1, (), "float32")]
    assert divide.operands == [WeightsOperand(("w",)), 0]
    assert maximum.operands[1] == graph.weights["table"].constant
    assert (maximum.operands[1].value, len(maximum.operands[1].digest)) == (None, 16)


def test_views_allocate_nothing():
    nodes = "a = Flatten (x)  b = Identity (a)  c, mask = Dropout (b)  d = Cast <to = 1> (c)  y = Transpose (d)"
    graph = load_nodes(nodes)
    assert [list(layer.aliases) for layer in graph.layers[1:]] == [[0], [0], [0, None], [0], []]
    assert graph.activation_bytes().value == 64 + 16 + 64


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y = MatMul (x, m)", "t = Transpose (m)  y = MatMul (x, t)"),
        (f'"", y = {LSTM}', f'"", "", y = {LSTM}'),
        ("s = Shape (x)  y = ConstantOfShape (s)", "s = Shape (x)  y = ConstantOfShape <value = float[1] {2}> (s)"),
        (
            "c = ConstantOfShape <value = float[1] {0.5}> (one)  y = Add (x, c)",
            "c = ConstantOfShape <value = float[1] {0.7}> (one)  y = Add (x, c)",
        ),
        ("y = Gelu (x)", "y = com.microsoft.Gelu (x)"),
    ],
)
def test_different_functions(old, new):
    assert not dumpgraph.diff(load_nodes(old), load_nodes(new)).same


def test_softmax_semantics_depend_on_opset():
    assert not dumpgraph.diff(*(load_nodes("y = Softmax <axis = 1> (x)", opset) for opset in (11, 13))).same


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("y = Transpose (x)", "y = Transpose <perm = [2, 1, 0]> (x)"),
        ("y = Slice (x, zero, two, one)", "y = Slice (x, zero, two, one, one)"),
        ("y = MatMul (x, m)", "copy = Identity (m)  y = MatMul (x, copy)"),
        ("s = Shape (x)  y = ConstantOfShape (s)", "s = Shape (x)  y = ConstantOfShape <value = float[1] {0}> (s)"),
        (
            "h = Constant <value_float = 2.0> ()  y = Mul (x, h)",
            "c = Constant <value_int = 2> ()  h = Cast <to = 1> (c)  y = Mul (x, h)",
        ),
    ],
)
def test_equal_functions(old, new):
    assert dumpgraph.diff(load_nodes(old), load_nodes(new)).same


def test_constant_node_equals_initializer_in_body():
    text = """g (float[4] x, bool c) => (float[] y) { y = If (c) <
        then_branch = a () => (float[] p) { p = Mul (x, factor) },
        else_branch = b () => (float[] q) { q = Neg (x) }> }"""
    models = [parse_model(text, factor=np.float32(2)) for _ in range(2)]
    assert dumpgraph.diff(load_model(models[0])[0], load_model(convert_initializers_to_constants(models[1]))[0]).same


def test_version1_baseline_lists_captured_inputs_in_file_order():
    text = """g (float[4] x, float[4] z, bool c) => (float[] y) { y = If (c) <
        else_branch = b () => (float[] q) { q = Neg (z) }, then_branch = a () => (float[] p) { p = Abs (x) }> }"""
    baseline = dumpgraph.load(Path(__file__).with_name("branches.version1.json")).graph
    assert dumpgraph.diff(baseline, load_graph(text)).same
    assert not dumpgraph.diff(baseline, load_graph(text.replace("Neg (z)", "Neg (x)"))).same
