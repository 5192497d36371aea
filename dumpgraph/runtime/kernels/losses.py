"""Losses: one value for each sample, from a prediction and the truth."""

import torch
from torch import Tensor

from dumpgraph.runtime.kernels.registry import KernelContext, convert_indices, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


def compute_weighted_log(weight: Tensor, probability: Tensor) -> Tensor:
    """Return `weight` × ln(`probability`) where `weight` is positive, else 0, without NaN gradients elsewhere."""
    is_included = weight > 0
    if weight.requires_grad:  # a weight of 0 adds nothing, but has a gradient
        is_included = is_included | ((weight == 0) & (probability > 0))
    return weight * torch.where(is_included, probability, 1).log()


@register_kernel("cross_entropy")
def compute_cross_entropy(params: pb.CrossEntropy, context: KernelContext) -> Tensor:
    prediction, truth = context.inputs
    if params.use_labels:
        first_channel = truth[:, :1]  # legacy files may give the labels the prediction's dims
        labels, is_valid = convert_indices(first_channel.trunc(), prediction.shape[1])
        prediction = prediction.gather(1, labels)
        truth = is_valid.to(context.dtype)
    return -compute_weighted_log(truth, prediction).flatten(1).sum(1, keepdim=True)


@register_kernel("mean_squared_error")
def compute_mean_squared_error(params: object, context: KernelContext) -> Tensor:
    return (context.flatten_input(0) - context.flatten_input(1)).square().mean(1, keepdim=True)


@register_kernel("mean_absolute_error")
def compute_mean_absolute_error(params: object, context: KernelContext) -> Tensor:
    return (context.flatten_input(0) - context.flatten_input(1)).abs().mean(1, keepdim=True)


@register_kernel("categorical_accuracy")
def compute_categorical_accuracy(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(context.flatten_input(0).argmax(1) == context.flatten_input(1).argmax(1)).to(
        context.dtype
    )


@register_kernel("top_k_categorical_accuracy")
def compute_top_k_categorical_accuracy(params: pb.TopKCategoricalAccuracy, context: KernelContext) -> Tensor:
    scores = context.flatten_input(0).detach()
    if params.k >= scores.shape[1]:
        return context.create_full(1)
    classes = torch.arange(scores.shape[1], device=scores.device)
    label = torch.where(context.flatten_input(1) > 0, classes, -1).amax(1, keepdim=True)
    label_score = scores.gather(1, label.clamp(min=0))
    ranks_higher = ~(scores <= label_score) | (
        (scores == label_score) & (classes < label)
    )  # so that a NaN never counts as correct
    return ((ranks_higher.sum(1, keepdim=True) < params.k) & (label >= 0)).to(context.dtype)


@register_kernel("l1_norm")
def compute_l1_norm(params: object, context: KernelContext) -> Tensor:
    return context.flatten_input().abs().sum(1, keepdim=True)


@register_kernel("l2_norm2")
def compute_l2_norm2(params: object, context: KernelContext) -> Tensor:
    return context.flatten_input().square().sum(1, keepdim=True)
