"""Tables that a constructor builds after its budget of real elements is exhausted."""

import itertools
import json

import pytest
import torch
import transformers

import dumpgraph
from dumpgraph.frontends.pytorch import deferred, meta_device
from dumpgraph.frontends.pytorch.meta_device import ConstructionMode
from tests.frontends.pytorch.support import Net, capture_graph


@pytest.fixture
def exhausted_budget(monkeypatch):
    monkeypatch.setattr(meta_device, "MAX_REAL_ELEMENTS_PER_MODULE", 0)


def write_through_view():
    table = torch.zeros(8, 8)
    alias = table.T
    table[1:3].add_(torch.arange(8))
    table[:, 0] = 5
    return alias


def change_operand_later():
    operand = torch.arange(8.0)
    table = torch.ones(8, 8) * operand
    operand.zero_()
    return table


def copy_into_real_tensor():
    return torch.arange(64.0).view(8, 8).copy_(torch.eye(8))


def write_to_out():
    table = torch.zeros(8, 8)
    torch.add(torch.eye(8), 2, out=table)
    return table


def write_many_rows():
    table = torch.zeros(8, 8)
    for index in range(deferred.MAX_RECIPE_STEPS):
        table[index % 8] = index
    return table


def capture_constant(create_table):
    return capture_graph(Net(lambda self, x: x * self.table, table=create_table()), "8x8").weights["table"].constant


@pytest.mark.usefixtures("exhausted_budget")
@pytest.mark.parametrize(
    "create_table",
    [
        lambda: torch.ones(8, 8, dtype=torch.bool).tril().view(1, 8, 8),
        lambda: torch.full((8, 8), -torch.inf, device="cpu").triu_(1).to("cpu", torch.half),
        lambda: (table := torch.eye(8)) + table.flip(0),
        lambda: torch.eye(16)[3:11, ::2],
        write_through_view,
        change_operand_later,
        copy_into_real_tensor,
        write_to_out,
    ],
    ids=itertools.count(),
)
def test_constant_equals_that_of_real_table(create_table):
    actual = capture_constant(lambda: build_in_mode(create_table))
    assert actual.is_known
    assert actual == capture_constant(create_table)


def build_in_mode(create_table):
    with ConstructionMode():
        return create_table()


@pytest.mark.usefixtures("exhausted_budget")
@pytest.mark.parametrize(
    "create_table",
    [
        lambda: torch.zeros(8, 8).uniform_(),
        lambda: torch.nn.init.normal_(torch.zeros(8, 8)),
        lambda: torch.zeros(8, 8).normal_(generator=torch.Generator()),
        lambda: torch.zeros(8, 8).copy_(torch.empty(8, 8)),
        lambda: torch.ones(8, 8) * torch.empty(8),
        lambda: torch.ones(2000, 2000).repeat(1000, 1000)[:8, :8],
        write_many_rows,
    ],
    ids=itertools.count(),
)
def test_random_or_expensive_table_is_unknown(create_table):
    assert not capture_constant(lambda: build_in_mode(create_table)).is_known


@pytest.mark.usefixtures("exhausted_budget")
def test_branch_on_deferred_table():
    module = Net(lambda self, x: x.relu() if self.table.sum() == 8 else x, table=build_in_mode(lambda: torch.eye(8)))
    assert capture_graph(module, "8").layers[-1].name == "relu"


def test_alternating_masks_of_gpt_neo(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt_neo"}))
    graph = dumpgraph.load(tmp_path).graph
    digests = [weights.constant.digest for weights in graph.weights.values() if weights.constant]
    assert len(set(digests)) == 2
    assert digests == digests[:2] * (transformers.GPTNeoConfig().num_layers // 2)
