"""Quantized, lazy, sparse, nested, parametrized and transformed models, object arguments, and partial graphs."""

import pytest
import torch
from torch import nn
from torch.ao import quantization
from torch.nn.attention.flex_attention import flex_attention

import dumpgraph
from dumpgraph.ir.opcodes import OpCode
from dumpgraph.ir.shapes import Total
from tests.frontends.pytorch.support import Net, capture_graph, find_ancestor_names, get_layer, get_result_dims

pytestmark = pytest.mark.filterwarnings("ignore")  # torch deprecates its quantization


def test_dynamic_quantization():
    module = quantization.quantize_dynamic(nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 4)))
    graph = capture_graph(module, "2x8")
    assert (graph.macs(), graph.parameters(), graph.weight_bytes()) == (Total(384), Total(212), Total(192 + 4 * 20))
    assert [layer.op.label for layer in graph.layers[1:]] == ["Linear 16", "ReLU", "Linear 4"]


@pytest.mark.parametrize(
    ("module", "dims"), [(nn.LSTM(3, 5, 2), "7x2x3"), (nn.GRU(3, 5), "7x2x3"), (nn.LSTMCell(3, 5), "2x3")]
)
def test_quantized_recurrence(module, dims):
    expected = capture_graph(module, dims)
    graph = capture_graph(quantization.quantize_dynamic(nn.Sequential(module)), dims)
    assert (graph.macs(), graph.parameters()) == (expected.macs(), expected.parameters())


def test_static_quantization():
    layers = nn.Conv2d(3, 4, 3, stride=2), nn.Flatten(), nn.Linear(36, 5)
    module = nn.Sequential(quantization.QuantStub(), *layers, quantization.DeQuantStub()).eval()
    module.qconfig = quantization.get_default_qconfig()
    module = quantization.prepare(module)
    module(torch.rand(1, 3, 8, 8))
    model = dumpgraph.load(quantization.convert(module), inputs="1x3x8x8")
    assert (model.graph.macs(), model.graph.parameters(), model.problems) == (Total(9 * 108 + 180), Total(297), [])
    assert get_layer(model.graph, "1").op.label == "Conv 3×3, stride 2"


def test_quantized_embedding():
    module = nn.Sequential(nn.Embedding(10, 16))
    module.qconfig = quantization.float_qparams_weight_only_qconfig
    graph = capture_graph(quantization.convert(quantization.prepare(module)), "2x3:int64")
    assert (graph.layers[-1].op.label, graph.parameters()) == ("Embedding 10×16", Total(160))


def test_lazy_buffers():
    module = nn.Sequential(nn.LazyConv2d(4, 3), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(5))
    assert capture_graph(module, "1x3x8x8").parameters() == Total(845)


def test_unused_lazy_module():
    graph = capture_graph(Net(lambda self, x: self.head(x), head=nn.LazyLinear(4), unused=nn.LazyLinear(2)), "2x8")
    assert (graph.macs(), graph.parameters()) == (Total(64), Total(36, complete=False))


def test_parameter_replaced_in_forward():
    def forward(self, x):
        self.scale = nn.Parameter(torch.ones(x.shape[-1]))
        return self.head(x * self.scale)

    graph = capture_graph(Net(forward, scale=nn.UninitializedParameter(), head=nn.Linear(8, 4)), "2x8")
    assert graph.parameters() == Total(44)


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
@pytest.mark.parametrize("multiply", [torch.matmul, torch.sparse.mm])
def test_sparse_product(layout, multiply):
    module = Net(lambda self, adjacency, x: multiply(adjacency, self.fc(x)), fc=nn.Linear(2, 4))
    graph = capture_graph(module, (torch.eye(100).to_sparse(layout=layout), torch.rand(100, 2)))
    assert graph.macs() == Total(100 * 2 * 4 + 100 * 4)
    assert not graph.activation_bytes().complete


@pytest.mark.parametrize("layout", [torch.jagged, torch.strided])
def test_nested_tensor(layout):
    sequences = torch.nested.nested_tensor([torch.rand(3, 8), torch.rand(5, 8)], layout=layout)
    graph = capture_graph(nn.Sequential(nn.Linear(8, 4), nn.ReLU(), nn.Dropout()), (sequences,))
    assert (graph.macs(), get_result_dims(graph)) == (Total(256), [(2, None, 4)])


def test_nested_tensor_created_in_forward():
    def forward(self, x):
        return self.fc(torch.nested.as_nested_tensor([x[:1], x[1:]], layout=torch.jagged)).values()

    assert capture_graph(Net(forward, fc=nn.Linear(4, 2)), "3x4").macs() == Total(24)


def test_spectral_norm_stays_one_layer():
    graph = capture_graph(nn.Sequential(nn.utils.parametrizations.spectral_norm(nn.Linear(8, 5))), "2x8")
    _, layer = graph.layers
    assert (layer.op.label, layer.macs, graph.parameters(layer.weights)) == ("Linear 5", 80 + 40 + 5, Total(45))


