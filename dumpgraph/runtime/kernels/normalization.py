"""Normalization layers."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.runtime.kernels.reductions import flatten_channels
from dumpgraph.runtime.kernels.registry import KernelContext, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


def _standardize(
    values: Tensor,
    running: list[Tensor],
    context: KernelContext,
    *,
    epsilon: float,
    decay: float,
    correction: int,
    min_variance: float,
) -> Tensor:
    """Apply batch normalization to `values` of [samples, channels, elements], from elementary operations."""
    mean, variance = (statistic[:, None] for statistic in running)
    if context.batch.is_training and values.numel() == len(mean):
        mean = values
        variance = torch.ones_like(values)
    elif context.batch.is_training:
        variance, mean = torch.var_mean(values, (0, 2), correction=correction, keepdim=True)
        variance = variance + (min_variance - variance).relu().detach()  # the gradient ignores the clamp
        _update_running_statistics(running, mean, variance, decay)
    return (values - mean) * (variance + epsilon).rsqrt()


def _update_running_statistics(running: list[Tensor], mean: Tensor, variance: Tensor, decay: float) -> None:
    for statistic, new in zip(running, (mean, variance), strict=True):
        statistic.lerp_(new.detach().flatten(), 1 - decay)


@register_kernel("batch_normalization")
def compute_batch_normalization(params: pb.BatchNormalization, context: KernelContext) -> Tensor:
    values = context[0]
    scale, bias = (weights.flatten() for weights in context.weights[:2])
    running = [statistic.detach().view(-1) for statistic in context.weights[2:]]
    decay = context.settings["decay"]
    epsilon = context.settings["epsilon"]
    correction = int(not params.no_bessel_correction)
    if not context.batch.is_training:
        return functional.batch_norm(values, running[0], running[1], scale, bias, eps=epsilon)
    count = values.numel() // values.shape[1]
    if count > 1:
        # torch divides by the biased variance. Scaling epsilon and the weights turns that into LBANN's.
        variance_ratio = (count - correction) / count
        mean = torch.zeros_like(running[0])
        unbiased = torch.zeros_like(running[1])
        output = functional.batch_norm(
            values,
            mean,
            unbiased,
            scale * math.sqrt(variance_ratio),
            bias,
            training=True,
            momentum=1,
            eps=epsilon * variance_ratio,
        )
        variance = unbiased * ((count - 1) / (count - correction))
        if variance.min() >= epsilon:  # torch does not clamp it, so a smaller one needs `_standardize`
            _update_running_statistics(running, mean, variance, decay)
            return output
    standardized = _standardize(
        flatten_channels(values),
        running,
        context,
        epsilon=epsilon,
        decay=decay,
        correction=correction,
        min_variance=epsilon,
    )
    return context.reshape_output(torch.addcmul(bias[:, None], scale[:, None], standardized))


@register_kernel("entrywise_batch_normalization")
def compute_entrywise_batch_normalization(params: pb.EntrywiseBatchNormalization, context: KernelContext) -> Tensor:
    values = context.flatten_input()[..., None]
    running = [statistic.detach().view(-1) for statistic in context.weights]
    return context.reshape_output(
        _standardize(values, running, context, epsilon=params.epsilon, decay=params.decay, correction=1, min_variance=0)
    )


@register_kernel("layer_norm")
def compute_layer_norm(params: pb.LayerNorm, context: KernelContext) -> Tensor:
    dims = context.dims[params.start_dim :]
    scale = context.get_weights(0, *dims) if params.scale else None
    bias = context.get_weights(-1, *dims) if params.bias else None
    return functional.layer_norm(context[0], dims, scale, bias, context.settings["epsilon"])


@register_kernel("instance_norm")
def compute_instance_norm(params: pb.InstanceNorm, context: KernelContext) -> Tensor:
    values = flatten_channels(context[0])
    if values.shape[2] == 1:
        return context.create_full(0)
    return context.reshape_output(functional.layer_norm(values, values.shape[2:], eps=context.settings["epsilon"]))


@register_kernel("local_response_normalization")
def compute_local_response_normalization(params: pb.LocalResponseNormalization, context: KernelContext) -> Tensor:
    values = flatten_channels(context[0])
    radius = min(max(params.window_width // 2, 0), context.dims[0])
    width = 2 * radius + 1  # odd, so that torch's window is centred; torch also divides alpha by it
    return context.reshape_output(
        functional.local_response_norm(values, width, params.lrn_alpha * width, params.lrn_beta, params.lrn_k)
    )
