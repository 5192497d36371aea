"""Layers that forward, join or slice tensors."""

from collections.abc import Sequence
from functools import reduce

import torch
from torch import Tensor

from dumpgraph.runtime.kernels.registry import KernelContext, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


@register_kernel("identity", "split", "dummy", "evaluation")
def compute_identity(params: object, context: KernelContext) -> Sequence[Tensor]:
    return [context[0]] * len(context.output_dims)


@register_kernel("stop_gradient")
def compute_stop_gradient(params: object, context: KernelContext) -> Tensor:
    return context[0].detach()


@register_kernel("identity_zero")
def compute_identity_zero(params: object, context: KernelContext) -> Tensor:
    return context.create_full(0) if "freeze" in context.settings else context[0]


@register_kernel("batchwise_reduce_sum")
def compute_batchwise_reduce_sum(params: object, context: KernelContext) -> Tensor:
    return context.broadcast_sample(context[0].sum(0))


@register_kernel("sum")
def compute_sum(params: object, context: KernelContext) -> Tensor:
    return reduce(torch.add, context.inputs)


@register_kernel("hadamard")
def compute_hadamard(params: object, context: KernelContext) -> Tensor:
    return reduce(torch.mul, context.inputs)


@register_kernel("weighted_sum")
def compute_weighted_sum(params: pb.WeightedSum, context: KernelContext) -> Tensor:
    first, *factors = params.scaling_factors
    total = context[0] * first
    for factor, term in zip(factors, context.inputs[1:], strict=True):
        total = torch.add(total, term, alpha=factor)
    return total


@register_kernel("concatenation")
def compute_concatenation(params: pb.Concatenation, context: KernelContext) -> Tensor:
    return torch.cat(tuple(context.inputs), params.axis + 1)


@register_kernel("slice")
def compute_slice(params: pb.Slice, context: KernelContext) -> Sequence[Tensor]:
    """One split, since a view for each child would cost a full-size gradient for each."""
    sizes = [dims[params.axis] for dims in context.output_dims]
    start = 0 if params.get_slice_points_from_reader else params.slice_points[0]
    remainder = context[0].shape[params.axis + 1] - start - sum(sizes)
    return context[0].split_with_sizes([start, *sizes, remainder], params.axis + 1)[1:-1]


@register_kernel("cross_grid_sum")
def compute_cross_grid_sum(params: object, context: KernelContext) -> Sequence[Tensor]:
    total = compute_sum(params, context)
    return [context.reshape_output(total, child) for child in range(len(context.output_dims))]


@register_kernel("cross_grid_sum_slice")
def compute_cross_grid_sum_slice(params: object, context: KernelContext) -> Sequence[Tensor]:
    sizes = [dims[-1] for dims in context.output_dims]
    return compute_sum(params, context).split_with_sizes(sizes, -1) if sizes else ()
