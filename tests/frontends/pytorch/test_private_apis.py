"""One test for each private API of torch and transformers that the frontends use."""

import pytest
import torch
import transformers
from torch import nn

from dumpgraph.frontends.pytorch import torch_internals
from dumpgraph.frontends.pytorch.transformers_api import instantiate_model


def test_dispatch_state():
    states = []

    class Probe(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return record_state(x)

    def record_state(x):
        states.append(torch_internals.get_dispatch_state())
        return x

    x = record_state(torch.ones(1))
    torch.no_grad()(record_state)(x)
    Probe.apply(x)
    torch.autocast("cpu", torch.float16)(record_state)(x)
    torch.vmap(record_state)(x)
    assert states == [
        None, ("disabled", None, False), ("custom", None, False), ("", torch.float16, False), ("", None, True),
    ]  # fmt: skip


def test_operator_namespace():
    functions = torch.ops.aten.relu, torch.ops.aten.relu.default, torch.ops.quantized.linear, torch.relu
    assert list(map(torch_internals.get_operator_namespace, functions)) == ["aten", "aten", "quantized", ""]


def test_schemas():
    [(tensor, approximate)] = torch_internals.list_schemas("aten", "gelu")
    assert (tensor, approximate) == (
        ("self", "Tensor", torch_internals.REQUIRED, False),
        ("approximate", "str", "none", True),
    )


def test_free_tags():
    names = ["sin", "prod", "diagonal", "mm", "no_such_operator"]
    assert list(filter(torch_internals.is_tagged_free, names)) == ["sin", "prod", "diagonal"]


@pytest.mark.parametrize(
    ("function", "expected"), [(torch.Tensor.item, True), (torch.nonzero, True), (lambda x: x.view(7), False)]
)
def test_meta_device_error(function, expected):
    with pytest.raises(RuntimeError) as caught:
        function(torch.ones(1, device="meta"))
    assert torch_internals.is_meta_device_error(caught.value) == expected


def test_fake_tensor_mode():
    with torch_internals.create_fake_tensor_mode(), torch.autocast("cpu"):
        matrix = torch.empty(10**6, 10**6)
        assert (matrix @ matrix).dtype == torch.bfloat16


def test_module_tables():
    module = nn.BatchNorm1d(2)
    module.first = module.second = nn.ReLU()
    module.register_buffer("unsaved", torch.ones(1), persistent=False)
    module.register_forward_hook(print)
    buffers = torch_internals.get_own_buffers(module)
    assert list(torch_internals.get_child_modules(module)) == ["first", "second"]
    assert list(torch_internals.get_own_parameters(module)) == ["weight", "bias"]
    assert [name for name in buffers if not torch_internals.is_persistent_buffer(module, name)] == ["unsaved"]
    assert [list(table.values()) for table in torch_internals.get_forward_hook_tables(module)] == [[], [print]]
    assert any(table is buffers for table in torch_internals.get_module_tables(vars(module)))


def test_compiled_module():
    module = nn.ReLU()
    assert torch_internals.unwrap_compiled_module(torch.compile(module, backend="eager")) is module


@pytest.mark.filterwarnings("ignore")
def test_packed_weights():
    packed = torch.ops.quantized.linear_prepack(torch.quantize_per_tensor(torch.ones(3, 2), 1, 0, torch.qint8), None)
    assert torch_internals.is_packed_weights(packed)
    assert [tensor.shape for tensor in torch_internals.unpack_weights(packed)] == [(3, 2)]


def test_instantiate_model():
    config = transformers.GPT2Config(n_layer=1, n_embd=4, n_head=1, vocab_size=4, dtype="float16")
    assert instantiate_model(transformers.GPT2Model, config).dtype == torch.float16
