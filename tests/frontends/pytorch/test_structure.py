"""Names, scopes, edges and roles."""

import pytest
import torch
from torch import nn

from dumpgraph.frontends.pytorch.live import LiveFrontend
from dumpgraph.ir.opcodes import Kind
from tests.frontends.pytorch.support import Net, capture_graph, find_ancestor_names


def list_names(graph):
    return [layer.name for layer in graph.layers]


def list_labels(graph):
    return [layer.op.label for layer in graph.layers if layer.is_computation]


def list_parent_names(graph, name):
    return [graph.layers[frontend].name for frontend, _ in graph.layers[list_names(graph).index(name)].inputs]


def test_shared_module_names():
    relu = nn.ReLU()
    graph = capture_graph(
        nn.Sequential(*(nn.Sequential(nn.Linear(4, 4), relu, nn.Linear(4, 4)) for _ in range(3))), "1x4"
    )
    assert graph.parameters().value == 120
    assert list_names(graph)[1:] == [f"{block}.{index}" for block in range(3) for index in range(3)]
    assert graph.layers[-1].scope == ("2",)
    assert graph.scope_types == {(str(block),): "Sequential" for block in range(3)}
    assert graph.layers[1].op is graph.layers[-1].op
    assert graph.layers[1].op.settings == {"in_features": 4, "out_features": 4}


def test_tied_weights_and_repeated_call():
    module = Net(
        lambda self, ids: self.head(self.fc(self.fc(self.embed(ids)))),
        embed=nn.Embedding(10, 4),
        fc=nn.Linear(4, 4),
        head=nn.Linear(4, 10, bias=False),
    )
    module.head.weight = module.embed.weight
    graph = capture_graph(module, "1x3:int64")
    assert list_names(graph) == ["ids", "embed", "fc", "fc#2", "head"]
    assert (graph.parameters().value, graph.layers[-1].weights) == (60, ("embed.weight",))


def test_unregistered_module():
    graph = capture_graph(Net(lambda self, x: self.hidden[0](x), hidden=[nn.Conv2d(1, 2, 3)]), "1x1x5x5")
    assert (graph.layers[1].name, graph.layers[1].weights) == ("hidden.0", ("hidden.0.weight", "hidden.0.bias"))
    assert graph.parameters().value == 20


def test_modules_created_in_forward():
    module = Net(lambda self, x: nn.ReLU()(self.body[:1](x)), body=nn.Sequential(nn.Linear(2, 2), nn.Tanh()))
    assert list_names(capture_graph(module, "1x2")) == ["x", "body.0", "relu"]


def test_long_chain():
    def forward(self, x):
        for _ in range(1200):
            x = x * 1.5
        return x

    graph = capture_graph(Net(forward), "2")
    assert (len(graph.layers), graph.layers[-1].name, list_parent_names(graph, "mul#1200")) == (
        1201,
        "mul#1200",
        ["mul#1199"],
    )


@pytest.mark.parametrize("name", ["a::b", "x-1", '"<b>', "node"])
def test_special_characters_in_names(name):
    module = nn.Sequential()
    module.add_module(name, nn.Linear(2, 2))
    assert list_names(capture_graph(module, "1x2")) == ["input", name]


def test_nested_and_keyword_inputs_and_outputs():
    def forward(self, pair, *, extra, scale):
        return {"sum": pair[0] + pair[1]["deep"], "rest": [extra * scale, None, (pair[0],)]}

    one = torch.ones(2)
    graph = capture_graph(Net(forward), {"pair": [one, {"deep": one}], "extra": torch.ones(3), "scale": 2})
    assert list_names(graph) == ["pair.0", "pair.1.deep", "extra", "add", "mul"]
    assert list_parent_names(graph, "add") == ["pair.0", "pair.1.deep"]
    assert graph.results == [(3, 0), (4, 0), (0, 0)]


def assign_slice(y, z):
    y[:, :2] = z


def add_through_view(y, z):
    y[:, :2].add_(z)


def add_through_operator(y, z):
    y[:, :2] += z


def write_through_out(y, z):
    torch.neg(z, out=y[:, :2])


@pytest.mark.parametrize("write", [assign_slice, add_through_view, add_through_operator, write_through_out])
@pytest.mark.parametrize("from_zeros", [False, True])
def test_in_place_write_edges(write, from_zeros):
    def forward(self, x):
        y = torch.zeros(1, 4) if from_zeros else self.a(x)
        earlier_view = y.view(4)
        write(y, self.b(x))
        return earlier_view.sin()

    graph = capture_graph(Net(forward, a=nn.Linear(4, 4), b=nn.Linear(4, 2)), "1x4")
    assert find_ancestor_names(graph, graph.results) >= ({"b"} if from_zeros else {"a", "b"})


def test_skip_connection_around_dropout():
    graph = capture_graph(Net(lambda self, x: x + self.drop(x), drop=nn.Dropout()), "2")
    assert (list_parent_names(graph, "add"), graph.layers[-1].op.symbol) == (["x", "drop"], "+")


