"""Reductions and the matrix product."""

from collections.abc import Callable

import torch
from torch import Tensor

from dumpgraph.frontends.lbann.rules import require
from dumpgraph.runtime.kernels.registry import KernelContext, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb

_REDUCTIONS: dict[str, Callable[[Tensor, int], Tensor]] = {
    "sum": torch.sum,
    "product": torch.prod,
    "max": torch.amax,
    "min": torch.amin,
}


@register_kernel("reduction")
def compute_reduction(params: pb.Reduction, context: KernelContext) -> Tensor:
    reduce = torch.sum if context.settings["mode"] == "sum" else torch.mean
    return reduce(context.flatten_input(), 1, keepdim=True)


@register_kernel("multidim_reduction")
def compute_multidim_reduction(params: pb.MultiDimReduction, context: KernelContext) -> Tensor:
    reduced = context[0]
    for axis in sorted(params.axes, reverse=True):
        reduced = _REDUCTIONS[context.settings["mode"]](reduced, axis + 1)
    return reduced


@register_kernel("channelwise_mean")
def compute_channelwise_mean(params: object, context: KernelContext) -> Tensor:
    return flatten_channels(context[0]).mean(2)


def flatten_channels(values: Tensor) -> Tensor:
    """Return `values` with three axes: samples, channels, and all others flattened."""
    return values.reshape(*values.shape[:2], -1)


@register_kernel("variance")
def compute_variance(params: pb.Variance, context: KernelContext) -> Tensor:
    return context.flatten_input().var(1, correction=int(not params.biased), keepdim=True)


@register_kernel("covariance")
def compute_covariance(params: pb.Covariance, context: KernelContext) -> Tensor:
    first, second = (
        context.flatten_input(input_index) - context.flatten_input(input_index).mean(1, keepdim=True)
        for input_index in (0, 1)
    )
    return (first * second).sum(1, keepdim=True) / (first.shape[1] - (not params.biased))


@register_kernel("argmax")
def compute_argmax(params: object, context: KernelContext) -> Tensor:
    return context[0].argmax(1, keepdim=True).to(context.dtype)


@register_kernel("argmin")
def compute_argmin(params: object, context: KernelContext) -> Tensor:
    return context[0].argmin(1, keepdim=True).to(context.dtype)


@register_kernel("matmul")
def compute_matmul(params: pb.MatMul, context: KernelContext) -> Tensor:
    left, right = context.inputs
    require(left.shape[:-2] == right.shape[:-2], "cannot multiply stacks with different numbers of matrices")
    return (left.mT if params.transpose_a else left) @ (right.mT if params.transpose_b else right)
