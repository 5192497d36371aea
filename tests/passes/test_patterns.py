"""A decomposed operation is named only if its whole formula matches, and computation on an input is never hidden."""

import math

import pytest
import torch
from torch import nn
from torch.nn import functional

import dumpgraph


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.stem = nn.Identity()

    def forward(self, x):
        return self.function(self.stem(x))


def list_computations(function, inputs="2x3x4"):
    layers = dumpgraph.load(Apply(function), inputs=inputs).graph.layers
    return [layer.op.label for layer in layers[1:] if layer.is_computation]


def center(x):
    return x - x.mean(-1, keepdim=True)


def normalize_centered(x):
    return x / (x.pow(2).mean(-1, keepdim=True) + 1e-5).sqrt()


MATCHES = {
    "gelu": ("GELU", lambda x: 0.5 * x * (1 + torch.erf(x / math.sqrt(2)))),
    "gelu_half_last": ("GELU", lambda x: x * (1 + torch.erf(x * 0.70710678)) * 0.5),
    "gelu_tanh": ("GELU", lambda x: 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3)))),
    "quick_gelu": ("Quick GELU", lambda x: x * torch.sigmoid(1.702 * x)),
    "silu": ("SiLU", lambda x: x * x.sigmoid()),
    "silu_as_quotient": ("SiLU", lambda x: x / (1 + torch.exp(-x))),
    "mish": ("Mish", lambda x: x * functional.softplus(x).tanh()),
    "hard_swish": ("Hard swish", lambda x: x * functional.relu6(x + 3) / 6),
    "rms_norm": ("RMS norm", lambda x: x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)),
    "layer_norm": ("Layer norm", lambda x: normalize_centered(center(x))),
    "layer_norm_by_variance": (
        "Layer norm",
        lambda x: center(x) / (x.var(-1, keepdim=True, unbiased=False) + 1e-5).sqrt(),
    ),
    "unbiased_deviation": ("Normalize", lambda x: center(x) / (x.std(-1, keepdim=True) + 1e-6)),
    "other_axis": ("Normalize", lambda x: x * torch.rsqrt(x.square().mean(1, keepdim=True))),
}
NEAR_MISSES = {
    "gelu_without_half": lambda x: x * (1 + torch.erf(x / math.sqrt(2))),
    "gelu_other_constant": lambda x: 0.5 * x * (1 + torch.erf(x / 2)),
    "tanh_gate": lambda x: x * (x.pow(2) + 5).tanh(),
    "swish_with_beta": lambda x: x * torch.sigmoid(2 * x),
    "gated_unit": lambda x: (halves := x.chunk(2, -1))[0] * halves[1].sigmoid(),
    "multiplied_by_deviation": lambda x: x * x.std(-1, keepdim=True),
    "missing_root": lambda x: x / x.square().mean(-1, keepdim=True),
    "fourth_power": lambda x: x * torch.rsqrt(x.pow(4).mean(-1, keepdim=True)),
    "mixed_axes": lambda x: center(x) / x.var(1, keepdim=True, unbiased=False).sqrt(),
}


@pytest.mark.parametrize(("label", "function"), MATCHES.values(), ids=MATCHES)
def test_whole_formula_is_named(label, function):
    assert list_computations(function) == [label]


@pytest.mark.parametrize("function", NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_other_formula_is_not_named(function):
    labels = list_computations(function)
    assert len(labels) > 1
    assert not set(labels) & {label for label, _ in MATCHES.values()}


@pytest.mark.parametrize(
    ("function", "inputs", "expected"),
    [
        (lambda x: (x.float() / 255).tanh(), "4:uint8", ["Divide", "Tanh"]),
        (lambda x: x + 1, "4:int64", ["Add"]),
        (lambda x: x - torch.arange(4.0), "4", ["Subtract"]),
    ],
)
def test_computation_on_input_is_visible(function, inputs, expected):
    assert list_computations(function, inputs) == expected