def test_shape_only_operand_has_no_edge():
    graph = capture_graph(
        Net(lambda self, x, y: y.type_as(self.fc(x)).expand_as(self.fc(x)), fc=nn.Linear(2, 2)), ["2", "1"]
    )
    assert find_ancestor_names(graph, graph.results) == {"y", "expand_as"}


def test_dims_changed_in_place():
    def forward(self, x):
        first = self.fc(x).unsqueeze_(0)
        second = self.fc(x).unsqueeze_(0)
        return first, second.view(*second.shape, 1), self.fc(x)

    graph = capture_graph(Net(forward, fc=nn.Linear(2, 3)), "2")
    assert [graph.tensor(port).dims for port in graph.results] == [(1, 3), (1, 3, 1), (3,)]


def test_masks_and_positions_are_auxiliary():
    def forward(self, x, mask):
        positions = torch.arange(x.shape[1], device=x.device).float().sin()
        assert mask.all()
        return (self.fc(x + positions[:, None]) + (1 - mask[..., None]) * -1e9).softmax(1)

    graph = capture_graph(Net(forward, fc=nn.Linear(4, 4)), ["1x3x4", "mask=1x3"])
    assert list_labels(graph) == ["x", "mask", "Add", "Linear 4", "Add", "Softmax"]
    assert Kind.JOIN not in [layer.op.kind for layer in graph.layers if layer.is_computation]


def test_noise_and_parameters_are_data():
    module = Net(lambda self, x: x + torch.randn_like(x) + self.positions[:2], positions=nn.Parameter(torch.ones(5, 3)))
    graph = capture_graph(module, "2x3")
    assert list_labels(graph) == ["x", "Noise", "Add", "Add positions"]
    assert graph.layers[-1].weights == ("positions",)


def layer_norm(self, x):
    centered = x - x.mean(-1, keepdim=True)
    return centered / (centered.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt() * self.gain


def rotate(self, x):
    angles = torch.arange(8.0)
    return x * angles.cos() + torch.cat((-x[..., 4:], x[..., :4]), -1) * angles.sin()


def rotate_pairs(self, x):
    cos = torch.arange(4.0).cos()
    sin = torch.arange(4.0).sin()
    even = x[..., ::2]
    odd = x[..., 1::2]
    return torch.stack((even * cos - odd * sin, odd * cos + even * sin), -1)


@pytest.mark.parametrize(
    ("forward", "labels"),
    [
        (layer_norm, ["Layer norm"]),
        (lambda self, x: (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True), ["Normalize"]),
        (lambda self, x: (x - x.mean(-1, keepdim=True)) / x.std(-1, keepdim=True, unbiased=False), ["Layer norm"]),
        (lambda self, x: self.gain * (x * x.pow(2).mean(-1, keepdim=True).rsqrt()), ["RMS norm"]),
        (lambda self, x: x / x.std(0), ["Standard deviation", "Divide"]),
        (lambda self, x: x * 0.5 * (1 + torch.erf(x / 2**0.5)), ["GELU"]),
        (lambda self, x: x * x.sigmoid(), ["SiLU"]),
        (lambda self, x: x @ self.matrix.T + self.gain, ["Linear 8"]),
        (rotate, ["Rotary embedding"]),
        (rotate_pairs, ["Rotary embedding"]),
        (lambda self, x: x[..., :4] * x[..., 4:].sigmoid(), ["Sigmoid", "Multiply"]),
        (lambda self, x: (x * (gate := x.sigmoid()), gate), ["Sigmoid", "Multiply"]),
    ],
)
def test_pattern_labels(forward, labels):
    module = Net(forward, gain=nn.Parameter(torch.ones(8)), matrix=nn.Parameter(torch.ones(8, 8)))
    graph = capture_graph(module, "3x8")
    assert list_labels(graph)[1:] == labels
    assert not any(layer.weights for layer in graph.layers if not layer.is_computation)


@pytest.mark.parametrize(
    ("select_rest", "labels"),
    [
        (lambda x: x[..., 8:], ["Rotary embedding"]),
        (lambda x: x, ["Rotary embedding", "Concatenate"]),
        (lambda x: x[..., 8:] * 2, ["Rotary embedding", "Scale", "Concatenate"]),
    ],
)
def test_partial_rotary_embedding(select_rest, labels):
    graph = capture_graph(Net(lambda self, x: torch.cat([rotate(self, x[..., :8]), select_rest(x)], -1)), "3x12")
    assert list_labels(graph)[1:] == labels


def test_unused_parameters():
    frontend = LiveFrontend(
        Net(lambda self, x: x.relu(), unused=nn.Linear(2, 2).requires_grad_(requires_grad=False)), "2"
    )
    assert frontend.build_graph().parameters().value == 6
    assert [diagnostic.details for diagnostic in frontend.diagnostics] == [("unused.weight, unused.bias",)]


def test_custom_operator_has_unknown_macs():
    @torch.library.custom_op("dumpgraph_tests::twice", mutates_args=())
    def twice(x: torch.Tensor) -> torch.Tensor:
        return x * 2

    frontend = LiveFrontend(Net(lambda self, x: twice(x)), "2")
    assert not frontend.build_graph().macs().complete
    assert "cannot count the MACs of twice" in str(frontend.diagnostics[0])
