"""Convolution, pooling and upsampling.

torch has operations for 1 to 3 spatial axes. Any other number of axes uses an unfolded view of the windows.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.frontends.lbann.layers.windows import (
    ConvolutionParams,
    Sizes,
    get_output_padding,
    get_pooling_window,
    get_upsample_factors,
)
from dumpgraph.runtime.kernels.registry import KernelContext, encode_one_hot, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


def _get_functions_by_rank(name: str) -> dict[int, Callable[..., Tensor]]:
    return {axis_count: getattr(functional, f"{name}{axis_count}d") for axis_count in (1, 2, 3)}


_MAX_POOL = _get_functions_by_rank("max_pool")
_AVERAGE_POOL = _get_functions_by_rank("avg_pool")
_CONVOLVE = _get_functions_by_rank("conv")
_DECONVOLVE = _get_functions_by_rank("conv_transpose")


def _pad_spatial(values: Tensor, before: Sequence[int], after: Sequence[int] | None = None) -> Tensor:
    """Pad the last axes with zeros. A negative amount crops."""
    sides = list(zip(before, before if after is None else after, strict=True))
    amounts = [amount for pair in reversed(sides) for amount in pair]
    return functional.pad(values, amounts) if any(amounts) else values


def _unfold_windows(values: Tensor, size: Sizes, stride: Sizes, dilation: Sizes = ()) -> Tensor:
    """Return `values` as [samples, channels, windows, elements of a window]."""
    for axis, (cells, step, spacing) in enumerate(zip(size, stride, dilation or (1,) * len(size), strict=True), 2):
        values = values.unfold(axis, spacing * (cells - 1) + 1, step)[..., ::spacing]
    return values.reshape(*values.shape[:2], -1, math.prod(size))


def _get_spatial_window(params: pb.Pooling, pooled: Tensor) -> list[Sizes]:
    return [sizes[: pooled.ndim - 2] for sizes in get_pooling_window(params)]


@register_kernel("pooling")
def compute_pooling(params: pb.Pooling, context: KernelContext) -> Tensor:
    size, padding, stride = _get_spatial_window(params, context[0])
    torch_functions, reduce = (_MAX_POOL, torch.amax) if params.pool_mode == "max" else (_AVERAGE_POOL, torch.mean)

    def apply_pooling(values: Tensor) -> Tensor:
        values = _pad_spatial(values, padding)  # torch would pad a maximum with minus infinity
        if len(size) in torch_functions:
            return torch_functions[len(size)](values, size, stride)
        return context.reshape_output(reduce(_unfold_windows(values, size, stride), -1))

    if params.pool_mode == "average_no_pad" and any(padding):
        return apply_pooling(context[0]) / apply_pooling(torch.ones_like(context[0]))
    return apply_pooling(context[0])


@register_kernel("unpooling")
def compute_unpooling(params: pb.Pooling, context: KernelContext) -> Tensor:
    """`params` and the second input are those of the pooling layer."""
    size, padding, stride = _get_spatial_window(params, context[1])
    pooled = _pad_spatial(context[1].detach(), padding)
    windows = _unfold_windows(pooled, size, stride)
    candidates = encode_one_hot(windows.argmax(-1, keepdim=True), windows) * context[0].reshape(*windows.shape[:3], 1)
    cells = torch.arange(pooled[0, 0].numel(), device=pooled.device).reshape(1, 1, *pooled.shape[2:])
    targets = _unfold_windows(cells, size, stride).expand_as(candidates).flatten(2)
    initial = pooled.new_full((*pooled.shape[:2], cells.numel()), -math.inf)
    largest = initial.scatter_reduce(2, targets, candidates.flatten(2), "amax").reshape(pooled.shape)
    return _pad_spatial(torch.where(largest.isneginf(), 0, largest), [-amount for amount in padding])


@register_kernel("upsample")
def compute_upsample(params: pb.Upsample, context: KernelContext) -> Tensor:
    values = context[0]
    for axis, factor in zip(range(2, values.ndim), get_upsample_factors(params), strict=False):
        values = values.repeat_interleave(factor, axis)
    return values


def _convolve(context: KernelContext, values: Tensor, filters: Tensor, window: ConvolutionParams) -> Tensor:
    bias = context.weights[1].flatten() if window.has_bias else None
    if len(window.size) in _CONVOLVE and min(window.padding) >= 0:
        convolve = _CONVOLVE[len(window.size)]
        return convolve(values, filters, bias, window.stride, window.padding, window.dilation, window.groups)
    windows = _unfold_windows(_pad_spatial(values, window.padding), window.size, window.stride, window.dilation)
    grouped = filters.reshape(window.groups, len(filters) // window.groups, filters.shape[1], -1)
    output = torch.einsum("sgiwc,goic->sgow", torch.unflatten(windows, 1, (window.groups, -1)), grouped).flatten(1, 2)
    return context.reshape_output(output if bias is None else output + bias[:, None])


@register_kernel("convolution")
def compute_convolution(params: pb.Convolution, context: KernelContext) -> Tensor:
    window = ConvolutionParams.from_message(params)
    filters = context.get_weights(0, params.out_channels, context[0].shape[1] // window.groups, *window.size)
    return _convolve(context, context[0], filters, window)


@register_kernel("deconvolution")
def compute_deconvolution(params: pb.Deconvolution, context: KernelContext) -> Tensor:
    values = context[0]
    window = ConvolutionParams.from_message(params)
    axis_count = len(window.size)
    output_padding = get_output_padding(params, len(window.size))
    filters = context.get_weights(0, values.shape[1], params.out_channels, *window.size)
    if axis_count in _DECONVOLVE and min(window.padding) >= 0:
        bias = context.weights[1].flatten() if window.has_bias else None
        return _DECONVOLVE[axis_count](values, filters, bias, window.stride, window.padding, output_padding)
    # The same as a convolution with flipped filters, over an input that has zeros between its elements.
    sizes = [(size - 1) * step + 1 for size, step in zip(values.shape[2:], window.stride, strict=True)]
    dilated = values.new_zeros(*values.shape[:2], *sizes)
    dilated[tuple(slice(None, None, step) for step in (1, 1, *window.stride))] = values
    before = [size - 1 - amount for size, amount in zip(window.size, window.padding, strict=True)]
    dilated = _pad_spatial(
        dilated, before, [amount + added for amount, added in zip(before, output_padding, strict=True)]
    )
    flipped = filters.transpose(0, 1).flip(tuple(range(2, 2 + axis_count)))
    return _convolve(context, dilated, flipped, window._replace(stride=(1,) * axis_count, padding=(0,) * axis_count))
