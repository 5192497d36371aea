"""Activations and dropout."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.frontends.lbann.rules import require
from dumpgraph.runtime.kernels.reductions import flatten_channels
from dumpgraph.runtime.kernels.registry import KernelContext, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


@register_kernel("relu")
def compute_relu(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(context[0].relu())


@register_kernel("leaky_relu")
def compute_leaky_relu(params: pb.LeakyRelu, context: KernelContext) -> Tensor:
    return functional.leaky_relu(context[0], context.settings["negative_slope"])


@register_kernel("elu")
def compute_elu(params: pb.Elu, context: KernelContext) -> Tensor:
    return functional.elu(context[0], context.settings["alpha"])


@register_kernel("softmax")
def compute_softmax(params: pb.Softmax, context: KernelContext) -> Tensor:
    return context.reshape_output(
        (context[0] if params.softmax_mode == "channel" else context.flatten_input()).softmax(1)
    )


@register_kernel("log_softmax")
def compute_log_softmax(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(context.flatten_input().log_softmax(1))


@register_kernel("channelwise_softmax")
def compute_channelwise_softmax(params: pb.ChannelwiseSoftmax, context: KernelContext) -> Tensor:
    axis = params.dim % len(context.dims) + 1
    if params.single_dim_mode:
        return context[0].softmax(axis)
    channels_first = context[0].movedim(axis, 1)
    return flatten_channels(channels_first).softmax(2).reshape(channels_first.shape).movedim(1, axis)


@register_kernel("dropout")
def compute_dropout(params: pb.Dropout, context: KernelContext) -> Tensor:
    keep_probability = params.keep_prob
    if not context.batch.is_training or keep_probability < 0:
        return context[0]
    return (
        functional.dropout(context[0], 1 - keep_probability) if keep_probability <= 1 else context[0] / keep_probability
    )


@register_kernel("selu_dropout")
def compute_selu_dropout(params: pb.SeluDropout, context: KernelContext) -> Tensor:
    keep_probability = params.keep_prob
    if not context.batch.is_training or keep_probability < 0:
        return context[0]
    dropped_value: float = -context.settings["alpha"] * context.settings["scale"]
    variance = keep_probability + dropped_value**2 * keep_probability * (1 - keep_probability)
    require(variance > 0, f"cannot rescale for a keep_prob of {keep_probability:g}")
    values = torch.where(context.create_empty().uniform_() < keep_probability, context[0], dropped_value)
    return (values - dropped_value * (1 - keep_probability)) / math.sqrt(variance)
