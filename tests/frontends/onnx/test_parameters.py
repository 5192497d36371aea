import numpy as np
import pytest
import torch
from torch import nn

from dumpgraph.ir.operands import Constant
from tests.frontends.onnx.models import (
    convert_initializers_to_constants,
    get_labels,
    load_file,
    load_graph,
    load_model,
    parse_model,
)

ANGLES = np.outer(np.arange(6), [1, 0.1, 1, 0.1]).astype(np.float32)
TABLES = {
    "causal": np.triu(np.full((6, 6), -np.inf, np.float32), 1),
    "window": np.float32(-100) * np.eye(6, k=2, dtype=np.float32),
    "triangle": np.tril(np.ones((6, 6), np.float32)),
    "no_mask": np.zeros((6, 6), np.float32),
    "cos": np.cos(ANGLES),
    "sin": np.sin(ANGLES),
    "zeros": np.zeros((6, 4), np.float32),
    "frequencies": np.float32([[1, 0.1]]),
    "mean": np.float32([0.4, 0.5, 0.6, 0.7]),
}
SCORES = "t = Transpose (h)  s = MatMul (h, t)"


@pytest.mark.parametrize("as_constants", [False, True])
@pytest.mark.parametrize(
    ("nodes", "extra_count"),
    [
        (f"{SCORES}  y = Add (s, causal)", 0),
        (f"{SCORES}  y = Add (s, window)", 0),
        (f"{SCORES}  y = Mul (s, triangle)", 0),
        (f"{SCORES}  m = Add (s, no_mask)  y = Softmax (m)", 0),
        (f"{SCORES}  m = Add (s, learned_scores)  y = Softmax (m)", 36),
        ("a = Mul (h, cos)  b = Mul (h, sin)  y = Add (a, b)", 0),
        ("rows = Gather (sin, positions)  y = Add (h, rows)", 0),
        ("rows = Gather (learned, positions)  y = Add (h, rows)", 24),
        ("y = Add (h, learned)", 24),
        ("y = Add (h, zeros)", 24),
        ("y = Concat <axis = 0> (zeros, h)", 0),
        ("state = MatMul (zeros, w)  y = Add (h, state)", 0),
        ("a = MatMul (times, frequencies)  c = Cos (a)  s = Sin (a)  y = Add (c, s)", 0),
        ("y = Sub (h, mean)", 0),
        ("y = Add (h, mean)", 4),
    ],
)
def test_tables_are_no_parameters(nodes, extra_count, as_constants):
    text = f"g (float[6, 4] x, int64[6] positions, float[6, 1] times) => (float[] y) {{ h = MatMul (x, w)  {nodes} }}"
    model = parse_model(text, w=(4, 4), learned=(6, 4), learned_scores=(6, 6), **TABLES)
    graph, _ = load_model(convert_initializers_to_constants(model) if as_constants else model)
    assert graph.parameters()[:2] == (16 + extra_count, True)


def test_expanded_initial_state():
    text = """g (float[7, n, 3] x, int64[3] dims) => (float[] y) {
        state = Expand (zeros, dims)
        y = LSTM <hidden_size = 5> (x, w, r, "", "", state, state)
    }"""
    graph, _ = load_model(parse_model(text, w=(1, 20, 3), r=(1, 20, 5), zeros=np.zeros((1, 1, 5), np.float32)))
    assert graph.parameters().value == 160


@pytest.mark.parametrize("as_constants", [False, True])
def test_dequantized_weights(as_constants):
    text = """g (float[2, 8] x) => (float[] y) {
        q = QuantizeLinear (x, x_scale)
        h = DequantizeLinear (q, x_scale)
        dequantized = DequantizeLinear (w, w_scale)
        transposed = Transpose (dequantized)
        y = MatMul (h, transposed)
    }"""
    model = parse_model(text, w=np.ones((4, 8), np.int8), w_scale=np.float32(2), x_scale=np.float32(3))
    graph, _ = load_model(convert_initializers_to_constants(model) if as_constants else model)
    assert (graph.parameters().value, get_labels(graph)) == (32, ["Linear 4"])
    assert graph.weights["w_scale"].constant is None
    assert graph.layers[1].operands[1] == Constant(3.0, (), "float32")


def test_scale_of_quantized_constant_is_fixed():
    text = "g (float[2] x) => (float[] y) { factor = DequantizeLinear (code, scale)  y = Mul (x, factor) }"
    graph = load_graph(text, code=np.uint8(255), scale=np.float32(0.5))
    assert graph.weights["scale"].constant.value == 0.5


def test_dynamic_quantization():
    text = """g (float[1, 2] x) => (float[] y) <int8[2, 2] w = {1, 2, 3, 4}> {
        q, scale, zero = DynamicQuantizeLinear (x)
        scales = Mul (scale, w_scale)
        product = MatMulInteger (q, w, zero)
        real = Cast <to = 1> (product)
        scaled = Mul (real, scales)
        y = Add (scaled, bias)
    }"""
    graph = load_graph(text, w_scale=(2,), bias=(2,))
    assert (get_labels(graph), graph.parameters().value) == (["Linear 2"], 6)


def test_running_statistics_have_no_constant():
    text = "g (float[1, 2] x) => (float[] y) { y = BatchNormalization (x, g, b, mean, variance) }"
    weights = load_graph(text, g=(2,), b=(2,), mean=(2,), variance=(2,)).weights.values()
    assert [(each.learnable, each.constant) for each in weights] == [(True, None)] * 2 + [(False, None)] * 2


class TiedModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(10, 8)
        self.norm = nn.GroupNorm(2, 24)
        self.temperature = nn.Parameter(torch.tensor(0.7))
        self.register_buffer("table", torch.randn(24, 8))
        nn.init.normal_(self.norm.weight)
        nn.init.normal_(self.norm.bias)

    def forward(self, ids):
        hidden = self.norm(self.embedding(ids) + self.table)
        scores = hidden @ hidden.mT * self.temperature + torch.full((24, 24), -torch.inf).triu(1)
        return nn.functional.linear(scores.softmax(-1) @ hidden, self.embedding.weight)


def test_pytorch_export(tmp_path):
    module = TiedModel().eval()
    torch.onnx.export(module, (torch.zeros(1, 24, dtype=torch.int64),), tmp_path / "net.onnx", verbose=False)
    graph, diagnostics = load_file(tmp_path / "net.onnx")
    assert graph.parameters()[:2] == (sum(each.numel() for each in module.parameters()), True)
    assert (graph.macs()[:2], diagnostics) == ((2 * 24 * 24 * 8 + 24 * 8 * 10, True), [])
