"""Frozen batch norms, and other leaf modules that scale and shift by weights."""

import itertools

import pytest
import torch
from torch import nn
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from dumpgraph.ir.opcodes import Kind, OpCode
from tests.frontends.pytorch.support import Net, capture_graph


def create_leaf(function):
    buffers = {name: nn.Buffer(torch.ones(4)) for name in ("mean", "var", "w", "b")}
    return Net(function, gain=nn.Parameter(torch.ones(4)), table=nn.Parameter(torch.ones(4, 4)), **buffers)


def capture_op(leaf):
    return capture_graph(nn.Sequential(leaf), "1x4x4x4").layers[-1].op


@pytest.mark.parametrize(
    "leaf",
    [
        DetrFrozenBatchNorm2d(4),
        create_leaf(lambda m, x: (x - m.mean) / (m.var + 1e-3).sqrt() * m.gain + m.b),
        create_leaf(lambda m, x: (x - m.mean[:, None, None]) * (m.var[:, None, None] + 1e-5).rsqrt()),
    ],
    ids=itertools.count(),
)
def test_batch_norm_formula(leaf):
    op = capture_op(leaf)
    assert (op.pattern, op.kind, op.label) == (OpCode.BATCH_NORM, Kind.NORMALIZATION, "Batch norm")


def test_batch_norm_between_modules():
    module = create_leaf(lambda m, x: m.relu((x - m.mean) * m.var.rsqrt() * m.w + m.b))
    module.relu = nn.ReLU()
    layers = capture_graph(module, "1x4").layers[1:]
    assert [layer.op.label for layer in layers if layer.is_computation] == ["Batch norm", "ReLU"]


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: x * m.gain,
        lambda m, x: x + m.b,
        lambda m, x: (x.transpose(1, 3) * m.gain + m.b).transpose(1, 3),
        lambda m, x: (x - m.mean) / m.var,
        lambda m, x: (x + m.mean) * m.var.rsqrt(),
        lambda m, x: x * (m.w * m.var.rsqrt()) + (m.b - m.mean),
        lambda m, x: (x - m.mean.flip(0)) * m.var.rsqrt(),
    ],
    ids=itertools.count(),
)
def test_other_scale_and_shift_keeps_class_name(function):
    op = capture_op(create_leaf(function))
    assert (op.pattern, op.kind, op.label) == (None, Kind.NORMALIZATION, "Net")


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: x * 2 + 1,
        lambda m, x: m.w / x,
        lambda m, x: x * m.w + x,
        lambda m, x: (x * m.w).relu(),
        lambda m, x: x * 8 + m.table,
        lambda m, x: (x * m.w, x + m.b),
    ],
    ids=itertools.count(),
)
def test_other_leaf_is_no_normalization(function):
    assert capture_op(create_leaf(function)).kind is not Kind.NORMALIZATION
