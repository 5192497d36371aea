"""Settings, operands, constants, aliases, calls and bodies."""

import itertools

import numpy
import pytest
import torch
from torch import nn
from torch.nn import functional

import dumpgraph
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.ir.operands import Constant, WeightsOperand
from tests.frontends.pytorch.support import Net, capture_graph, find_ancestor_names, get_layer


def capture_function(function):
    """Capture `function(module, x)`, where the module has a linear layer `a` and a matrix `w`."""
    return capture_graph(Net(function, a=nn.Linear(4, 4), w=nn.Parameter(torch.rand(4, 4))), "4x4x4")


def create_stack(function):
    return nn.Sequential(nn.Linear(4, 4), Net(lambda self, x: function(x)))


@pytest.mark.parametrize(
    ("function", "opcode", "settings", "default_names"),
    [
        (lambda m, x: x.sum(1), OpCode.REDUCE_SUM, {"dim": 1, "keepdim": False}, {"keepdim"}),
        (lambda m, x: x.permute(0, 2, 1), OpCode.TRANSPOSE, {"dims": (0, 2, 1)}, set()),
        (lambda m, x: x[:, -1], OpCode.SLICE, {"index": "[:, -1]"}, set()),
        (lambda m, x: x[..., None, 1::2], OpCode.SLICE, {"index": "[..., None, 1::2]"}, set()),
        (lambda m, x: x.to("cuda", torch.half), OpCode.CAST, {"dtype": "float16"}, set()),
        (lambda m, x: x.view(torch.int32), OpCode.REINTERPRET, {"dtype": "int32"}, set()),
        (lambda m, x: x.repeat(2, 1, 1), OpCode.TILE, {"repeats": (2, 1, 1)}, set()),
        (lambda m, x: functional.gelu(x), OpCode.GELU, {"approximate": "none"}, {"approximate"}),
        (lambda m, x: functional.relu(x.clone(), inplace=True), OpCode.RELU, {}, set()),
        (lambda m, x: functional.dropout(x, 0.1, m.training), OpCode.DROPOUT, {"p": 0.1, "training": False}, set()),
        (lambda m, x: torch.add(x, x, alpha=2), OpCode.WEIGHTED_SUM, {"alpha": 2}, set()),
        (lambda m, x: x.div(2, rounding_mode="floor"), OpCode.OTHER, {"rounding_mode": "floor"}, set()),
    ],
    ids=itertools.count(),
)
def test_settings(function, opcode, settings, default_names):
    op = capture_function(function).layers[-1].op
    assert (op.opcode, op.settings, op.default_names) == (opcode, settings, default_names)


@pytest.mark.parametrize(
    ("function", "operands"),
    [
        (lambda m, x: x - 2, (0, Constant(2))),
        (lambda m, x: 2 - x, (Constant(2), 0)),
        (lambda m, x: 2**x, (Constant(2), 0)),
        (lambda m, x: m.w @ x, (WeightsOperand(("w",)), 0)),
        (lambda m, x: torch.matmul(other=x, input=x.relu()), (1, 0)),
        (lambda m, x: x.where(x > 0, 1.5), (1, 0, Constant(1.5))),
        (lambda m, x: x @ m.w.T, (0, WeightsOperand(("w",), "T(w)"))),
        (lambda m, x: x + m.w.chunk(4)[1], (0, WeightsOperand(("w",), "chunk[1](w, chunks=4)"))),
        (lambda m, x: functional.layer_norm(x, [4], bias=m.a.bias), (0, None, WeightsOperand(("a.bias",)))),
        (lambda m, x: torch.tensor([1.0, 2.0]), (Constant((1.0, 2.0), (2,), "float32"),)),
        (lambda m, x: x.new_tensor(3), (Constant(3.0, (), "float32"),)),
    ],
    ids=itertools.count(),
)
def test_operands(function, operands):
    assert tuple(capture_function(function).layers[-1].get_operands()) == operands


def scale_without_gradient(module, x):
    with torch.no_grad():
        return module.a(x)


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(context, tensor):
        return tensor * 1

    @staticmethod
    def backward(context, gradient):
        return -gradient


