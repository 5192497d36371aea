"""The diff sees what a module does only in training, keys of outputs, and no respelled axis."""

import itertools
import json

import pytest
import torch
from torch import nn

import dumpgraph
from dumpgraph.ir.opcodes import Kind, OpCode
from tests.frontends.pytorch.support import Net, capture_graph, get_layer
from tests.support import load_text


class DropPath(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.rate = rate

    def forward(self, x):
        return x * (torch.rand(()) > self.rate) if self.training else x


def create_net(forward):
    return Net(forward, a=nn.Linear(4, 4), b=nn.Linear(4, 4), w=nn.Parameter(torch.ones(4, 4)))


def create_block(drop):
    return Net(lambda m, x: x + m.drop(m.a(x)), a=nn.Linear(4, 4), drop=drop)


def capture_dump(module, inputs="4x4x4"):
    return load_text(dumpgraph.render(capture_graph(module, inputs), "json"), "saved.json").graph


def list_deltas(old, new):
    result = dumpgraph.diff(capture_dump(old), capture_dump(new))
    assert not result.consequences
    assert all(change.deltas for change in result.changes)
    return [*(delta for change in result.changes for delta in change.deltas), *result.model_deltas]


def render_svg(module, detail):
    return dumpgraph.render(capture_graph(module, "4x4x4"), "svg", dumpgraph.Options(detail=detail)).decode()


def test_identity_module_with_attributes_has_layer():
    layer = get_layer(capture_graph(create_block(DropPath(0.2)), "1x4"), "drop")
    assert (layer.op.opcode, layer.op.kind, layer.aliases) == (OpCode.IDENTITY, Kind.DATA_MOVEMENT, (0,))
    assert list_deltas(create_block(DropPath(0.2)), create_block(DropPath(0.5))) == [("rate", 0.2, 0.5)]
    assert [layer.name for layer in capture_graph(create_block(nn.Identity()), "1x4").layers] == ["x", "a", "add"]


def test_identity_module_returns_tuple():
    drop = Net(lambda m, x, y: (y, None, x), rate=0.1)
    graph = capture_graph(Net(lambda m, x: m.drop(x, m.a(x)), a=nn.Linear(4, 2), drop=drop), "1x4")
    assert graph.results == [(2, 0), (2, 1)]
    assert [tensor.dims for tensor in graph.layers[2].outputs] == [(1, 2), (1, 4)]


@pytest.mark.parametrize("detail", ["panels", "compact"])
def test_blocks_with_identity_modules_fold(detail):
    drops = [nn.Identity(), *(DropPath(index / 10) for index in range(1, 6))]
    assert "× 6" in render_svg(nn.Sequential(*map(create_block, drops)), detail)


def test_version1_baseline_has_no_identity_modules():
    baseline = capture_graph(create_block(nn.Identity()), "1x4")
    baseline.recorded_version = 1
    graph = capture_graph(create_block(DropPath(0.2)), "1x4")
    assert dumpgraph.diff(baseline, graph).same
    assert dumpgraph.diff(graph, baseline).same


@pytest.mark.parametrize(
    ("forward", "expected"),
    [
        (lambda m, x: {"std": x.exp(), "mean": m.a(x)}, []),
        (lambda m, x: {"std": m.a(x), "mean": x.exp()}, ["outputs"]),
        (lambda m, x: {"mean": m.a(x), "deviation": x.exp()}, ["output keys"]),
        (lambda m, x: {"mean": m.a(x), "std": [x.exp()]}, ["output keys"]),
        (lambda m, x: (m.a(x), x.exp()), ["output keys"]),
    ],
    ids=["reordered", "exchanged", "renamed", "nested", "tuple"],
)
def test_output_keys(forward, expected):
    old = create_net(lambda m, x: {"mean": m.a(x), "std": x.exp()})
    assert [delta.what for delta in list_deltas(old, create_net(forward))] == expected


def test_invalid_result_key_count():
    document = json.loads(dumpgraph.render(capture_graph(create_net(lambda m, x: {"y": m.a(x)}), "1x4"), "json"))
    document["result_keys"].append("z")
    with pytest.raises(dumpgraph.DumpgraphError, match="2 result keys for 1 results"):
        dumpgraph.summary(load_text(json.dumps(document), "saved.json").graph)


@pytest.mark.parametrize(
    "stop", [torch.detach, lambda x: x.data, torch.no_grad(lambda x: x.clone())], ids=["detach", "data", "no_grad"]
)
def test_stopped_gradient_splits_repeat(stop):
    def create_stage(function):
        return Net(lambda m, x: x + m.b(function(m.a(x))), a=nn.Linear(4, 4), b=nn.Linear(4, 4))

    assert capture_graph(create_stage(stop), "1x4").layers[2].op.opcode is OpCode.STOP_GRADIENT
    assert not dumpgraph.diff(capture_dump(create_stage(stop)), capture_dump(create_stage(torch.clone))).same
    stages = nn.Sequential(*(create_stage(stop if index == 2 else lambda x: x) for index in range(6)))
    assert "× 6" not in render_svg(stages, "compact")


@pytest.mark.parametrize(
    "register",
    [
        lambda module: module.weight.register_hook(torch.neg),
        lambda module: module.weight.register_post_accumulate_grad_hook(print),
        lambda module: module.register_full_backward_hook(print),
        lambda module: module.register_full_backward_pre_hook(print),
    ],
    ids=["tensor", "accumulation", "module", "module_pre"],
)
def test_gradient_hook_is_counted(register):
    old, new = (create_net(lambda m, x: m.b(m.a(x))) for _ in range(2))
    register(new.a)
    assert list_deltas(old, new) == [("gradient hooks", 0, 1)]


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (lambda m, x: x.softmax(-1), lambda m, x: x.softmax(2), True),
        (lambda m, x: x.softmax(-1), lambda m, x: x.softmax(1), False),
        (lambda m, x: x.sum((-1, 0)), lambda m, x: x.sum((0, 2)), True),
        (lambda m, x: x.transpose(1, 2), lambda m, x: x.transpose(-1, 1), True),
        (lambda m, x: x.permute(0, -1, 1), lambda m, x: x.permute(0, 2, 1), True),
        (lambda m, x: x.permute(0, 1, 2), lambda m, x: x.permute(0, 2, 1), False),
        (lambda m, x: torch.stack([x, x], -1), lambda m, x: torch.stack([x, x], 3), True),
        (lambda m, x: x @ m.w.transpose(0, 1), lambda m, x: x @ m.w.transpose(-1, -2), True),
        (lambda m, x: torch.einsum("bij,jk->bik", x, m.w), lambda m, x: torch.einsum("abc, cd", x, m.w), True),
        (lambda m, x: torch.einsum("ij", m.a(x)[0]), lambda m, x: torch.einsum("ji", m.a(x)[0]), False),
    ],
    ids=itertools.count(),
)
def test_axis_spelling(old, new, is_same):
    assert dumpgraph.diff(capture_dump(create_net(old)), capture_dump(create_net(new))).same is is_same


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (nn.MaxPool2d(2), nn.MaxPool2d((2, 2), padding=(0, 0)), []),
        (nn.Softmax(-1), nn.Softmax(2), []),
        (nn.Softmax(-1), nn.Softmax(1), [("dim", -1, 1)]),
    ],
)
def test_attribute_spelling(old, new, expected):
    assert list_deltas(old, new) == expected
