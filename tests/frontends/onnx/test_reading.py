import sys

import numpy as np
import onnx
import pytest

import dumpgraph
from dumpgraph.diagnostics import DumpgraphError, Severity
from dumpgraph.ir.opcodes import Kind
from tests.frontends.onnx.models import (
    SPLIT_HEADS,
    convert_initializers_to_constants,
    get_labels,
    get_result_dims,
    load_file,
    load_graph,
    load_model,
    parse_model,
)


def create_sparse_tensor(values):
    tensors = onnx.numpy_helper.from_array(np.float32(values), "w"), onnx.numpy_helper.from_array(np.array([0, 5, 9]))
    return onnx.helper.make_sparse_tensor(*tensors, [8, 4])


def test_functions_are_inlined():
    text = """g (float[1, 4] x) => (float[] y) { y = own.Dense (x, w) }
        <domain: "own", opset_import: ["" : 23]> Dense (a, b) => (c) { p = MatMul (a, b)  c = Relu (p) }"""
    assert get_labels(load_graph(text, w=(4, 3))) == ["Linear 3", "ReLU"]


def test_unsorted_nodes():
    graph = load_graph("g (float[2] x) => (float[] y) { y = Tanh (h)  h = Relu (x) }")
    assert get_labels(graph) == ["ReLU", "Tanh"]


@pytest.mark.parametrize("as_node", [False, True])
def test_external_files_are_not_read(tmp_path, monkeypatch, as_node):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sizes.bin").write_bytes(np.array([3, 1], np.int64).tobytes())
    model = parse_model("g (float[1, 4] x) => (float[] h, float[] y) { h = MatMul (x, w)  y = Reshape (h, sizes) }")
    for name, dims, dtype in (("w", (4, 3), onnx.TensorProto.FLOAT), ("sizes", (2,), onnx.TensorProto.INT64)):
        tensor = model.graph.initializer.add(name=name, dims=dims, data_type=dtype, data_location="EXTERNAL")
        tensor.external_data.add(key="location", value=f"{name}.bin")
    if as_node:
        convert_initializers_to_constants(model)
    (tmp_path / "net.onnx").write_bytes(model.SerializeToString())
    graph, diagnostics = load_file(tmp_path / "net.onnx")
    assert (graph.parameters().value, graph.macs().value, diagnostics) == (12, 12, [])
    assert get_result_dims(graph, 1) != (3, 1)
    assert not graph.layers[-1].operands[1].is_known


@pytest.mark.parametrize("as_node", [False, True])
def test_sparse_weights(as_node):
    model = parse_model("g (float[2, 8] x) => (float[] y) { y = MatMul (x, w) }")
    if as_node:
        model.graph.node.insert(
            0, onnx.helper.make_node("Constant", [], ["w"], sparse_value=create_sparse_tensor([1, 2, 3]))
        )
    else:
        model.graph.sparse_initializer.append(create_sparse_tensor([1, 2, 3]))
    graph, diagnostics = load_model(model)
    assert (get_result_dims(graph), graph.parameters().value, graph.macs().value, diagnostics) == ((2, 4), 32, 64, [])


def test_sparse_constant_has_digest():
    digests = set()
    for values in ([1, 2, 3], [1, 2, 4]):
        model = parse_model("g (float[8, 4] x) => (float[] y) { y = Max (x, w) }")
        model.graph.sparse_initializer.append(create_sparse_tensor(values))
        digests.add(load_model(model)[0].weights["w"].constant.digest)
    assert len(digests) == 2


@pytest.mark.parametrize("op_type", ["Magic", "Relu"])
def test_unknown_operator_warning(op_type):
    model = parse_model(f"g (float[2] x) => (float[] y) {{ h = own.{op_type} (x)  y = Relu (h) }}")
    graph, (diagnostic,) = load_model(model)
    assert [layer.op.kind for layer in graph.layers[1:]] == [Kind.UNKNOWN, Kind.ACTIVATION]
    assert (get_result_dims(graph), graph.macs().complete) == (None, False)
    assert (diagnostic.severity, diagnostic.message.split()[-1]) == (Severity.WARNING, op_type)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (parse_model("g (float[2] x) => (float[] y) { h = Relu (x) }"), 'nothing computes the output "y"'),
        (parse_model(SPLIT_HEADS).SerializeToString().replace(b"MatMul", b"Mat\xfful"), "not UTF-8"),
        (b"not a model", "not an ONNX model"),
        (parse_model(SPLIT_HEADS).SerializeToString()[:99], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (parse_model("g (float[2] x) => (float[] y) { y = Relu (h) }"), '"y" reads "h", which nothing computes'),
        (parse_model("g (float[2] x) => (float[] y) { h = Relu (y)  y = Relu (h) }"), "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file(content, message):
    with pytest.raises(DumpgraphError, match=f"net.onnx: error: .*{message}"):
        load_model(content)


def test_missing_extra_error(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx_ir", None)
    (tmp_path / "net.onnx").write_bytes(parse_model(SPLIT_HEADS).SerializeToString())
    with pytest.raises(DumpgraphError, match=r"pip install '\.\[onnx\]'"):
        dumpgraph.load(tmp_path / "net.onnx")
