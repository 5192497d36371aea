"""Image layers and sampling. None of them passes a gradient."""

import torch
from torch import Tensor
from torch.nn import functional

from dumpgraph.runtime.kernels.registry import KernelContext, encode_one_hot, register_kernel
from dumpgraph.schema import layer_types_pb2 as pb


@register_kernel("bilinear_resize")
def compute_bilinear_resize(params: object, context: KernelContext) -> Tensor:
    planes = context[0].detach().reshape(-1, 1, *context[0].shape[-2:])
    return context.reshape_output(
        functional.interpolate(planes, context.dims[-2:], mode="bilinear", align_corners=False)
    )


def _unbind_parameters(context: KernelContext, input_index: int, count: int) -> tuple[Tensor, ...]:
    """Return each of the `count` elements of an input, shaped to broadcast over an image."""
    return context[input_index].detach().reshape(context.batch.size, count, 1, 1).unbind(1)


def _compute_rotated_coordinates(context: KernelContext) -> tuple[Tensor, Tensor]:
    """Return the input column and row that each output pixel samples."""
    height, width = context[0].shape[-2:]
    angle = _unbind_parameters(context, 1, 1)[0].deg2rad()
    row_offsets = torch.arange(height, device=angle.device)[:, None] - height // 2
    column_offsets = torch.arange(width, device=angle.device) - width // 2
    sine = angle.sin()
    cosine = angle.cos()
    return (
        row_offsets * sine + column_offsets * cosine + width // 2,
        row_offsets * cosine - column_offsets * sine + height // 2,
    )


def _sample_image(context: KernelContext, columns: Tensor, rows: Tensor) -> Tensor:
    image = context[0].detach()
    height, width = image.shape[-2:]
    is_inside = (columns >= 0) & (columns < width - 1) & (rows >= 0) & (rows < height - 1)
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    return context.reshape_output(
        torch.where(is_inside[:, None], functional.grid_sample(image, grid, align_corners=False), 0)
    )


@register_kernel("rotation")
def compute_rotation(params: object, context: KernelContext) -> Tensor:
    return _sample_image(context, *_compute_rotated_coordinates(context))


@register_kernel("composite_image_transformation")
def compute_composite_image_transformation(params: object, context: KernelContext) -> Tensor:
    columns, rows = _compute_rotated_coordinates(context)
    shear_x, shear_y = _unbind_parameters(context, 2, 2)
    shift_x, shift_y = _unbind_parameters(context, 3, 2)
    return _sample_image(context, columns + shear_x * rows + shift_x, rows + shear_y * columns + shift_y)


@register_kernel("cutout")
def compute_cutout(params: object, context: KernelContext) -> Tensor:
    image = context[0].detach()
    side = context[1].detach()

    def create_axis_mask(size: int) -> Tensor:
        start = (int(torch.randint(size, ())) - side / 2).trunc().clamp(min=0)
        indices = torch.arange(size, device=image.device)
        return (indices >= start) & (indices < (start + side).trunc().clamp(max=size - 1))

    rows, columns = map(create_axis_mask, image.shape[-2:])
    return context.reshape_output(image.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], 0))


def _sample_indices(context: KernelContext) -> Tensor:
    """Return an index for each sample: drawn from the input's probabilities in training, otherwise their argmax."""
    probabilities = context.flatten_input().detach()
    if not context.batch.is_training:
        return probabilities.argmax(1, keepdim=True)
    exceeds_threshold = probabilities.cumsum(1) > torch.rand_like(probabilities[:, :1])
    exceeds_threshold[:, -1] = True
    return exceeds_threshold.byte().argmax(1, keepdim=True)


@register_kernel("categorical_random")
def compute_categorical_random(params: object, context: KernelContext) -> Tensor:
    return context.reshape_output(encode_one_hot(_sample_indices(context), context.flatten_input()))


@register_kernel("discrete_random")
def compute_discrete_random(params: pb.DiscreteRandom, context: KernelContext) -> Tensor:
    sampled_values = context[0].new_tensor(list(params.values))[_sample_indices(context)]
    return context.broadcast_sample(sampled_values.reshape(-1, *(1,) * len(context.dims)))
