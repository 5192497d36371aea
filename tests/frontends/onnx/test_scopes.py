import numpy as np

from dumpgraph.ir.graph import count_parameters_by_layer
from tests.frontends.onnx.models import get_labels, load_graph, load_model, parse_model


def test_patterns_in_named_scopes():
    text = """g (int64[1, 3] ids) => (float[] y) <int64[1] last = {-1}> {
        ["/embed/Gather"] x = Gather (table, ids)
        ["/block.0/norm/Mean"] mean = ReduceMean (x, last)
        ["/block.0/norm/Sub"] centered = Sub (x, mean)
        ["/block.0/norm/Pow"] square = Pow (centered, two)
        ["/block.0/norm/Mean_1"] variance = ReduceMean (square, last)
        ["/block.0/norm/Add"] positive = Add (variance, epsilon)
        ["/block.0/norm/Sqrt"] deviation = Sqrt (positive)
        ["/block.0/norm/Div"] normalized = Div (centered, deviation)
        ["/block.0/norm/Mul"] scaled = Mul (normalized, gain)
        ["/block.0/norm/Add_1"] h = Add (scaled, bias)
        ["/block.0/act/Div"] a = Div (h, root_two)
        ["/block.0/act/Erf"] b = Erf (a)
        ["/block.0/act/Add"] d = Add (b, one)
        ["/block.0/act/Mul"] e = Mul (h, d)
        ["/block.0/act/Mul_1"] f = Mul (e, half)
        ["/block.0/Add"] y = Add (x, f)
    }"""
    scalars = {"two": 2, "epsilon": 1e-5, "root_two": 2**0.5, "one": 1, "half": 0.5}
    graph = load_graph(text, table=(10, 4), gain=(4,), bias=(4,), **{key: np.float32(x) for key, x in scalars.items()})
    assert get_labels(graph) == ["Embedding 10×4", "Layer norm", "GELU", "Add"]
    assert [layer.scope for layer in graph.layers[1:]] == [()] + [("block.0",)] * 15
    assert [total.value for total in count_parameters_by_layer(graph) if total.value] == [40, 8]


def test_scopes_from_metadata():
    model = parse_model("g (float[2] x) => (float[] y) { h = Relu (x)  y = Tanh (h) }")
    for node in model.graph.node:
        paths = ["", "body", "body.layers.0", f"body.layers.0.{node.op_type}", "node"]
        classes = ["net.Net", "net.Body", "net.Block", f"torch.nn.{node.op_type}", "aten.op"]
        node.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(paths))
        node.metadata_props.add(key="pkg.torch.onnx.class_hierarchy", value=repr(classes))
    graph, _ = load_model(model)
    assert [layer.scope for layer in graph.layers[1:]] == [("body", "layers.0")] * 2
    assert graph.scope_types["body", "layers.0"] == "Block"


def test_repeated_module_calls():
    text = """g (float[1, 4] x) => (float[] y) {
        ["/block/linear/MatMul"] a = MatMul (x, w)
        ["/block/Add"] b = Add (a, x)
        ["/block/linear_1/MatMul"] c = MatMul (b, w)
        ["/block_1/Add"] y = Add (c, b)
    }"""
    calls = [layer.get_call(1) for layer in load_graph(text, w=(4, 4)).layers[1:]]
    assert calls == [(("block", 0),)] * 2 + [(("block", 1),)] * 2


def test_numbered_module_with_own_weights():
    text = """g (float[1, 4] x) => (float[] y) {
        ["dense/MatMul"] a = MatMul (x, w)
        ["dense/Relu"] b = Relu (a)
        ["dense_1/MatMul"] c = MatMul (b, v)
        ["dense_1/Relu"] y = Relu (c)
    }"""
    graph = load_graph(text, w=(4, 4), v=(4, 4))
    assert [(layer.scope, layer.call) for layer in graph.layers[2::2]] == [(("dense",), ()), (("dense_1",), ())]