TABLES = torch.arange(32.0).view(2, 4, 4).repeat(1, 4, 1).view(2, 4, 4, 4).unbind()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda m, x: x[:, :-1], lambda m, x: x[:, 1:]),
        (lambda m, x: x[[0, 1]], lambda m, x: x[numpy.array([1, 0])]),
        (lambda m, x: x * torch.tensor(2.0), lambda m, x: x * torch.tensor(3.0)),
        (lambda m, x: x * TABLES[0], lambda m, x: x * TABLES[1]),
        (lambda m, x: torch.add(x, m.a(x), alpha=2), lambda m, x: torch.add(m.a(x), x, alpha=2)),
        (lambda m, x: x.clamp(min=m.w), lambda m, x: x.clamp(max=m.w)),
        (lambda m, x: x * (m.w + 1), lambda m, x: x * (m.w + 2)),
        (lambda m, x: m.a(x), scale_without_gradient),
        (lambda m, x: m.a(x), lambda m, x: m.a(x).detach()),
        (lambda m, x: m.a(x) * 1, lambda m, x: ReverseGradient.apply(m.a(x))),
        (lambda m, x: (x, m.a(x)), lambda m, x: (m.a(x), x)),
    ],
    ids=itertools.count(),
)
def test_change_is_detected(old, new):
    assert not dumpgraph.diff(capture_function(old), capture_function(new)).same


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda m, x: x.sum(), lambda m, x: torch.sum(x, dim=None, keepdim=False)),
        (lambda m, x: x.mean(1), lambda m, x: x.mean(axis=(1,))),
        (lambda m, x: x.std(1), lambda m, x: x.std(1, unbiased=True)),
        (lambda m, x: x.var(1, unbiased=False), lambda m, x: x.var(dim=1, correction=0)),
        (lambda m, x: x.softmax(-1), lambda m, x: functional.softmax(x, dim=-1)),
        (lambda m, x: x.split(2), lambda m, x: torch.split(x, 2, 0)),
        (lambda m, x: x[:, 0:2], lambda m, x: x[:, :2, :]),
        (lambda m, x: x.view(4, 16), lambda m, x: x.view((-1, 16))),
        (lambda m, x: functional.max_pool2d(x, 2), lambda m, x: functional.max_pool2d(x, (2, 2), 2, (0, 0))),
    ],
    ids=itertools.count(),
)
def test_respelling_is_no_change(old, new):
    assert dumpgraph.diff(capture_function(old), capture_function(new)).same


@pytest.mark.parametrize(("old", "new"), [(torch.relu, torch.tanh), (lambda x: x * 2, lambda x: x * 3)])
def test_change_in_leaf_body(old, new):
    graphs = [capture_graph(create_stack(function), "1x4") for function in (old, new)]
    assert [len(graph.layers) for graph in graphs] == [3, 3]
    assert not dumpgraph.diff(*graphs).same


@pytest.mark.parametrize(
    ("function", "label"),
    [(lambda x: x * x.pow(2).mean(-1, keepdim=True).rsqrt(), "RMS norm"), (lambda x: x * x.tanh(), "CustomRMSNorm")],
)
def test_leaf_label_follows_body(function, label):
    leaf = type("CustomRMSNorm", (Net,), {})(lambda self, x: function(x))
    assert capture_graph(nn.Sequential(leaf), "1x4").layers[-1].op.label == label


def test_only_unsaved_tensors_are_constants():
    module = Net(lambda self, x: x * self.saved * self.unsaved * self.plain, plain=torch.arange(20.0))
    module.register_buffer("saved", torch.ones(1))
    module.register_buffer("unsaved", torch.ones(1), persistent=False)
    weights = capture_graph(module, "20").weights
    assert (weights["saved"].constant, weights["unsaved"].constant.value) == (None, (1.0,))
    assert len(weights["plain"].constant.digest) == 16


def test_frozen_weights_on_meta_device(tmp_path):
    (tmp_path / "net.py").write_text("import torch\nnet = torch.nn.Linear(2, 2)\nnet.bias.requires_grad_(False)")
    graph = dumpgraph.load(f"{tmp_path}/net.py:net", inputs="2").graph
    assert {name: weights.frozen for name, weights in graph.weights.items()} == {"weight": False, "bias": True}


@pytest.mark.parametrize(
    ("function", "byte_count"),
    [
        (lambda x: x.view(2, 2).T, 0),
        (lambda x: x.view(2, 2).T.reshape(4), 16),
        (lambda x: x.expand(100, 4), 0),
        (lambda x: x.repeat(100, 1), 1600),
        (lambda x: x.repeat_interleave(2), 32),
        (lambda x: x.relu_(), 0),
        (lambda x: x.relu(), 16),
        (lambda x: x.chunk(2, 1), 0),
    ],
    ids=itertools.count(),
)
def test_activation_bytes(function, byte_count):
    assert capture_graph(create_stack(function), "1x4").activation_bytes().value == 2 * 16 + byte_count


def test_call_indices():
    block = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
    graph = capture_graph(Net(lambda self, x: self.block(self.block(x)), block=block), "2")
    assert [layer.call for layer in graph.layers] == [(), (), (), (1,), (1,)]


def assign_halves(y, second_half):
    y[:, :4] = y[:, :4].sigmoid()
    y[:, second_half] = y[:, second_half].exp()


def update_halves(y, second_half):
    first, second = y[:, :4], y[:, second_half]
    first.sigmoid_()
    second.exp_()


@pytest.mark.parametrize("write", [assign_halves, update_halves])
@pytest.mark.parametrize(("second_half", "overlaps"), [(slice(4, 8), False), (slice(3, 7), True)])
def test_write_reaches_only_overlapping_slices(write, second_half, overlaps):
    def forward(self, x):
        write(y := self.head(x), second_half)
        return y

    graph = capture_graph(Net(forward, head=nn.Linear(8, 8)), "2x8")
    assert ("sigmoid" in find_ancestor_names(graph, get_layer(graph, "exp").inputs)) == overlaps
    assert find_ancestor_names(graph, graph.results) >= {"sigmoid", "exp"}


def test_integer_input_is_not_hidden():
    graph = capture_graph(Net(lambda self, x: functional.avg_pool2d(x.float() / 255, 2)), "1x3x4x4:uint8")
    assert (graph.layers[-1].op.kind, graph.layers[-1].is_computation) == (Kind.POOLING, True)
