import numpy as np
import onnx
import pytest
from onnx_shape_inference import registry

from dumpgraph.diagnostics import DumpgraphError, Severity
from tests.frontends.onnx.models import (
    LIGHT_MODELS,
    SPLIT_HEADS,
    get_labels,
    get_result_dims,
    load_file,
    load_graph,
    load_model,
    parse_model,
)


@pytest.mark.parametrize("path", sorted(LIGHT_MODELS.glob("*.onnx")), ids=lambda path: path.stem)
def test_dims_equal_onnx_inference(path):
    graph, diagnostics = load_file(path)
    inferred = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    dims = {each.name: each.type.tensor_type.shape.dim for each in (*inferred.value_info, *inferred.output)}
    outputs = {node.name: node.output[0] for node in inferred.node}
    for layer in graph.layers[1:]:
        assert layer.outputs[0].dims == tuple(dim.dim_value for dim in dims[outputs[layer.name]])
    assert (diagnostics, graph.macs().complete) == ([], True)


def test_symbolic_dims():
    graph, diagnostics = load_model(parse_model(SPLIT_HEADS, w=(8, 8), b=(8,)))
    assert get_result_dims(graph) == ("batch", "tokens", 2, 4)
    assert (get_labels(graph), graph.macs().complete) == (["Linear 8"], False)
    assert [layer.weights for layer in graph.layers if layer.weights] == [("w", "b")]
    assert "--input x=DIMS with numbers for batch x tokens x 8" in diagnostics[0].message


def test_input_spec_applies_to_all_uses_of_a_symbol():
    graph, diagnostics = load_model(parse_model(SPLIT_HEADS, w=(8, 8), b=(8,)), "mask=3x5")
    assert (get_result_dims(graph), graph.macs().value, diagnostics) == ((3, 5, 2, 4), 15 * 64, [])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["maks=1x2"], 'did you mean "mask"'),
        (["1x2x9"], "cannot be 1x2x9"),
        (["1x2"], "cannot be 1x2"),
        (["1x2x8", "1x3"], '"tokens" cannot be both 2 and 3'),
        (["1x2x8:int64"], "is float32, not int64"),
        (["1x2x8", "1x2", "4"], "the model has 2"),
    ],
)
def test_invalid_input_spec(inputs, message):
    with pytest.raises(DumpgraphError, match=message):
        load_model(parse_model(SPLIT_HEADS, w=(8, 8), b=(8,)), *inputs)


@pytest.mark.parametrize("symbol", ["batch size", "n (rows)", "2nd", "a:b"])
def test_symbol_that_is_no_identifier(symbol):
    model = parse_model("g (float[n, 4] x, float[n, 4] z) => (float[] y) { y = Concat <axis = 0> (x, z) }")
    for value in model.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = symbol
    graph, diagnostics = load_model(model)
    assert (graph.layers[0].outputs[0].dims, get_result_dims(graph)) == ((symbol, 4), (f"2*{symbol}", 4))
    assert diagnostics == []
    assert get_result_dims(load_model(model, "3x4")[0]) == (6, 4)


def test_declared_symbol_names_a_data_dependent_size():
    graph = load_graph("g (float[6] x) => (int64[1, count] y) { h = NonZero (x)  y = Neg (h) }")
    assert graph.layers[1].outputs[0].dims == (1, "count")


@pytest.mark.parametrize("op_type", ["Add", "MatMul"])
def test_mismatched_dims(op_type):
    text = f"g (float[2] x, float[3] z) => (float[] y, float[] h) {{ y = {op_type} (x, z)  h = Relu (z) }}"
    graph, (diagnostic,) = load_model(parse_model(text))
    assert (diagnostic.severity, diagnostic.details) == (Severity.ERROR, ('2 from "x"', '3 from "z"'))
    assert [layer.name for layer in graph.layers if layer.faulty] == ["y"]
    assert get_result_dims(graph, 1) == (3,)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y, z = Split <axis = 1> (x, operand)", (1, None, 1)),
        ("sizes = Shape (other) y, z = Split <axis = 1> (x, sizes)", (1, 2, 1)),
        ("y = Squeeze (x, operand)", None),
        ("last = Constant <value_ints = [-1]> () axes = Identity (last) y = Squeeze (x, axes)", (1, 6)),
        ("y = Unique <axis = 1> (x)", (1, None, 1)),
        ("y = Gemm (x, w)", (1, 6, 5)),
        ("z, y = CausalConvWithState <dilation = 2> (x, kernel)", (1, 6, 4)),
    ],
)
def test_corrected_rules(nodes, expected):
    text = f"g (float[1, 6, 1] x, int64[2] operand, float[2, 4] other) => (float[] y) {{ {nodes} }}"
    assert get_result_dims(load_graph(text, opset=29, w=(1, 5), kernel=(6, 1, 3))) == expected


def test_library_registry_is_unmodified():
    load_graph("g (float[2, 3] x) => (float[] y) { y = Unique <axis = 1> (x) }")
    rules = [
        registry.get(domain, name, version) for domain, name, all_ in registry.iter_supported() for version in all_
    ]
    assert {getattr(rule, "func", rule).__module__.partition(".")[0] for rule in rules} == {"onnx_shape_inference"}


def test_computed_pads():
    """PyTorch's TorchScript exporter reorders the pads of `F.pad` in this way."""
    text = """g (float[1, 5] x) => (float[] y) {
        width = Shape <start = 1> (x)
        right = Mod (width, three)
        zeros = ConstantOfShape <value = int64[1] {0}> (two)
        listed = Concat <axis = 0> (one, right, zeros)
        pairs = Reshape (listed, matrix)
        reversed = Slice (pairs, last, before_first, zero, last)
        columns = Transpose (reversed)
        pads = Reshape (columns, last)
        y = Pad (x, pads)
    }"""
    sizes = {"zero": [0], "one": [1], "two": [2], "three": [3], "last": [-1], "before_first": [-9], "matrix": [-1, 2]}
    assert get_result_dims(load_graph(text, **sizes)) == (1, 8)


def test_evaluation_ignores_understated_dims():
    text = """g (float[4] x) => (float[] y) <int64[1] target> {
        size = Constant <value_ints = [1000000000000]> ()
        target = ConstantOfShape <value = int64[1] {1}> (size)
        y = Tile (x, target)
    }"""
    assert get_result_dims(load_graph(text)) == (None,)


def test_rule_fallback_to_schema():
    graph = load_graph(
        "g (float[4, 8] x) => (float[] y) { h = GroupedMatMul (x, w, groups)  y = Log1p (h) }",
        opset=29,
        w=(3, 8, 5),
        groups=np.zeros((4, 2), np.int64),
    )
    assert get_result_dims(graph) == (4, 2, 5)
