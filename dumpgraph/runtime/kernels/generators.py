"""Layers without parents: inputs, constants, weights and noise."""

import math

import torch
from torch import Tensor

from dumpgraph.runtime.initializers import fill_normal, fill_uniform
from dumpgraph.runtime.kernels.registry import KernelContext, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


@register_kernel("input")
def compute_input(params: pb.Input, context: KernelContext) -> Tensor:
    return context.reshape_output(context.batch.data[params.data_field].to(context.dtype))


@register_kernel("constant")
def compute_constant(params: pb.Constant, context: KernelContext) -> Tensor:
    return context.create_full(params.value)


@register_kernel("weights_layer")
def compute_weights(params: object, context: KernelContext) -> Tensor:
    return context.broadcast_sample(context.get_weights(0, *context.dims))


@register_kernel("gaussian")
def compute_gaussian(params: pb.Gaussian, context: KernelContext) -> Tensor:
    mean, deviation = (float(context.settings[name]) for name in ("mean", "stdev"))
    if params.training_only and not context.batch.is_training:
        return context.create_full(mean)
    return fill_normal(context.create_empty(), mean, deviation)


@register_kernel("uniform")
def compute_uniform(params: pb.Uniform, context: KernelContext) -> Tensor:
    low, high = (float(context.settings[name]) for name in ("min", "max"))
    if params.training_only and not context.batch.is_training:
        return context.create_full((low + high) / 2)
    return fill_uniform(context.create_empty(), low, high)


@register_kernel("bernoulli")
def compute_bernoulli(params: pb.Bernoulli, context: KernelContext) -> Tensor:
    return context.create_empty().uniform_().lt_(params.prob) if context.batch.is_training else context.create_full(0)


@register_kernel("mini_batch_index")
def compute_mini_batch_index(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(torch.arange(context.batch.size, dtype=context.dtype, device=context.batch.device))


@register_kernel("mini_batch_size")
def compute_mini_batch_size(params: object, context: KernelContext) -> Tensor:
    return context.create_full(context.batch.configured_size)


@register_kernel("rowwise_weights_norms")
def compute_rowwise_weights_norms(params: object, context: KernelContext) -> Tensor:
    norms = torch.linalg.vector_norm(context.weights[0].reshape(-1, math.prod(context.dims)), dim=0)
    return context.broadcast_sample(norms.reshape(context.dims))
