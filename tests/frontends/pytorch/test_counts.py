"""Dims, parameters, multiply-adds and labels, against real torch."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from dumpgraph.diagnostics import DumpgraphError
from dumpgraph.ir.opcodes import Kind
from tests.frontends.pytorch.support import Net, capture_graph, get_result_dims


def count_with_flop_counter(module, *inputs):
    with FlopCounterMode(display=False) as counter:
        output = module.eval()(*inputs)
    return tuple(output.shape), counter.get_total_flops() // 2


@pytest.mark.parametrize(
    ("module", "dims", "label", "kind"),
    [
        (nn.Conv2d(4, 8, 3, stride=2), (2, 4, 9, 9), "Conv 3×3, stride 2", Kind.LEARNING),
        (
            nn.Conv1d(4, 8, 3, dilation=2, groups=2, padding="same"),
            (2, 4, 9),
            "Conv 3, dilation 2, 2 groups",
            Kind.LEARNING,
        ),
        (nn.Conv2d(4, 8, 3, padding=1, padding_mode="reflect"), (4, 9, 9), "Conv 3×3", Kind.LEARNING),
        (
            nn.ConvTranspose2d(4, 6, 2, stride=2, groups=2),
            (1, 4, 5, 5),
            "Deconv 2×2, stride 2, 2 groups",
            Kind.LEARNING,
        ),
        (nn.Linear(5, 7), (2, 3, 5), "Linear 7", Kind.LEARNING),
        (nn.utils.parametrizations.weight_norm(nn.Conv1d(2, 3, 1)), (1, 2, 4), "Conv 1", Kind.LEARNING),
        (nn.MaxPool2d(3, 2), (1, 2, 9, 9), "Max pool 3×3, stride 2", Kind.POOLING),
        (nn.AvgPool1d(2), (1, 2, 9), "Average pool 2, stride 2", Kind.POOLING),
        (nn.AdaptiveAvgPool2d(1), (1, 2, 9, 9), "Global average pool", Kind.POOLING),
        (nn.Upsample(scale_factor=2), (1, 2, 3, 3), "Resize", Kind.POOLING),
        (nn.BatchNorm1d(3), (1, 3), "Batch norm", Kind.NORMALIZATION),
        (nn.LayerNorm(3), (2, 3), "Layer norm", Kind.NORMALIZATION),
        (nn.RMSNorm(3), (2, 3), "RMS norm", Kind.NORMALIZATION),
        (nn.GroupNorm(2, 4), (1, 4, 3), "Group norm", Kind.NORMALIZATION),
        (nn.ReLU(inplace=True), (2, 3), "ReLU", Kind.ACTIVATION),
        (nn.ReLU6(), (2, 3), "ReLU6", Kind.ACTIVATION),
        (nn.PReLU(3), (2, 3), "PReLU", Kind.ACTIVATION),
        (nn.Dropout2d(), (1, 2, 3, 3), "Dropout", Kind.DROPOUT),
        (nn.Flatten(), (1, 2, 3), "Reshape", Kind.DATA_MOVEMENT),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_leaf_module_layer(module, dims, label, kind):
    graph = capture_graph(nn.Sequential(module), dims)
    _, layer = graph.layers
    assert (layer.name, layer.op.label, layer.op.kind) == ("0", label, kind)
    assert (layer.outputs[0].dims, layer.macs) == count_with_flop_counter(module, torch.ones(dims))
    assert graph.parameters(layer.weights).value == sum(each.numel() for each in module.parameters())


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (torch.matmul, [(5, 1, 2, 3), (4, 3, 6)]),
        (torch.bmm, [(5, 2, 3), (5, 3, 6)]),
        (torch.addmm, [(6,), (2, 3), (3, 6)]),
        (torch.baddbmm, [(5, 2, 6), (5, 2, 3), (5, 3, 6)]),
        (functional.linear, [(2, 3), (7, 3)]),
        (lambda a, b: torch.tensordot(a, b, dims=2), [(2, 3, 4), (3, 4, 5)]),
        (lambda a, b: torch.einsum("...id,...jd->...ij", a, b), [(2, 3, 4, 5), (2, 3, 6, 5)]),
        (lambda a, b: torch.einsum("ij,jk", a, b), [(2, 3), (3, 4)]),
        (lambda a, b: torch.einsum("i,j->ij", a, b), [(2,), (3,)]),
        (lambda a, b, c: torch.einsum("ij,jk,kl->il", a, b, c), [(2, 3), (3, 4), (4, 5)]),
    ],
)
def test_products(function, shapes):
    module = Net(lambda self, *operands: function(*operands))
    graph = capture_graph(module, shapes)
    assert graph.layers[-1].op.kind is Kind.PRODUCT
    assert (*get_result_dims(graph), graph.macs().value) == count_with_flop_counter(module, *map(torch.ones, shapes))


def test_linear_macs_per_position():
    assert capture_graph(nn.Linear(64, 256), "1x22528x64").macs().value == 369_098_752


def test_multi_head_attention():
    graph = capture_graph(nn.MultiheadAttention(100, 1), ["1000x1x100"] * 3)
    assert graph.macs().value == 240_000_000
    assert [layer.name for layer in graph.layers] == ["query", "key", "value", "MultiheadAttention"]


def test_transformer_fast_path_is_disabled():
    graph = capture_graph(nn.TransformerEncoderLayer(8, 2, 32, batch_first=True).eval(), "1x5x8")
    assert graph.macs().value == 5 * (4 * 8 * 8 + 2 * 5 * 8 + 2 * 8 * 32)
    assert "Attention, 2 heads" in [layer.op.label for layer in graph.layers]


def test_grouped_query_attention():
    module = Net(lambda self, q, k, v: functional.scaled_dot_product_attention(q, k, v, enable_gqa=True))
    graph = capture_graph(module, ["2x4x5x8", "2x2x7x8", "2x2x7x3"])
    assert (get_result_dims(graph), graph.macs().value) == ([(2, 4, 5, 3)], 2 * 4 * 5 * 7 * (8 + 3))


@pytest.mark.parametrize(
    ("module", "label", "macs_per_step"),
    [
        (nn.LSTM(3, 5), "LSTM 5", 4 * 5 * (3 + 5)),
        (nn.LSTM(3, 5, proj_size=2), "LSTM 5", 4 * 5 * (3 + 2) + 5 * 2),
        (nn.GRU(3, 5, 2, bidirectional=True), "GRU 5, 2 layers, bidirectional", 2 * 3 * 5 * (3 + 5 + 10 + 5)),
        (nn.RNN(3, 5, batch_first=True, bias=False), "RNN 5", 5 * (3 + 5)),
    ],
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_recurrent_layers(module, label, macs_per_step):
    graph = capture_graph(module, "7x2x3")
    output, state = module(torch.ones(7, 2, 3))
    assert get_result_dims(graph) == [
        each.shape for each in (output, *(state if isinstance(state, tuple) else [state]))
    ]
    assert (graph.layers[-1].op.label, graph.macs().value) == (label, 7 * 2 * macs_per_step)


def test_recurrent_cell():
    assert capture_graph(nn.LSTMCell(3, 5), "2x3").macs().value == 2 * 4 * 5 * (3 + 5)


def test_packed_sequence_macs():
    def forward(self, x, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.fc(x), lengths, enforce_sorted=False)
        return nn.utils.rnn.pad_packed_sequence(self.gru(packed)[0])[0]

    graph = capture_graph(
        Net(forward, fc=nn.Linear(3, 3), gru=nn.GRU(3, 5)), (torch.ones(7, 2, 3), torch.tensor([4, 6]))
    )
    assert (get_result_dims(graph), graph.macs().value) == ([(6, 2, 5)], 14 * 9 + 10 * 3 * 5 * 8)


def test_leaf_with_several_products():
    def forward(self, x):
        return (x @ self.query @ x.mT).softmax(-1) @ x

    graph = capture_graph(nn.Sequential(Net(forward, query=nn.Parameter(torch.ones(4, 4)))), "1x6x4")
    assert [(layer.op.kind, layer.macs) for layer in graph.layers[1:]] == [(Kind.LEARNING, 6 * 4 * 4 + 2 * 6 * 6 * 4)]


small_integers = st.integers(1, 4)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(1, 9),
    small_integers,
    small_integers,
    st.integers(0, 2),
    small_integers,
    st.sampled_from([2, 4]),
    st.booleans(),
)
def test_window_dims_and_errors_match_torch(size, window, stride, padding, dilation, channels, ceil):
    module = nn.Sequential(
        nn.Conv2d(4, 2, window, stride, padding, dilation, groups=2), nn.MaxPool2d(2, stride, ceil_mode=ceil)
    )
    dims = (1, channels, size, 9)
    try:
        expected = module(torch.ones(dims)).shape
    except RuntimeError:
        with pytest.raises(DumpgraphError):
            capture_graph(module, dims)
    else:
        assert get_result_dims(capture_graph(module, dims)) == [expected]


shapes = st.lists(st.integers(1, 2), max_size=3).map(tuple)
dtypes = st.sampled_from([torch.float32, torch.float16, torch.float64, torch.int64])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(shapes, dtypes, shapes, dtypes)
def test_broadcasting_and_type_promotion(left_dims, left_dtype, right_dims, right_dtype):
    class Arithmetic(nn.Module):
        def forward(self, a, b):
            return a + b, a * 1, a * 1.0, a / 2, torch.cat([a[None], a[None]], -1)

    inputs = torch.ones(left_dims, dtype=left_dtype), torch.ones(right_dims, dtype=right_dtype)
    graph = capture_graph(Arithmetic(), tuple(each.to("meta") for each in inputs))
    actual = [(graph.tensor(port).dims, f"torch.{graph.tensor(port).dtype}") for port in graph.results]
    assert actual == [(each.shape, str(each.dtype)) for each in Arithmetic()(*inputs)]


def convolve_transposed(x, weight):
    return torch.convolution(x, weight, None, [2, 2], [0, 0], [1, 1], transposed=True, output_padding=[0, 0], groups=1)


@pytest.mark.parametrize(
    ("function", "inputs", "macs"),
    [
        (convolve_transposed, ["1x6x5x5", "6x4x2x2"], 25 * 96),
        (lambda *tensors: torch.conv_tbc(*tensors, 1), ["10x2x4", "3x4x6", "6"], 20 * 72),
        (torch._int_mm, ["32x8:int8", "8x16:int8"], 32 * 8 * 16),  # noqa: SLF001
        (lambda left, right: torch.matmul(other=right, input=left), ["4x5", "5x6"], 120),
        (torch.addbmm, ["2x6", "5x2x3", "5x3x6"], 5 * 2 * 3 * 6),
        (torch.addmv, ["2", "2x3", "3"], 6),
        (torch.inner, ["2x3", "4x3"], 24),
        (torch.vdot, ["3", "3"], 3),
        (torch.linalg.vecdot, ["2x1x4", "3x4"], 24),
        (lambda *matrices: torch.linalg.multi_dot(matrices), ["10x2", "2x10", "10x3"], 60 + 60),
        (lambda matrix: torch.linalg.matrix_power(matrix, 7), ["3x3"], 4 * 27),
        (lambda theta: functional.affine_grid(theta, [1, 1, 4, 5], align_corners=True), ["1x2x3"], 20 * 6),
        (functional.grouped_mm, ["2x16x16:bfloat16", "2x16x32:bfloat16"], 2 * 16 * 16 * 32),
        (functional.linear_cross_entropy, ["2x3", "5x3", "2:int64"], 30),
        (torch.outer, ["2", "3"], 0),
        (torch.special.erfc, ["2"], 0),
        (torch.linalg.inv, ["1x1"], None),
        (torch.fft.fft, ["4"], None),
        (torch.cdist, ["2x3", "4x3"], None),
    ],
)
def test_cost_rules(function, inputs, macs):
    assert capture_graph(Net(lambda self, *tensors: function(*tensors)), inputs).layers[-1].macs == macs
