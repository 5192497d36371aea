"""Convolution, pooling and upsampling: layers with a window over every axis but the first, the channel axis."""

from collections.abc import Sequence
from typing import NamedTuple

from dumpgraph.frontends.lbann import limits
from dumpgraph.frontends.lbann.rules import (
    InferenceContext,
    Initializer,
    LayerValidationError,
    WeightSpec,
    register_layer_type,
    reject_if,
    require,
    require_choice,
)
from dumpgraph.frontends.lbann.sizes import UNKNOWN, Shape, Size, format_shape, is_ranked, multiply_sizes, shapes_differ
from dumpgraph.ir.labels import OpTraits
from dumpgraph.ir.opcodes import Kind, OpCode
from dumpgraph.schema import layer_types_pb2 as pb

type Sizes = tuple[int, ...]


def _truncate_values(values: Sequence[int]) -> Sizes:
    """Drop the values beyond the maximum rank, which cannot matter."""
    return tuple(values[: limits.MAX_RANK + 1])


def _repeat_value(value: int, repeat_count: int) -> Sizes:
    return (value,) * min(repeat_count, limits.MAX_RANK + 1)


def _count_windows(size: Size, window: int, padding: int, stride: int) -> Size:
    return (size + 2 * padding - window) // stride + 1


def _resolve_axis_values(context: InferenceContext, name: str, values: Sizes) -> Sizes:
    """Return those `values` of the field `name` that have a spatial axis, and record them as its setting."""
    context.settings[name] = values
    if is_ranked(context.inputs[0]):
        axis_count = len(context[0]) - 1
        require(len(values) >= axis_count, f"has {len(values)} {name} for {axis_count} spatial axes")
        context.settings[name] = values = values[:axis_count]
    return values


def get_pooling_window(params: pb.Pooling) -> tuple[Sizes, Sizes, Sizes]:
    """Return the window's sizes, paddings and strides. They may have more values than the input has axes."""
    if params.has_vectors:
        return (
            _truncate_values(params.pool_dims),
            _truncate_values(params.pool_pads),
            _truncate_values(params.pool_strides),
        )
    repeat_count = params.num_dims
    return (
        _repeat_value(params.pool_dims_i, repeat_count),
        _repeat_value(params.pool_pads_i, repeat_count),
        _repeat_value(params.pool_strides_i, repeat_count),
    )


@register_layer_type("pooling", OpCode.OTHER, "Pool", kind=Kind.POOLING)
def infer_pooling(params: pb.Pooling, context: InferenceContext) -> Shape:
    require_choice("pool_mode", params.pool_mode, ("max", "average", "average_no_pad"))
    lists = dict(zip(("pool_dims", "pool_pads", "pool_strides"), get_pooling_window(params), strict=True))
    window, padding, stride = (_resolve_axis_values(context, name, values) for name, values in lists.items())
    context.opcode = OpCode.MAX_POOL if params.pool_mode == "max" else OpCode.AVERAGE_POOL
    context.traits = OpTraits(window=window, stride=stride)
    channels, *spatial = context[0]
    require(all(step > 0 for step in stride), "needs strides of at least 1; there is no default")
    context.warn_if(any(size < 1 for size in window), "has an empty window")
    return (channels, *map(_count_windows, spatial, window, padding, stride, strict=False))


@register_layer_type("unpooling", OpCode.MAX_UNPOOL, "Unpool")
def infer_unpooling(params: object, context: InferenceContext) -> Shape:
    hint = context.hint
    if hint is None or (hint.spec is not None and hint.spec.message.pooling.pool_mode != "max"):
        raise LayerValidationError("needs a max-pooling layer as its hint_layer")
    reject_if(
        shapes_differ(context.inputs[0], hint.output),
        f"needs the dims {format_shape(hint.output)} of its pooling layer",
    )
    return hint.input


def get_upsample_factors(params: pb.Upsample) -> Sizes:
    """Return the scale factor of each spatial axis."""
    return (
        _truncate_values(params.scale_factors)
        if params.has_vectors
        else _repeat_value(params.scale_factors_i, params.num_dims)
    )


@register_layer_type("upsample", OpCode.RESIZE, "Upsample")
def infer_upsample(params: pb.Upsample, context: InferenceContext) -> Shape:
    require_choice("upsample_mode", params.upsample_mode, ("nearest",))
    factors = _resolve_axis_values(context, "scale_factors", get_upsample_factors(params))
    context.traits = OpTraits("Upsample", window=factors)
    channels, *spatial = context[0]
    return (channels, *(size * factor for size, factor in zip(spatial, factors, strict=True)))


