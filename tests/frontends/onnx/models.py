"""Build ONNX models from text, and load them."""

import tempfile
from pathlib import Path

import numpy as np
import onnx

from dumpgraph.frontends.inputs import parse_inputs
from dumpgraph.frontends.onnx.frontend import OnnxFrontend
from dumpgraph.ir.opcodes import Kind
from dumpgraph.ir.validation import validate_graph

LIGHT_MODELS = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
SPLIT_HEADS = """g (float[batch, tokens, 8] x, int64[batch, tokens] mask) => (float[] y) {
    shape = Shape <end = 2> (x)
    tail = Constant <value_ints = [2, 4]> ()
    target = Concat <axis = 0> (shape, tail)
    product = MatMul (x, w)
    biased = Add (b, product)
    y = Reshape (biased, target)
}"""


def parse_model(text, opset=23, **initializers):
    """Return the model of `text`. Each of `initializers` is an array, or a tuple of dims for random floats."""
    domains = '"own" : 1, "com.microsoft" : 1, "ai.onnx.ml" : 3'
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}, {domains}]> {text}')
    generator = np.random.default_rng(0)
    for name, value in initializers.items():
        array = generator.normal(size=value).astype(np.float32) if isinstance(value, tuple) else np.asarray(value)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    return model


def convert_initializers_to_constants(model):
    """Replace the initializers of `model` by Constant nodes, and return it."""
    for tensor in model.graph.initializer:
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], [tensor.name], value=tensor))
    del model.graph.initializer[:]
    return model


def load_file(path, *inputs):
    """Return the validated graph of the file at `path`, and its diagnostics."""
    frontend = OnnxFrontend(path, parse_inputs(inputs))
    graph = frontend.build_graph()
    validate_graph(graph)
    return graph, frontend.diagnostics


def load_model(model, *inputs):
    """Like `load_file`, for a model or its bytes."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "net.onnx")
        path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
        return load_file(path, *inputs)


def load_graph(text, opset=23, **initializers):
    """Return the graph of a model that loads without a diagnostic."""
    graph, diagnostics = load_model(parse_model(text, opset, **initializers))
    assert diagnostics == []
    return graph


def get_labels(graph):
    """Return the labels of the layers that a compact figure shows."""
    return [layer.op.label for layer in graph.layers if layer.is_computation and layer.op.kind is not Kind.INPUT]


def get_result_dims(graph, result_index=0):
    return graph.tensor(graph.results[result_index]).dims
