"""A number that `forward` reads from its weights is no constant."""

import itertools
import math

import pytest
import torch
from torch import nn
from torch.nn import functional

import dumpgraph
from dumpgraph.ir.operands import Constant
from tests.frontends.pytorch.support import Net, capture_graph


def capture_function(function, value):
    """Capture `function(module, x)`, where the parameter `gain` and the buffer `scale` hold `value`."""
    module = Net(function, fc=nn.Linear(4, 4), gain=nn.Parameter(torch.tensor(value)))
    module.scale = nn.Buffer(torch.tensor(value))
    module.unsaved = nn.Buffer(torch.tensor(value), persistent=False)
    return capture_graph(module, "2x4")


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: x * m.gain.item(),
        lambda m, x: x * m.scale.item(),
        lambda m, x: x / math.exp(float(m.gain.detach()) + 1),
        lambda m, x: x + m.fc.bias.tolist()[0],
        lambda m, x: x * float(m.gain.detach().numpy()),
        lambda m, x: x * torch.tensor([m.gain.item()]),
        lambda m, x: x / m.fc(x).abs().max().item(),
        lambda m, x: x @ (m.fc.weight * m.gain.item()),
        lambda m, x: functional.leaky_relu(x, m.gain.item()),
        lambda m, x: x.add(m.fc(x), alpha=m.gain.item()),
        lambda m, x: x * torch.sigmoid(m.gain.item() * x),
    ],
    ids=itertools.count(),
)
@pytest.mark.parametrize("initial_value", [0.0, 1.0])
def test_retraining_is_no_change(function, initial_value):
    assert dumpgraph.diff(capture_function(function, initial_value), capture_function(function, 0.37)).same


def test_other_constants_stay_known():
    graph = capture_function(lambda m, x: x * m.gain.item() + 3 - m.unsaved.item(), 0.5)
    assert [layer.operands[1] for layer in graph.layers[1:]] == [Constant(), Constant(3), Constant(0.5)]


def test_branch_follows_actual_value():
    graph = capture_function(lambda m, x: x * 2 if m.gain.item() == 1 else x.relu() * 3, 1.0)
    assert [layer.operands for layer in graph.layers[1:]] == [(0, Constant(2))]