class ConvolutionParams(NamedTuple):
    """A convolution's parameters, with every default filled in."""

    size: Sizes
    stride: Sizes
    padding: Sizes
    dilation: Sizes
    groups: int
    has_bias: bool

    @classmethod
    def from_message(cls, params: pb.Convolution | pb.Deconvolution) -> ConvolutionParams:
        """Expand each list of `params` to `num_dims` values."""
        return cls(
            _expand_values(params.kernel_size, 0, params.num_dims),
            _expand_values(params.stride, 1, params.num_dims),
            _expand_values(params.padding, 0, params.num_dims),
            _expand_values(params.dilation, 1, params.num_dims),
            params.groups.value if params.HasField("groups") else 1,
            params.has_bias.value or not params.HasField("has_bias"),
        )


def _expand_values(values: Sequence[int], default: int, axis_count: int) -> Sizes:
    return _truncate_values(values) if len(values) > 1 else _repeat_value(values[0] if values else default, axis_count)


def get_output_padding(params: pb.Deconvolution, axis_count: int) -> Sizes:
    """Return the output padding for `axis_count` spatial axes."""
    return _expand_values(_expand_values(params.output_padding, 0, params.num_dims), 0, axis_count)


def _validate_convolution(
    params: pb.Convolution | pb.Deconvolution, context: InferenceContext
) -> tuple[ConvolutionParams, Shape]:
    """Return the expanded parameters, and the input's shape."""
    kernel = ConvolutionParams.from_message(params)
    context.traits = OpTraits(window=kernel.size, stride=kernel.stride, dilation=kernel.dilation, groups=kernel.groups)
    require(bool(params.kernel_size), "has no kernel_size")
    require(params.out_channels > 0, "needs out_channels of at least 1")
    require(kernel.groups > 0, "needs groups of at least 1")
    shape = context.inputs[0] if is_ranked(context.inputs[0]) else (UNKNOWN,) * (len(kernel.size) + 1)
    lists = {
        "kernel_size": kernel.size,
        "stride": kernel.stride,
        "padding": kernel.padding,
        "dilation": kernel.dilation,
    }
    context.settings |= lists
    for name, values in lists.items():
        actual = f"{len(values)} values in {name} (num_dims is {params.num_dims})"
        require(len(values) == len(shape) - 1, f"has {actual}, but its input has {len(shape) - 1} spatial axes")
        require(name == "padding" or all(value > 0 for value in values), f"needs a {name} of at least 1")
    for channels in (shape[0], params.out_channels):
        reject_if(channels % kernel.groups > 0, f"cannot divide {channels} channels into {kernel.groups} groups")
    return kernel, shape


def _add_kernel_weights(
    context: InferenceContext, kernel: ConvolutionParams, leading: Shape, inputs: Size, outputs: int
) -> None:
    kernel_volume = multiply_sizes(kernel.size)
    fans = (kernel_volume * inputs // kernel.groups, kernel_volume * outputs // kernel.groups)
    bias = [WeightSpec("_bias", (outputs,))] if kernel.has_bias else []
    context.add_weights(
        WeightSpec("_kernel", (*leading, *kernel.size), initializer=Initializer.HE_NORMAL, fans=fans),
        *bias,
        max_listed_count=2,
    )


@register_layer_type("convolution", OpCode.CONVOLUTION)
def infer_convolution(params: pb.Convolution, context: InferenceContext) -> Shape:
    kernel, (channels, *spatial) = _validate_convolution(params, context)
    _add_kernel_weights(
        context, kernel, (params.out_channels, channels // kernel.groups), channels, params.out_channels
    )
    extents = [dilation * (size - 1) + 1 for size, dilation in zip(kernel.size, kernel.dilation, strict=True)]
    output = (params.out_channels, *map(_count_windows, spatial, extents, kernel.padding, kernel.stride, strict=False))
    context.macs = multiply_sizes(output) * multiply_sizes(kernel.size) * (channels // kernel.groups)
    return output


@register_layer_type("deconvolution", OpCode.DECONVOLUTION)
def infer_deconvolution(params: pb.Deconvolution, context: InferenceContext) -> Shape:
    kernel, (channels, *spatial) = _validate_convolution(params, context)
    require(
        kernel.groups == 1 and set(kernel.dilation) <= {1}, "has groups or dilation, which LBANN does not support here"
    )
    output_padding = get_output_padding(params, len(spatial))
    require(
        len(output_padding) == len(spatial),
        f"has {len(output_padding)} values in output_padding for {len(spatial)} spatial axes",
    )
    context.settings["output_padding"] = output_padding
    is_in_range = all(0 <= added < stride for added, stride in zip(output_padding, kernel.stride, strict=True))
    require(is_in_range, "needs an output_padding from 0 to one less than the stride")
    _add_kernel_weights(context, kernel, (channels, params.out_channels), channels, params.out_channels)
    context.macs = channels * multiply_sizes(spatial) * multiply_sizes(kernel.size) * params.out_channels
    axis_values = zip(spatial, kernel.stride, kernel.size, kernel.padding, output_padding, strict=True)
    return (
        params.out_channels,
        *((size - 1) * step + window - 2 * pad + added for size, step, window, pad, added in axis_values),
    )