def test_autocast():
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.bfloat16):
            y = self.head(x)
            return y, y.softmax(-1), torch.cat([y, x], 1), self.head(x.double().float()).relu()

    module = Net(forward, head=nn.Linear(8, 4))
    graph = capture_graph(module, "2x8")
    expected = [str(tensor.dtype) for tensor in module(torch.rand(2, 8))]
    assert [f"torch.{graph.tensor(port).dtype}" for port in graph.results] == expected


@pytest.mark.parametrize("out_dims", [0, 1])
def test_vmap(out_dims):
    def forward(self, x):
        return torch.vmap(self.head, out_dims=out_dims)(self.stem(x)).relu()

    model = dumpgraph.load(Net(forward, stem=nn.Linear(2, 8), head=nn.Linear(8, 4)), inputs="5x2")
    graph = model.graph
    assert (graph.macs(), model.problems) == (Total(5 * 2 * 8 + 5 * 8 * 4), [])
    assert find_ancestor_names(graph, graph.results) == {"x", "stem", "head", "relu"}


def test_flex_attention():
    def capture_attention(slope):
        def forward(self, x):
            return flex_attention(x, self.fc(x), x, lambda score, b, h, q, k: score + slope * (q - k))

        return capture_graph(Net(forward, fc=nn.Linear(16, 16)), "1x2x128x16")

    graph = capture_attention(1)
    assert graph.macs() == Total(2 * 128 * 16 * 16 + 2 * 128 * 128 * 32)
    assert dumpgraph.diff(graph, capture_attention(1)).same
    assert not dumpgraph.diff(graph, capture_attention(2)).same


def differentiate_with_autograd(self, x):
    x.requires_grad_()
    return torch.autograd.grad(self.energy(x).sum(), x, create_graph=True)[0]


def differentiate_with_backward(self, x):
    x.requires_grad = True
    self.energy(x).sum().backward()
    return x.grad


def differentiate_with_transform(self, x):
    return torch.func.grad(lambda positions: self.energy(positions).sum())(x)


@pytest.mark.parametrize(
    "forward", [differentiate_with_autograd, differentiate_with_backward, differentiate_with_transform]
)
def test_gradient_in_forward(forward):
    graph = capture_graph(Net(forward, energy=nn.Sequential(nn.Linear(8, 4), nn.Tanh(), nn.Linear(4, 1))), "2x8")
    assert (get_result_dims(graph), graph.macs()) == ([(2, 8)], Total(72, complete=False))


def test_jacobian_in_forward():
    module = Net(lambda self, x: torch.autograd.functional.jacobian(self.fc, x), fc=nn.Linear(4, 3))
    graph = capture_graph(module, "4")
    assert (get_result_dims(graph), graph.macs()) == ([(3, 4)], Total(12, complete=False))


def test_parameter_through_identity_function():
    class Identity(torch.autograd.Function):
        @staticmethod
        def forward(context, tensor):
            return tensor

    module = Net(lambda self, x: nn.functional.linear(x, Identity.apply(self.w)), w=nn.Parameter(torch.rand(4, 8)))
    layer = capture_graph(module, "2x8").layers[-1]
    assert (layer.op.opcode, layer.weights) == (OpCode.LINEAR, ("w",))


def test_object_input():
    class Batch:
        def __init__(self):
            self.features = torch.rand(5, 8)
            self.cycle = self

    def forward(self, batch):
        batch.features = self.encoder(batch.features)
        return batch

    batch = Batch()
    features = batch.features
    graph = capture_graph(Net(forward, encoder=nn.Linear(8, 4)), (batch,))
    assert ([layer.name for layer in graph.layers], graph.results) == (["batch.features", "encoder"], [(1, 0)])
    assert batch.features is features


def test_distribution_output():
    module = Net(lambda self, x: (torch.distributions.Categorical(logits=self.fc(x)), x), fc=nn.Linear(8, 4))
    assert get_result_dims(capture_graph(module, "2x8")) == [(2, 4), (2, 8)]


def test_keep_going_ends_at_faulty_layer():
    module = nn.Sequential(nn.Linear(8, 4), nn.ReLU(), nn.Linear(5, 2), nn.ReLU())
    model = dumpgraph.load(module, inputs="2x8", keep_going=True)
    assert [(layer.name, layer.faulty) for layer in model.graph.layers[1:]] == [("0", False), ("1", False), ("2", True)]
    assert (model.failed, model.graph.macs()) == (True, Total(64, complete=False))
    assert "operands from: 1 (2x4)" in model.problems[0].details
    assert b"Linear" in dumpgraph.render(model.graph, "svg")


def test_keep_going_after_python_error():
    graph = capture_graph(Net(lambda self, x: {}[self.fc(x).ndim], fc=nn.Linear(2, 2)), "2", keep_going=True)
    assert [(layer.op.label, layer.faulty) for layer in graph.layers[1:]] == [("Linear 2", False), ("KeyError", True)]


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_caller_gradient_mode_is_ignored(mode):
    module = nn.Sequential(nn.Linear(2, 2), nn.ReLU(inplace=True))
    with mode():
        graph = capture_graph(module, torch.ones(2))
    assert dumpgraph.diff(graph, capture_graph(module, torch.ones(2))).same
