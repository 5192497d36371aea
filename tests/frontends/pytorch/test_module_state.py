"""A module works after a capture as it did before."""

import collections
import dataclasses
import functools
import types

import numpy
import pytest
import torch
from torch import distributed, nn
from torch.distributed.fsdp import fully_shard

import dumpgraph
from tests.frontends.pytorch.support import Net

EXAMPLE = torch.rand(2, 4)


@dataclasses.dataclass(slots=True)
class SlottedState:
    last: object = None
    counts: collections.Counter = dataclasses.field(default_factory=lambda: collections.Counter(calls=1))


def capture_model(module):
    model = dumpgraph.load(module, inputs=EXAMPLE)
    assert model.graph.layers
    return model


@pytest.mark.parametrize("branches", [False, True], ids=["meta_pass", "real_pass"])
def test_reachable_state_is_restored(branches):
    def forward(self, x):
        self.cache["y"] = self.namespace.y = self.nested[0].last = y = self.fc(x)
        self.history.append(y)
        self.seen.add(y)
        self.nested[0].counts["calls"] += 1
        self.array += self.numpy_generator.random()
        y = y + torch.rand(4, generator=self.generator)
        return -y if branches and y.sum() > 0 else y

    module = Net(
        forward,
        fc=nn.Linear(4, 4),
        cache=collections.OrderedDict(),
        history=collections.deque([1], maxlen=1),
        seen=set(),
        namespace=types.SimpleNamespace(),
        nested=(SlottedState(),),
        array=numpy.zeros(1),
        generator=torch.Generator(),
        numpy_generator=numpy.random.default_rng(0),
    )
    capture_model(module)
    assert (module.cache, list(module.history), module.seen, vars(module.namespace)) == ({}, [1], set(), {})
    assert (module.nested, module.array.tolist()) == ((SlottedState(),), [0])
    assert torch.equal(module.generator.get_state(), torch.Generator().get_state())
    assert module.numpy_generator.random() == numpy.random.default_rng(0).random()


def create_large_table(module, x):
    table = torch.ones(3000, 3000, device=x.device)
    table[0] *= 2
    return table.triu(1)[:2, :4]


@pytest.mark.parametrize(
    "compute",
    [
        create_large_table,
        lambda module, x: (module.fc.weight.T * 2)[:2],
        lambda module, x: module.fc.bias.to(torch.float32),
        lambda module, x: x.new_ones(3000, 3000)[:2, :4] + module.fc(x).relu_(),
    ],
    ids=["constant", "derived_weight", "weight", "activation"],
)
def test_cached_tensor_gets_real_values(compute):
    get_table = functools.cache(lambda: compute(module, EXAMPLE))
    module = Net(lambda self, x: self.fc(x) + get_table(), fc=nn.Linear(4, 4))
    assert capture_model(module).problems == []
    torch.testing.assert_close(module(EXAMPLE), module.fc(EXAMPLE) + compute(module, EXAMPLE))


def test_cached_tensor_after_failed_pass():
    get_table = functools.cache(lambda: torch.ones(3000, 3000))
    with pytest.raises(dumpgraph.DumpgraphError):
        capture_model(Net(lambda self, x: x + get_table()))
    assert get_table().sum() == 9_000_000


def test_cached_tensor_past_memory_limit_warns():
    get_table = functools.cache(lambda: torch.ones(10**6, 10**6))
    [warning] = capture_model(Net(lambda self, x: x + get_table()[:2, :4])).problems
    assert "stored tensors outside the module" in warning.message


def test_user_hooks_run():
    module = nn.Sequential(nn.Linear(4, 3))
    shapes = []
    module[0].register_forward_hook(lambda _module, _inputs, output: shapes.append(output.shape))
    capture_model(module)
    assert shapes == [(2, 3)]


@pytest.fixture
def process_group():
    distributed.init_process_group("gloo", rank=0, world_size=1, store=distributed.HashStore())
    yield
    distributed.destroy_process_group()


@pytest.mark.usefixtures("process_group")
@pytest.mark.parametrize("wrapper", ["fsdp2", "ddp"])
def test_distributed_module_trains_after_capture(wrapper):
    module = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 4))
    if wrapper == "ddp":
        module = nn.parallel.DistributedDataParallel(module)
    else:
        mesh = distributed.init_device_mesh("cpu", (1,))
        fully_shard([module[0]], mesh=mesh)
        fully_shard(module, mesh=mesh)
    for _ in range(2):
        model = capture_model(module)
        assert (model.graph.parameters().value, model.graph.macs().value, model.problems) == (48, 64, [])
        module.zero_grad()
        module(EXAMPLE).sum().backward()
        assert all(parameter.grad is not None for parameter in module.parameters())
