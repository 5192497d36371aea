"""Layers that reshape a tensor or select its elements."""

import hashlib
import math

import torch
from torch import Tensor

from dumpgraph.frontends.lbann.layers.indexing import get_indexed_axis
from dumpgraph.frontends.lbann.rules import require
from dumpgraph.runtime.kernels.registry import KernelContext, convert_indices, encode_one_hot, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


def _expand_along_axis(axis: int, vectors: Tensor, template: Tensor) -> Tensor:
    """Return each sample's vector along `axis`, broadcast over the other axes of `template`."""
    view_shape = [1] * template.ndim
    shape = list(template.shape)
    view_shape[0] = len(template)
    view_shape[axis] = shape[axis] = vectors.shape[1]
    return vectors.reshape(view_shape).expand(shape)


@register_kernel("reshape")
def compute_reshape(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(context[0])


@register_kernel("tessellate")
def compute_tessellate(params: object, context: KernelContext) -> Tensor:
    tiled = context[0]
    for axis, size in enumerate(context.dims, 1):
        if tiled.shape[axis] not in (1, size):
            tiled = tiled.index_select(axis, torch.arange(size, device=tiled.device) % tiled.shape[axis])
    return context.broadcast_sample(tiled)


@register_kernel("permute")
def compute_permute(params: pb.Permute, context: KernelContext) -> Tensor:
    leading_count = context[0].ndim - len(params.axes)
    return context[0].permute(*range(leading_count), *(leading_count + axis for axis in params.axes))


@register_kernel("crop")
def compute_crop(params: object, context: KernelContext) -> Tensor:
    cropped = context[0]
    position = context[1].detach()
    require(bool(((position >= 0) & (position <= 1)).all()), "got a position outside [0, 1]")
    for axis, size in enumerate(context.dims, 1):
        offset_count = cropped.shape[axis] - size + 1
        require(offset_count > 0, "crops more than its input has")
        start = (position[:, axis - 1, None] * offset_count).long().clamp(max=offset_count - 1)
        cropped = cropped.gather(
            axis, _expand_along_axis(axis, start + torch.arange(size, device=start.device), cropped)
        )
    return cropped


@register_kernel("gather")
def compute_gather(params: pb.Gather, context: KernelContext) -> Tensor:
    values = context[0] if params.HasField("axis") else context.flatten_input()  # legacy files gather from any rank
    axis = get_indexed_axis(params, values.ndim - 1) + 1
    indices, is_valid = convert_indices(context.flatten_input(1), values.shape[axis])
    gathered = values.gather(axis, _expand_along_axis(axis, indices, values))
    return context.reshape_output(torch.where(_expand_along_axis(axis, is_valid, values), gathered, 0))


@register_kernel("scatter")
def compute_scatter(params: pb.Scatter, context: KernelContext) -> Tensor:
    values = context[0]
    output = context.create_empty().zero_()
    axis = get_indexed_axis(params, values.ndim - 1) + 1
    indices, is_valid = convert_indices(context[1], output.shape[axis])
    return output.scatter_add(
        axis,
        _expand_along_axis(axis, indices, values),
        torch.where(_expand_along_axis(axis, is_valid, values), values, 0),
    )


@register_kernel("one_hot")
def compute_one_hot(params: object, context: KernelContext) -> Tensor:
    indices, is_valid = convert_indices(context.flatten_input(), math.prod(context.dims))
    return context.reshape_output(
        context.create_empty().zero_().flatten(1).scatter_(1, indices, is_valid.to(context.dtype))
    )


@register_kernel("in_top_k")
def compute_in_top_k(params: pb.InTopK, context: KernelContext) -> Tensor:
    ranking = context.flatten_input().argsort(dim=1, descending=True, stable=True)
    return context.reshape_output(encode_one_hot(ranking[:, : params.k], context.flatten_input()))


@register_kernel("sort")
def compute_sort(params: pb.Sort, context: KernelContext) -> Tensor:
    return context.reshape_output(context.flatten_input().sort(dim=1, descending=params.descending, stable=True).values)


@register_kernel("uniform_hash")
def compute_uniform_hash(params: object, context: KernelContext) -> Tensor:
    elements = context[0].detach().cpu().numpy().ravel()
    digests = (hashlib.md5(element.tobytes(), usedforsecurity=False).digest() for element in elements)
    return context.reshape_output(
        context[0].new_tensor([int.from_bytes(digest[8:], "little") / 2**64 for digest in digests])
    )


@register_kernel("dft_abs")
def compute_dft_abs(params: object, context: KernelContext) -> Tensor:
    axes = tuple(range(2, context[0].ndim))
    spectrum: Tensor = torch.fft.fftn(context[0], dim=axes) if axes else context[0]
    return spectrum.abs()
