"""Data-dependent control flow, errors, and the caller's state."""

import copy
import inspect
import random

import pytest
import torch
from torch import nn

from dumpgraph.diagnostics import DumpgraphError, Severity
from dumpgraph.frontends.pytorch.live import LiveFrontend
from tests.frontends.pytorch.support import Net, capture_graph


class StatefulModule(nn.Module):
    def __init__(self, *, branches=False, fails=False):
        super().__init__()
        self.branches = branches
        self.fails = fails
        self.fc = nn.Linear(4, 4)
        self.norm = nn.BatchNorm1d(4)
        self.drop = nn.Dropout().eval()
        self.register_buffer("calls", torch.zeros(()))
        self.history = []
        self.table = None

    def forward(self, x):
        x.mul_(2)
        self.calls += 1
        self.fc.weight.data.clamp_(0, 0)
        self.fc.bias.data = self.fc.bias.data + 1
        self.table = y = self.drop(self.norm(self.fc(x))) + torch.rand(4) * random.random()
        self.history.append(y)
        if self.branches and y.sum() > 1e9:
            y = -y
        if self.fails:
            raise ValueError("expected failure")
        return y


@pytest.mark.parametrize("options", [{}, {"branches": True}, {"fails": True}], ids=str)
def test_module_state_is_restored(options):
    module = StatefulModule(**options)
    x = torch.ones(1, 4)
    hook = module.fc.register_forward_hook(lambda *_: None)
    weight = module.fc.weight
    calls = module.calls
    state = copy.deepcopy(module.state_dict())
    torch_state = torch.get_rng_state()
    python_state = random.getstate()
    if module.fails:
        with pytest.raises(DumpgraphError, match="expected failure"):
            capture_graph(module, x)
    else:
        capture_graph(module, x)
    assert module.fc.weight is weight
    assert module.calls is calls
    torch.testing.assert_close(module.state_dict(), state, rtol=0, atol=0)
    assert (module.training, module.norm.training, module.drop.training) == (True, True, False)
    assert (module.history, module.table, x.tolist()) == ([], None, [[1, 1, 1, 1]])
    assert list(module.fc._forward_hooks) == [hook.id]  # noqa: SLF001
    assert not nn.modules.module._global_forward_hooks  # noqa: SLF001
    assert torch.equal(torch.get_rng_state(), torch_state)
    assert random.getstate() == python_state
    assert torch.is_grad_enabled()


def test_lazy_module_is_unchanged():
    module = nn.Sequential(nn.LazyLinear(3))
    assert capture_graph(module, "1x5").parameters().value == 18
    assert module[0].has_uninitialized_params()


def branch_on_values(self, x):
    y = self.fc(x)
    return y.relu() if y.sum() > 0 else y.tanh()


BRANCH_LINE = inspect.getsourcelines(branch_on_values)[1] + 2


@pytest.mark.parametrize(("bias", "expected"), [(100.0, "relu"), (-100.0, "tanh")])
def test_data_dependent_branch_uses_real_weights(bias, expected):
    module = Net(branch_on_values, fc=nn.Linear(2, 2))
    nn.init.constant_(module.fc.bias, bias)
    frontend = LiveFrontend(module, "1x2")
    assert frontend.build_graph().layers[-1].name == expected
    assert [(diagnostic.severity, diagnostic.place.line) for diagnostic in frontend.diagnostics] == [
        (Severity.NOTE, BRANCH_LINE)
    ]


def test_data_dependent_branch_past_memory_limit():
    with pytest.raises(DumpgraphError, match=f"test_execution.py:{BRANCH_LINE}: error: this line needs real values"):
        capture_graph(Net(branch_on_values, fc=nn.Linear(100_000, 100_000, device="meta")), "1x100000")


def test_error_past_memory_limit_is_not_retried():
    with pytest.raises(DumpgraphError, match=r"linear\(1000000x1000000 float32, 2x2 float32"):
        capture_graph(Net(lambda self, x: self.fc(x @ x.T), fc=nn.Linear(2, 2)), "1000000x2")


def test_write_from_weights_invalidates_values():
    def forward(self, x):
        store = torch.zeros(2)
        store[:] = self.fc(x)
        return x.relu() if store.sum() > 1 else x.tanh()

    module = Net(forward, fc=nn.Linear(2, 2))
    nn.init.constant_(module.fc.bias, 100)
    assert capture_graph(module, "2").layers[-1].name == "relu"


def test_eager_expert_routing():
    def forward(self, x):
        choice = self.router(x).argmax(-1)
        y = torch.zeros_like(x)
        for index, expert in enumerate(self.experts):
            y[choice == index] = expert(x[choice == index])
        return y

    module = Net(forward, router=nn.Linear(4, 2), experts=nn.ModuleList([nn.Linear(4, 4), nn.Linear(4, 4)]))
    assert capture_graph(module, "6x4").macs().value == 6 * 4 * 2 + 6 * 4 * 4


def test_large_inputs_are_not_allocated():
    def forward(self, x):
        positions = torch.arange(len(x))
        return (x @ x.T).masked_fill(positions[:, None] < positions, 0) + torch.ones(len(x), len(x), device="cuda")

    assert capture_graph(Net(forward), "1000000x64").layers[-1].outputs[0].dims == (10**6, 10**6)


def test_device_transfer_keeps_dtype():
    graph = capture_graph(Net(lambda self, x: self.fc(x.cuda()).to("cuda", torch.half).cpu(), fc=nn.Linear(2, 2)), "2")
    assert graph.tensor(graph.results[0]).dtype == "float16"


def test_error_location_and_operands():
    def forward(self, image):
        return self.fc(image)

    with pytest.raises(DumpgraphError) as caught:
        capture_graph(Net(forward, fc=nn.Linear(5, 2)), "1x4")
    headline, *details = str(caught.value).splitlines()
    assert f"test_execution.py:{forward.__code__.co_firstlineno + 1}: error: RuntimeError: " in headline
    assert "mat1 and mat2" in headline
    assert details == [
        "  return self.fc(image)",
        "  linear(1x4 float32, 2x5 float32, 2 float32) in fc",
        "  operands from: image (1x4)",
        "  inputs: image=1x4:float32",
    ]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (None, "missing a required argument: 'input'"),
        (["2", "2"], "too many positional arguments"),
        ("inpt=2", 'no input "inpt"; did you mean "input"'),
        (["input=2", "input=2"], "given twice"),
        ("2:flaot32", 'did you mean "float32"'),
        ("2:load", "no dtype"),
        ("2", "token ids need a dtype"),
        ("999999999999x999999999999", "more elements"),
    ],
)
def test_invalid_inputs(inputs, message):
    with pytest.raises(DumpgraphError, match=message):
        capture_graph(nn.Embedding(3, 2), inputs)


def test_numpy_round_trip_warns():
    frontend = LiveFrontend(
        Net(lambda self, x: torch.from_numpy(self.fc(x).numpy() * 2).relu(), fc=nn.Linear(2, 2)), "2"
    )
    frontend.build_graph()
    assert "edges are missing" in frontend.diagnostics[-1].message
